"""From takes of the four charts to a lens's calibration."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import numpy as np

from capture_station.config.bench import SIMULATED
from capture_station.errors import InputError
from capture_station.images.header import read_header
from capture_station.processing.calibration import charts
from capture_station.processing.calibration.apply import subtract_dark
from capture_station.storage.calibration import Blur, Dark, FocusPoint, Lens, Vignetting, WarpPoint
from capture_station.storage.take import Take
from station_reconstruction.calibration.breathing import WarpFit, fit_breathing
from station_reconstruction.calibration.defocus import FocusFit, fit_focus, measure_disc
from station_reconstruction.calibration.dots import find_dots
from station_reconstruction.calibration.light import (
    central_level,
    find_hot_pixels,
    fit_dark,
    fit_drift,
    fit_vignetting,
    require_blank,
)
from station_reconstruction.calibration.surfaces import coarse
from station_reconstruction.common import Progress, silent
from station_reconstruction.errors import ReconstructionError
from station_targets.charts import DISC_DIAMETER_MM

_LEAST_FOCUS_SHOTS = 5
_FOCUS_TABLE_ROWS = 65
_MISSES_KEPT = 400
_SENSOR_WIDTHS_MM = {"canon": (13, 60), SIMULATED: (13, 60)}
"""By driver. Canon's are 22 to 36 mm, and the estimate is rough."""
_EXPOSE_LESS = "Light it evenly, without glare."


@dataclass(frozen=True)
class _Sweep:
    """The focus target at one distance, through the focus range."""

    distance_m: float
    f_number: float
    counts: list[int]
    discs: np.ndarray


@dataclass(frozen=True)
class _Chart:
    """The dot chart through the focus range."""

    warps: list[WarpFit]
    levels: list[float]


class LensFitter:
    """Fits what the given takes allow, and reads each take only once however often it is asked."""

    def __init__(self, progress: Progress = silent) -> None:
        self.progress = progress
        self._sweeps: dict[Path, _Sweep] = {}
        self._charts: dict[Path, _Chart] = {}
        self._darks: dict[Path, Dark] = {}
        self._cards: dict[tuple[Path, Path], list[Vignetting]] = {}

    def sweep(self, take: Take) -> _Sweep:
        if take.path not in self._sweeps:
            self._sweeps[take.path] = _measure_sweep(take, self.progress)
        return self._sweeps[take.path]

    def focus(self, takes: Sequence[Take]) -> FocusFit:
        takes = charts.showing(takes, "focus")
        sweeps = [self.sweep(take) for take in takes]
        charts.require_alike(takes, "focus counts", [sweep.counts for sweep in sweeps])
        charts.require_alike(takes, "f-number", [sweep.f_number for sweep in sweeps])
        given = (f"{take.path.name} at {charts.target_of(take).distance_m} m" for take in takes)
        with charts.naming(", ".join(given)):
            fit = fit_focus(
                np.array(sweeps[0].counts),
                np.array([sweep.distance_m for sweep in sweeps]),
                np.array([sweep.discs for sweep in sweeps]),
                sweeps[0].f_number,
                DISC_DIAMETER_MM / 2000,
            )
            _require_metres(fit, takes[0])
        return fit

    def chart(self, takes: Sequence[Take]) -> _Chart:
        take = charts.showing(takes, "dots")[-1]
        if take.path not in self._charts:
            self._charts[take.path] = _measure_chart(take, self.progress)
        return self._charts[take.path]

    def dark(self, takes: Sequence[Take]) -> Dark:
        take = charts.showing(takes, "dark")[-1]
        if take.path not in self._darks:
            self._darks[take.path] = _measure_dark(take, self.progress)
        return self._darks[take.path]

    def vignetting(self, takes: Sequence[Take]) -> list[Vignetting]:
        card, dark = (charts.showing(takes, chart)[-1] for chart in ("white", "dark"))
        if (key := (card.path, dark.path)) not in self._cards:
            charts.require_alike([dark, card], "photo size", [_size(dark), _size(card)])
            self._cards[key] = _measure_vignetting(card, self.dark(takes), self.progress)
        return self._cards[key]

    def lens(self, takes: Sequence[Take]) -> Lens:
        focus_takes, dots = charts.showing(takes, "focus"), charts.showing(takes, "dots")[-1]
        swept = [*focus_takes, dots]
        used = [*swept, *(charts.showing(takes, chart)[-1] for chart in ("white", "dark"))]
        charts.require_alike(used, "lens", [_name(take) for take in used])
        charts.require_alike(used, "photo size", [_size(take) for take in used])
        ends = [(counts[0], counts[-1]) for counts in map(_counts, swept)]
        charts.require_alike(swept, "focus range", ends)
        focus, chart, counts = self.focus(takes), self.chart(takes), _counts(dots)
        misses = np.hstack([chart.warps[0].dots, chart.warps[0].misses])
        return Lens(
            name=_name(dots),
            size=_size(dots),
            made=charts.made(used),
            simulated=any(take.manifest.simulated for take in used),
            focal_px=focus.focal_px,
            pupil_offset_m=focus.pupil_offset_m,
            blur_px_per_dioptre=focus.blur_px_per_dioptre,
            stops_per_dioptre=fit_drift(focus.dioptres(np.array(counts)), chart.levels),
            focus=[
                FocusPoint(count=count, dioptres=focus.dioptres(count))
                for count in np.linspace(*ends[0], _FOCUS_TABLE_ROWS)
            ],
            blurs=[
                Blur(distance_m=sweep.distance_m, count=count, f_number=sweep.f_number, radius_px=r)
                for sweep, radii in zip(map(self.sweep, focus_takes), focus.blurs_px, strict=True)
                for count, r in zip(sweep.counts, radii, strict=True)
            ],
            warps=[_point(count, fit) for count, fit in zip(counts, chart.warps, strict=True)],
            misses=misses[:: -(-len(misses) // _MISSES_KEPT)].round(3).tolist(),
            vignetting=self.vignetting(takes),
            dark=self.dark(takes),
        )


def _require_metres(fit: FocusFit, take: Take) -> None:
    driver = take.manifest.bench["still_camera"]["driver"]
    least_mm, most_mm = _SENSOR_WIDTHS_MM.get(driver, (0, np.inf))
    if not least_mm < (width_mm := 1000 * fit.pixel_pitch_m * max(_size(take))) < most_mm:
        raise ReconstructionError(
            f"By these distances the sensor would be {width_mm:.0f} mm wide. Measure them in "
            "metres, check that the target was printed at 100%, and shoot each of them again."
        )


def _name(take: Take) -> str:
    return str(take.manifest.devices["still_camera"]["details"].get("lens", ""))


def _size(take: Take) -> tuple[int, int]:
    header = read_header(take.path / take.shots[0].files[0].name)
    return header.width, header.height


def _counts(take: Take) -> list[int]:
    counts = sorted(shot.count for shot in take.shots)
    apertures = {shot.reported.f_number for shot in take.shots}
    if len(set(counts)) < max(len(counts), _LEAST_FOCUS_SHOTS) or len(apertures) > 1:
        raise InputError(
            f"{take.path} is no sweep of focus. Give its plan one f_number, and "
            f"{_LEAST_FOCUS_SHOTS} or more different focus steps."
        )
    return counts


def _point(count: int, fit: WarpFit) -> WarpPoint:
    terms = {name: value for name, value in asdict(fit.warp).items() if name != "size"}
    return WarpPoint(count=count, residual_px=fit.residual_px, dots=len(fit.dots), **terms)


def _measure_sweep(take: Take, progress: Progress) -> _Sweep:
    distance_m, counts = charts.target_of(take).distance_m, _counts(take)
    if distance_m is None:
        raise InputError(f"{take.path} has no distance_m in its plan's target. Shoot it with one.")
    discs = []
    for shot, light in charts.photos(take, progress):
        with charts.naming(take.path / shot.files[0].name):
            charts.require_unclipped(light, _EXPOSE_LESS)
            discs.append(measure_disc(charts.grey(light)))
    return _Sweep(distance_m, take.shots[0].reported.f_number, counts, np.array(discs))


def _measure_chart(take: Take, progress: Progress) -> _Chart:
    _counts(take)
    dots, levels = [], []
    for shot, light in charts.photos(take, progress):
        grey = charts.grey(light)
        dots.append(find_dots(grey))
        levels.append(central_level(grey))
        if not len(dots[-1]):
            raise InputError(
                f"{take.path / shot.files[0].name} shows no dot chart. Fill the picture with it, "
                "and if its dots blur together use a wider pitch."
            )
    with charts.naming(take.path):
        return _Chart(fit_breathing(dots, _size(take)), levels)


def _measure_dark(take: Take, progress: Progress) -> Dark:
    by_time: dict[float, list[np.ndarray]] = {}
    for shot, light in charts.photos(take, progress):
        by_time.setdefault(shot.reported.exposure_s, []).append(light)
    short_s, long_s = min(by_time), max(by_time)
    with charts.naming(take.path):
        if short_s == long_s:
            raise ReconstructionError("Dark frames need a short exposure and a long one.")
        short, long = (np.mean(by_time[time], axis=0) for time in (short_s, long_s))
        offset, current = fit_dark(short, long, (short_s, long_s))
    hot = find_hot_pixels(by_time[long_s]).tolist()
    return Dark(
        iso=take.shots[0].reported.iso,
        offset=offset.tolist(),
        current_per_s=current.tolist(),
        hot_pixels=[(int(x), int(y), round(excess / long_s, 5)) for x, y, excess in hot],
    )


def _measure_vignetting(take: Take, dark: Dark, progress: Progress) -> list[Vignetting]:
    cards = {}
    with charts.naming(take.path):
        for shot, light in charts.photos(take, progress):
            charts.require_unclipped(light, _EXPOSE_LESS)
            lit = subtract_dark(light, dark, shot.reported.exposure_s, shot.reported.iso)
            grey = charts.grey(lit)
            require_blank(grey)
            cards[shot.asked.f_number] = coarse(grey)
        fits = {f: fit_vignetting(cards[f], cards[max(cards)]) for f in sorted(cards)}
    return [
        Vignetting(f_number=f_number, ratio=ratio.round(6).tolist(), residual=residual)
        for f_number, (ratio, residual) in fits.items()
    ]
