"""TEMPORARY, until tests/acquisition/burst has moved to tests.benches.capture_here."""

from capture_station.acquisition.runner import Runner


def Capture(job, bench, held, queue, publisher):  # type: ignore[no-untyped-def]
    return Runner(job, bench, held)
