"""A test of your own. `pytest` runs it simulated, and `pytest --bench=station.toml` for real."""

from capture_station import api


def test_a_longer_exposure_is_brighter(bench_client: api.Client) -> None:
    means = []
    with bench_client.hold() as hold:
        for exposure_s in (1 / 400, 1 / 200):
            hold.set_exposure(exposure_s=exposure_s)
            means.append(hold.snap().pixels.mean())
    assert 1.8 < means[1] / means[0] < 2.2
