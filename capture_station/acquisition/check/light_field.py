"""Trials of a board, judged from what the video camera sees through it."""

import math

import numpy as np

from capture_station.acquisition.check.contrast import contrast, longest_safe_exposure_s
from capture_station.acquisition.check.video import USUAL_RATE_HZ, usual_settings
from capture_station.acquisition.devices import timed_panel
from capture_station.acquisition.film.advice import Advice, advise
from capture_station.acquisition.film.labelling import FORMER_CODES, Labeller
from capture_station.acquisition.film.rig import FilmRig
from capture_station.acquisition.sync.stream import next_arrival, sample
from capture_station.config.bench import Bench
from capture_station.config.codes import CELL_PROBE, OPEN, RELOAD, find_order, repertoire
from capture_station.errors import BenchError
from station_drivers.interfaces import Modulator, VideoSettings

LEAST_CONTRAST = 0.5
_SHARES_OF_LIMIT = (0.25, 0.5, 0.75, 0.9, 0.99, 1.1, 1.3, 1.6)
_MOST_OF_A_FRAME = 0.9  # The camera needs the rest.


def try_order_count(bench: Bench, modulator: Modulator) -> None:
    """A board that an earlier release loaded lacks the last order, which only plain video needs."""
    held, wanted = modulator.order_count(), len(repertoire(bench)) + len(bench.panel.patterns)
    may_lack_open = not bench.panel.patterns and OPEN not in bench.panel.codes
    if held not in (wanted, wanted - may_lack_open):
        raise BenchError(
            f"The modulator holds {held} running orders, not the bench's {wanted}: {RELOAD}."
        )


def measure_contrasts(rig: FilmRig) -> dict[float, float]:
    """Code contrast by exposure, to well beyond the limit that the bench file implies."""
    rate_hz, limit_s = _rate_and_limit(rig)
    exposures_s = {min(share * limit_s, _MOST_OF_A_FRAME / rate_hz) for share in _SHARES_OF_LIMIT}
    # Only for a panel under gated light does the rig allow exposures that long.
    panel = timed_panel(rig.bench).model_copy(update={"light": "gated", "stepping": "trigger"})
    permissive = FilmRig(rig.bench.model_copy(update={"panel": panel}), rig.devices)
    found = {}
    for exposure_s in sorted(s for s in exposures_s if s > 2 * panel.timing()[0]):
        settings = rig.offered(VideoSettings(rate_hz, exposure_s))
        if (value := _contrast(permissive, settings)) is not None:
            found[round(exposure_s, 6)] = round(value, 3)
    if not found:
        raise BenchError("The frames are clipped at every exposure. Dim the light.")
    return found


def require_contrast(contrasts: dict[float, float]) -> None:
    if not any(contrasts.values()):
        raise BenchError(
            "The frames show no codes. Take off the lens cap, light the scene, check the strobe "
            f"cable and the panel's power, and {RELOAD}."
        )
    if contrasts[min(contrasts)] < 0:
        raise BenchError(
            f"The codes show inverted. Change white_is_open under [panel], and {RELOAD}."
        )
    if (best := max(contrasts.values())) < LEAST_CONTRAST:
        raise BenchError(
            f"Code contrast is only {best:.2f}: closed cells pass too much light. Cross the "
            "polarisers, and check centre_px, cell_px, light and positive_s under [panel]."
        )


def timing_problems(rig: FilmRig, contrasts: dict[float, float]) -> list[str]:
    safe_s, limit_s = longest_safe_exposure_s(contrasts), _rate_and_limit(rig)[1]
    if safe_s and any(safe_s < exposure_s <= limit_s for exposure_s in contrasts):
        return [
            f"Code contrast falls beyond {1000 * safe_s:.3g} ms, but the bench file allows "
            f"{1000 * limit_s:.3g} ms. Correct delay_s, positive_s and light under [panel]."
        ]
    return []


def try_code_sets(rig: FilmRig, exposure_s: float) -> tuple[Advice | None, list[str]]:
    """How the scene suits the default set, and notes for the operator.

    No call reads the board's images back, so only pictures can tell an outdated set.
    """
    settings = rig.offered(VideoSettings(_rate_and_limit(rig)[0], exposure_s))
    advice, notes = None, []
    for number, order in enumerate(repertoire(rig.bench)):
        if order.probe or len(order.codes) == 1:
            continue
        with rig.playing(settings, number, order) as stream:
            labeller = Labeller(stream, order, strobed=True)
            if number == 0:
                advice = advise(labeller)
                notes += [advice.text, *[FORMER_CODES] * labeller.shows_former]
            while not labeller.prover.established:
                next_arrival(labeller)
                labeller.require_sound()
    return advice, notes


def rate_and_limit(bench: Bench, camera_hz: float = USUAL_RATE_HZ) -> tuple[float, float]:
    """The camera's rate, unless the panel is slower, and the longest exposure allowed at it."""
    panel = timed_panel(bench)
    delay_s, positive_s = panel.timing()
    rate_hz = min(camera_hz, math.floor(100 / (delay_s + 2 * positive_s)) / 100)
    return rate_hz, panel.longest_exposure_s(rate_hz)


def _rate_and_limit(rig: FilmRig) -> tuple[float, float]:
    return rate_and_limit(rig.bench, usual_settings(rig).rate_hz)


def _contrast(rig: FilmRig, settings: VideoSettings) -> float | None:
    number, order = find_order(rig.bench, CELL_PROBE)
    samples, numbers = [], []
    with rig.playing(settings, number, order) as stream:
        for _ in order.codes:
            arrival = next_arrival(stream)
            samples.append(sample(arrival, stream.video))
            numbers.append(arrival.number)
    return contrast(np.array(samples), np.array(numbers), order.codes.mean(axis=(1, 2)))
