"""The charts as PDF pages, true to scale."""

import io
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PatchCollection
from matplotlib.figure import Figure
from matplotlib.patches import Circle, Patch, Rectangle, Wedge

from station_targets import charts

PAPERS_MM = {"a4": (297.0, 210.0), "letter": (279.4, 215.9)}
SCALE_BAR_MM = 100
_MARGIN_MM = 8.0
_CAPTION_MM = 12.0
_MM_PER_INCH = 25.4

Size = tuple[float, float]


def pages(paper: str) -> Iterator[tuple[str, bytes]]:
    """The file name and the contents of each chart for one of `PAPERS_MM`."""
    for pitch in charts.DOT_PITCHES_MM:
        caption = f"Dot grid: pitch {pitch:g} mm, diameter {pitch * charts.DOT_DIAMETER:g} mm"
        yield f"dots-{pitch:g}mm-{paper}.pdf", _page(paper, caption, partial(_dots, pitch))
    caption = (
        f"Focus target: disc {charts.DISC_DIAMETER_MM:g} mm, "
        f"stars {charts.STAR_DIAMETER_MM:g} mm with {charts.STAR_SPOKES} spokes"
    )
    yield f"focus-{paper}.pdf", _page(paper, caption, _focus_target)
    caption = "White card: fill the picture with the blank part"
    yield f"white-{paper}.pdf", _page(paper, caption, lambda area: [])


def _dots(pitch_mm: float, area: Size) -> list[Patch]:
    diameter = pitch_mm * charts.DOT_DIAMETER
    counts = (int((side - diameter) / pitch_mm) + 1 for side in area)
    across, down = ((np.arange(count) - (count - 1) / 2) * pitch_mm for count in counts)
    return [Circle((x, y), diameter / 2) for x in across for y in down]


def _focus_target(area: Size) -> list[Patch]:
    period = 360 / charts.STAR_SPOKES
    spokes = [
        Wedge(centre, charts.STAR_DIAMETER_MM / 2, spoke * period, (spoke + 0.5) * period)
        for centre in charts.STAR_CENTRES_MM
        for spoke in range(charts.STAR_SPOKES)
    ]
    return [Circle((0, 0), charts.DISC_DIAMETER_MM / 2), *spokes]


def _page(paper: str, caption: str, draw: Callable[[Size], list[Patch]]) -> bytes:
    width, height = PAPERS_MM[paper]
    area = width - 2 * _MARGIN_MM, height - 2 * _MARGIN_MM - _CAPTION_MM
    figure = Figure(figsize=(width / _MM_PER_INCH, height / _MM_PER_INCH))
    page = figure.add_axes((0, 0, 1, 1))
    top = -area[1] / 2 - _MARGIN_MM
    page.set(xlim=(-width / 2, width / 2), ylim=(top + height, top))
    page.set_axis_off()
    page.add_collection(PatchCollection(draw(area), facecolor="black", linewidth=0))
    baseline = area[1] / 2 + _CAPTION_MM
    how = f"{paper.capitalize()} paper. Print at 100%, and check the bar with a ruler."
    page.text(-area[0] / 2, baseline, f"{caption}\n{how}", fontsize=8, va="bottom")
    _scale_bar(page, area[0] / 2 - SCALE_BAR_MM, baseline)
    file = io.BytesIO()
    figure.savefig(file, format="pdf", metadata={"Title": caption, "CreationDate": None})
    return file.getvalue()


def _scale_bar(page: Axes, left: float, baseline: float) -> None:
    line = Rectangle((left, baseline - 0.5), SCALE_BAR_MM, 0.5)
    blocks = [Rectangle((left + x, baseline - 2), 10, 2) for x in range(0, SCALE_BAR_MM, 20)]
    end = Rectangle((left + SCALE_BAR_MM - 0.3, baseline - 2), 0.3, 2)
    page.add_collection(PatchCollection([line, *blocks, end], facecolor="black", linewidth=0))
    label = f"{SCALE_BAR_MM} mm"
    page.text(left + SCALE_BAR_MM / 2, baseline - 3, label, fontsize=8, ha="center", va="bottom")
