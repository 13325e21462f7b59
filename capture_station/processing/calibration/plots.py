"""A calibration's report as one picture."""

import io
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure, SubFigure

from capture_station.processing.calibration.apply import focus_warp
from capture_station.processing.calibration.report import lens_summary, rig_summary
from capture_station.storage.calibration import Calibration, Lens, Rig
from station_reconstruction.calibration.surfaces import draw_surface

_COUNT = "focus, drive counts"
_ROW_INCHES = 3.3
_WORDS_INCHES = 1.2

Plot = Callable[[Axes], None]


def draw_report(calibration: Calibration) -> bytes:
    """As a PNG."""
    parts: list[tuple[list[str], list[Plot]]] = []
    if lens := calibration.lens:
        of_lens = _warp, _warp_terms, _misses, _residuals, _blur, _distance, _card, _falloff
        parts.append((lens_summary(lens), [partial(plot, lens) for plot in of_lens]))
    if rig := calibration.rig:
        of_rig = _pupil, _transmission, _parallax, _view_vignetting
        parts.append((rig_summary(rig), [partial(plot, rig) for plot in of_rig]))
    heights = [_WORDS_INCHES + _ROW_INCHES * len(plots) / 4 for _, plots in parts]
    figure = Figure(figsize=(17, sum(heights)), layout="constrained")
    pages = figure.subfigures(len(parts), squeeze=False, height_ratios=heights)
    for page, (lines, plots) in zip(np.ravel(pages), parts, strict=True):
        _fill(page, lines, plots)
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=100)
    return file.getvalue()


def _fill(page: SubFigure, lines: Sequence[str], plots: Sequence[Plot]) -> None:
    page.suptitle("\n".join(["", *lines]), x=0.01, ha="left", fontsize=12, parse_math=False)
    for axes, plot in zip(np.ravel(page.subplots(len(plots) // 4, 4)), plots, strict=True):
        plot(axes)


def _arrows(axes: Axes, title: str, at: np.ndarray, moves: np.ndarray, room: float) -> None:
    """(arrow, xy) with y down, scaled so that the longest is `room` long."""
    longest = max(np.linalg.norm(moves, axis=1).max(), 1e-6)
    axes.quiver(*at.T, *moves.T, angles="xy", scale_units="xy", scale=longest / room, color="C0")
    axes.set(title=f"{title}, up to {longest:.2f} px", aspect="equal")
    axes.margins(0.12)
    axes.invert_yaxis()


def _warp(lens: Lens, axes: Axes) -> None:
    sides = (np.linspace(0, side - 1, n) for side, n in zip(lens.size, (13, 9), strict=True))
    points = np.stack(np.meshgrid(*sides), axis=-1).reshape(-1, 2)
    moves = focus_warp(lens, lens.warps[0].count, lens.warps[-1].count).move(points) - points
    _arrows(axes, "Warp at near focus", points, moves, lens.size[0] / 12)


def _warp_terms(lens: Lens, axes: Axes) -> None:
    corner_px = np.hypot(*lens.size) / 2
    terms = [
        ((p.magnification - 1) * corner_px, (p.k1 + p.k2) * corner_px, p.shift_x_px, p.shift_y_px)
        for p in lens.warps
    ]
    names = ["magnification", "distortion", "shift x", "shift y"]
    axes.plot([point.count for point in lens.warps], terms, ".-", label=names)
    axes.set(title="Warp at a corner", xlabel=_COUNT, ylabel="px")
    axes.legend()


def _misses(lens: Lens, axes: Axes) -> None:
    at, misses = np.hsplit(np.array(lens.misses), 2)
    _arrows(axes, "Residuals at near focus", at, misses, lens.size[0] / 15)


def _residuals(lens: Lens, axes: Axes) -> None:
    fitted = lens.warps[:-1]
    axes.plot([point.count for point in fitted], [point.residual_px for point in fitted], ".-")
    axes.set(title="Residuals", xlabel=_COUNT, ylabel="px RMS", ylim=(0, None))


def _blur(lens: Lens, axes: Axes) -> None:
    counts, dioptres = np.transpose([(point.count, point.dioptres) for point in lens.focus])
    f_number = lens.blurs[0].f_number
    for distance_m in sorted({blur.distance_m for blur in lens.blurs}):
        defocus = np.abs(dioptres - 1 / (distance_m - lens.pupil_offset_m))
        [fitted] = axes.plot(counts, defocus * lens.blur_px_per_dioptre / f_number)
        seen = [(b.count, b.radius_px) for b in lens.blurs if b.distance_m == distance_m]
        axes.plot(*np.transpose(seen), "o", color=fitted.get_color(), label=f"{distance_m:g} m")
    axes.set(title=f"Blur at f/{f_number:g}, seen and fitted", xlabel=_COUNT, ylabel="radius, px")
    axes.legend()


def _distance(lens: Lens, axes: Axes) -> None:
    counts, dioptres = np.transpose([(point.count, point.dioptres) for point in lens.focus])
    axes.plot(counts, dioptres, label="measured")
    axes.plot(counts[[0, -1]], dioptres[[0, -1]], ":", color="grey", label="if counts were even")
    axes.set(title="Plane in focus", xlabel=_COUNT, ylabel="dioptres")
    axes.legend()


def _card(lens: Lens, axes: Axes) -> None:
    widest, (width, height) = lens.vignetting[0], lens.size
    ratio = draw_surface(np.array(widest.ratio), (100, 100))
    axes.figure.colorbar(axes.imshow(ratio, extent=(0, width, height, 0)), shrink=0.8)
    axes.set_title(f"Vignetting at f/{widest.f_number:g}")


def _falloff(lens: Lens, axes: Axes) -> None:
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(lens.vignetting)))
    for aperture, colour in zip(lens.vignetting, colours, strict=True):
        diagonal = draw_surface(np.array(aperture.ratio), (100, 100)).diagonal()
        at_end = aperture in (lens.vignetting[0], lens.vignetting[-1])
        label = f"f/{aperture.f_number:g}" if at_end else None
        axes.plot(np.linspace(-1, 1, 100), diagonal, color=colour, label=label)
    axes.set(title="Vignetting at each aperture", xlabel="corner to corner", ylabel="ratio")
    axes.legend()


def _pupil(rig: Rig, axes: Axes) -> None:
    width, height = rig.pupil.panel_px
    lit = np.outer(rig.pupil.rows, rig.pupil.columns)
    axes.imshow(lit, extent=(0, width, height, 0), cmap="gray", vmin=0)
    xs, ys = (
        centre + rig.layout["cell_px"] * (np.arange(cells + 1) - cells / 2)
        for centre, cells in zip(rig.layout["centre_px"], rig.grid[::-1], strict=True)
    )
    axes.vlines(xs, ys[0], ys[-1], "C1", linewidth=0.8)
    axes.hlines(ys, xs[0], xs[-1], "C1", linewidth=0.8)
    axes.plot(*rig.pupil.centre_px, "+", color="C3", markersize=12)
    axes.set_title("Light and cells on the panel")


def _transmission(rig: Rig, axes: Axes) -> None:
    axes.imshow(rig.transmission, cmap="YlOrRd_r", vmin=0, vmax=np.max(rig.transmission))
    for (row, column), value in np.ndenumerate(rig.transmission):
        axes.text(column, row, f"{value:.2f}", ha="center", va="center", size=45 / max(rig.grid))
    axes.set(title="Transmission", xlabel="column", ylabel="row")


def _parallax(rig: Rig, axes: Axes) -> None:
    cells = np.array(list(np.ndindex(rig.grid)))[:, ::-1]
    _arrows(axes, "Parallax by cell", cells, np.reshape(rig.parallax_px, (-1, 2)), 0.6)


def _view_vignetting(rig: Rig, axes: Axes) -> None:
    shape = 30, round(30 * rig.region[2] / rig.region[3])
    tiles = [[draw_surface(np.array(cell), shape) for cell in row] for row in rig.vignetting]
    axes.figure.colorbar(axes.imshow(np.block(tiles)), shrink=0.8)
    axes.set(title="Vignetting of each cell's view", xticks=[], yticks=[])
