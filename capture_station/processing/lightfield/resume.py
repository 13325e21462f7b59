"""Carrying on in an earlier result, if it is a start on the very same work."""

from pathlib import Path

from capture_station.processing.lightfield.details import LightFieldDetails
from capture_station.processing.lightfield.streaming import LightFieldStream
from capture_station.processing.result import read_details
from capture_station.processing.writing import require_same_settings
from capture_station.storage.result import Occupied, ResultManifest


def take_over(out: Path, earlier: ResultManifest, stream: LightFieldStream) -> None:
    """Give the stream what the earlier run found out, so that all frames are made alike."""
    require_same_settings(out, earlier, stream.manifest)
    # A take that was resumed since has more segments, but the same first ones.
    begun = read_details(LightFieldDetails, earlier, out).segments
    kept = stream.details.segments[: len(begun)]
    if [record.fingerprint for record in begun] != [record.fingerprint for record in kept]:
        raise Occupied(
            f"{out} was begun from other frames than {stream.manifest.source_name} holds now. "
            "Name another folder."
        )
    for record, earlier_record in zip(kept, begun, strict=True):
        record.survey = earlier_record.survey
    stream.manifest.created = earlier.created
