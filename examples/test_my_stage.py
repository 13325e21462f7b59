"""Hardware in the loop: a mock stage moves the simulated scene, and a fault strikes mid-run."""

import numpy as np

from capture_station import api


def test_my_stage_moves_the_picture(bench_client: api.Client, simulate) -> None:
    with bench_client.hold() as hold:
        hold.set_exposure(f_number=8, exposure_s=1 / 10)
        before = hold.snap().pixels
        simulate(shift_px=[10, 0])  # what your mock stage does when it is told to move
        after = hold.snap().pixels
    errors = [np.abs(np.roll(before, shift, axis=1) - after).mean() for shift in range(20)]
    assert np.argmin(errors) == 10


def test_a_lost_frame_is_accounted_for(bench_client: api.Client, simulate, tmp_path) -> None:
    faults = ["lost_frame"]

    def strike_once(event: api.Event) -> None:
        if event.get("frames") and faults:
            simulate(faults.pop())

    job = bench_client.submit({"kind": "video", "frames": 1_000_000}, tmp_path / "take")
    for event in bench_client.events():
        strike_once(event)
        if event.get("lost"):
            break
    bench_client.abort()
    assert api.Take(job.out).unusable == 1
