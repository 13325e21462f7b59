"""Goes once its users call `staging.prepare`."""

from pathlib import Path

from capture_station.processing.stack.source import Source
from capture_station.processing.stack.staging import PreparedShots, prepare
from station_reconstruction.common import Progress

Survey = PreparedShots


def survey(source: Source, align: bool, scratch: Path, progress: Progress) -> PreparedShots:
    return prepare(source, align, progress, check=False)
