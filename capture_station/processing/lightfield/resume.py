"""Carrying on in an earlier result, if it is a start on the very same work."""

from collections.abc import Sequence
from itertools import pairwise
from pathlib import Path

from capture_station.processing.lightfield.details import LightFieldDetails
from capture_station.processing.lightfield.frame_files import CompactFrames, ExactFrames
from capture_station.processing.lightfield.streaming import LightFieldStream
from capture_station.processing.result import read_details
from capture_station.processing.writing import require_same_settings
from capture_station.storage.result import Occupied, ResultManifest


def take_over(out: Path, earlier: ResultManifest, stream: LightFieldStream) -> None:
    """Give the stream what the earlier run found out, so that all frames are made alike."""
    require_same_settings(out, earlier, stream.manifest)
    # A take that was resumed since has more segments, but the same first ones.
    known = read_details(LightFieldDetails, earlier, out)
    begun = known.segments
    kept = stream.details.segments[: len(begun)]
    if [record.fingerprint for record in begun] != [record.fingerprint for record in kept]:
        raise Occupied(
            f"{out} was begun from other frames than {stream.manifest.source_name} holds now. "
            "Name another folder."
        )
    for record, earlier_record in zip(kept, begun, strict=True):
        record.survey = earlier_record.survey
        # Each run looks for unlit frames only around those that it makes.
        record.unseen = _joined(record.unseen + earlier_record.unseen)
    stream.details.left_out += [
        file for file in known.left_out if file not in stream.details.left_out
    ]
    stream.manifest.created = earlier.created


def keys_to_build_on(
    frames: ExactFrames | CompactFrames, stream: LightFieldStream, missing: Sequence[int]
) -> dict[int, int]:
    """The stored key frames, with checksums, that an unbroken run had coded the missing ones on."""
    if isinstance(frames, ExactFrames):
        return {}
    lacking, keys = set(missing), {}
    for before, number in pairwise(stream.numbers):
        if number in lacking and before not in lacking:
            key, checksum = frames.key_of(before)
            first = max(each.first for each in stream.details.segments if each.first <= number)
            if number - key <= (number - first) % stream.traits.chain:
                keys[key] = checksum
    return keys


def _joined(spans: list[tuple[int, int]]) -> list[tuple[int, int]]:
    joined: list[tuple[int, int]] = []
    for first, stop in sorted(spans):
        if joined and first <= joined[-1][1]:
            earlier_first, earlier_stop = joined.pop()
            first, stop = earlier_first, max(stop, earlier_stop)
        joined.append((first, stop))
    return joined
