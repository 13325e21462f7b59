"""Trials of the modulator, judged from what the video camera sees through it."""

import math

import numpy as np

from capture_station.acquisition.check.contrast import contrast, longest_safe_exposure_s
from capture_station.acquisition.devices import Devices, timed_panel
from capture_station.acquisition.film.rig import Rig
from capture_station.acquisition.film.stream import Arrival, Stream
from capture_station.config.bench import Bench
from capture_station.config.codes import CELL_PROBE, repertoire
from capture_station.config.plan import LightFieldPlan
from capture_station.errors import BenchError
from station_drivers.interfaces import Modulator

USUAL_RATE_HZ = 25
LEAST_CONTRAST = 0.5
_SHARES_OF_LIMIT = (0.25, 0.5, 0.75, 0.9, 0.99, 1.1, 1.3, 1.6)
_MOST_OF_A_FRAME = 0.9  # The camera needs the rest.
_SAMPLED_PIXELS = 20_000
_RELOAD = "load the file that `station repertoire` writes"


def try_order_count(bench: Bench, modulator: Modulator) -> None:
    if (held := modulator.order_count()) != (wanted := len(repertoire(bench))):
        raise BenchError(
            f"The modulator holds {held} running orders, not the bench's {wanted}: {_RELOAD}."
        )


def measure_contrasts(bench: Bench, devices: Devices) -> dict[float, float]:
    """Code contrast by exposure, to well beyond the limit that the bench file implies."""
    rate_hz, limit_s = rate_and_limit(bench)
    exposures_s = {min(share * limit_s, _MOST_OF_A_FRAME / rate_hz) for share in _SHARES_OF_LIMIT}
    # Only for a panel under gated light does the rig allow exposures that long.
    panel = timed_panel(bench).model_copy(update={"light": "gated", "stepping": "trigger"})
    permissive = bench.model_copy(update={"panel": panel})
    found = {}
    for exposure_s in sorted(s for s in exposures_s if s > 2 * panel.timing()[0]):
        plan = LightFieldPlan(frames=1, rate_hz=rate_hz, exposure_s=exposure_s, codes=CELL_PROBE)
        if (value := _contrast(Rig(permissive, devices, plan))) is not None:
            found[round(exposure_s, 6)] = round(value, 3)
    if not found:
        raise BenchError("The frames are clipped at every exposure. Dim the light.")
    return found


def require_contrast(contrasts: dict[float, float]) -> None:
    if not any(contrasts.values()):
        raise BenchError(
            "The frames show no codes. Take off the lens cap, light the scene, check the strobe "
            f"cable and the panel's power, and {_RELOAD}."
        )
    if contrasts[min(contrasts)] < 0:
        raise BenchError(
            f"The codes show inverted. Change white_is_open under [panel], and {_RELOAD}."
        )
    if (best := max(contrasts.values())) < LEAST_CONTRAST:
        raise BenchError(
            f"Code contrast is only {best:.2f}: closed cells pass too much light. Cross the "
            "polarisers, and check centre_px, cell_px, light and positive_s under [panel]."
        )


def timing_problems(bench: Bench, contrasts: dict[float, float]) -> list[str]:
    safe_s, limit_s = longest_safe_exposure_s(contrasts), rate_and_limit(bench)[1]
    if safe_s and any(safe_s < exposure_s <= limit_s for exposure_s in contrasts):
        return [
            f"Code contrast falls beyond {1000 * safe_s:.3g} ms, but the bench file allows "
            f"{1000 * limit_s:.3g} ms. Correct delay_s, positive_s and light under [panel]."
        ]
    return []


def try_code_sets(bench: Bench, devices: Devices, exposure_s: float) -> None:
    """No call reads the board's images back, so only pictures can tell an outdated set."""
    rate_hz, _ = rate_and_limit(bench)
    for name in [order.name for order in repertoire(bench) if not order.probe]:
        plan = LightFieldPlan(frames=1, rate_hz=rate_hz, exposure_s=exposure_s, codes=name)
        _prove(Rig(bench, devices, plan))


def rate_and_limit(bench: Bench) -> tuple[float, float]:
    """The usual rate, unless the panel is slower, and the longest exposure allowed at it."""
    panel = timed_panel(bench)
    delay_s, positive_s = panel.timing()
    rate_hz = min(USUAL_RATE_HZ, math.floor(100 / (delay_s + 2 * positive_s)) / 100)
    return rate_hz, panel.longest_exposure_s(rate_hz)


def _next(stream: Stream) -> Arrival:
    while (arrival := stream.fetch()) is None:
        pass  # The stream gives up on a silent camera.
    return arrival


def _contrast(rig: Rig) -> float | None:
    open_shares = rig.order.codes.mean(axis=(1, 2))
    samples, numbers = [], []
    with rig.running() as video:
        stream = Stream(rig.camera, video, open_shares, probe=True)
        for _ in open_shares:
            arrival = _next(stream)
            stride = arrival.pixels.size // _SAMPLED_PIXELS | 1  # Odd, to take in every colour.
            samples.append(arrival.pixels.ravel()[::stride].astype(np.float32))
            numbers.append(arrival.number)
    frames = (np.array(samples) - video.black) / (video.white - video.black)
    return contrast(frames, np.array(numbers), open_shares)


def _prove(rig: Rig) -> None:
    with rig.running() as video:
        stream = Stream(rig.camera, video, rig.order.codes.sum(axis=(1, 2)), probe=False)
        for _ in range(4 * stream.tracker.signature.span):
            arrival = _next(stream)
            if stream.tracker.established:
                return
    raise BenchError(
        f"The frames do not show the code set {rig.order.name!r}. {stream.doubt(arrival)}"
    )
