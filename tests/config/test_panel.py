import pytest

from capture_station.config.panel import Panel
from capture_station.errors import InputError

SLOW, QUICK = {"delay_s": 0.001, "positive_s": 0.018}, {"delay_s": 0.001, "positive_s": 0.001}


@pytest.mark.parametrize(
    ("panel", "longest_s"),
    [
        (SLOW, 0.019),
        (SLOW | {"stepping": "trigger_finish"}, 0.019),
        (SLOW | {"light": "gated"}, 0.04),
        (QUICK | {"light": "gated", "stepping": "trigger_finish"}, 0.038),
    ],
)
def test_allows_exposures_up_to_the_longest(panel, longest_s):
    Panel(**panel).require_safe(25, longest_s)
    with pytest.raises(InputError, match=f"{longest_s} or less"):
        Panel(**panel).require_safe(25, longest_s + 1e-4)


@pytest.mark.parametrize(
    ("panel", "rate_hz", "exposure_s", "cause"),
    [
        ({}, 25, 0.01, "needs delay_s and positive_s"),
        (SLOW, 30, 0.01, "27 Hz or less"),
        (SLOW, 25, 0.0005, "before the code appears"),
    ],
)
def test_refuses_other_timing_that_would_spoil_the_codes(panel, rate_hz, exposure_s, cause):
    with pytest.raises(InputError, match=cause):
        Panel(**panel).require_safe(rate_hz, exposure_s)
