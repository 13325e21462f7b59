"""Takes of the calibration charts, and their pictures in linear light."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime, timezone
from pathlib import Path

import numpy as np

from capture_station.config.target import Target
from capture_station.errors import InputError
from capture_station.images.read import read_picture
from capture_station.images.source import PictureSource
from capture_station.storage.records import Shot
from capture_station.storage.take import MANIFEST, Take, is_take
from station_reconstruction.common import Progress, to_linear
from station_reconstruction.errors import ReconstructionError

CLIPPED = 0.98
_MOST_CLIPPED_SHARE = 0.01


def chart_takes(places: Iterable[Path]) -> list[Take]:
    """The complete takes of charts among these takes and folders of takes, oldest first.

    A step that was shot again counts only by its last take.
    """
    paths: list[Path] = []
    for place in places:
        inside = (manifest.parent for manifest in place.glob(f"*/{MANIFEST}"))
        paths += [place] if is_take(place) else inside
    takes = sorted(map(Take, paths), key=lambda take: take.manifest.created)
    usable = (take for take in takes if take.complete and take.manifest.plan.target)
    return list({take.manifest.plan.name or take.path: take for take in usable}.values())


def target_of(take: Take) -> Target:
    assert take.manifest.plan.target
    return take.manifest.plan.target


def measured_m(take: Take) -> float | None:
    """The target's distance. A film of format 1 states one that nobody was asked to measure."""
    assumed = take.manifest.kind == "lightfield" and take.manifest.format == 1
    return None if assumed else target_of(take).distance_m


def showing(takes: Sequence[Take], chart: str, codes: str | None = None) -> list[Take]:
    """The takes of one chart: stacks, or films through these codes. There must be one."""
    found = [
        take
        for take in takes
        if target_of(take).kind == chart and getattr(take.manifest.plan, "codes", None) == codes
    ]
    if not found:
        through = f' and codes = "{codes}"' if codes else ""
        raise InputError(
            f'There is no complete take with the target "{chart}"{through}. '
            "`station calibrate` guides you through all that are needed."
        )
    return found


def require_alike(takes: Sequence[Take], what: str, values: Sequence[object]) -> None:
    for take, value in zip(takes, values, strict=True):
        if value != values[0]:
            raise InputError(
                f"{take.path} has the {what} {value}, but {takes[0].path} has {values[0]}. "
                "Shoot one of them again."
            )


def made(takes: Sequence[Take]) -> str:
    """When the last of them was shot."""
    created = max(take.manifest.created for take in takes)
    return datetime.fromtimestamp(created, timezone.utc).isoformat(timespec="seconds")


def read_light(source: PictureSource) -> np.ndarray:
    """float32 (y, x, channel), linear."""
    picture = read_picture(source)
    pixels = picture.as_float()
    return to_linear(pixels) if picture.transfer == "srgb" else pixels


def grey(light: np.ndarray) -> np.ndarray:
    return light @ np.full(light.shape[2], 1 / light.shape[2], np.float32)


def photos(take: Take, progress: Progress) -> Iterator[tuple[Shot, np.ndarray]]:
    """Each shot with its linear picture, from near focus to far."""
    shots = sorted(take.shots, key=lambda shot: shot.count)
    for done, shot in enumerate(shots, 1):
        yield shot, read_light(take.read_file(shot.files[0]))
        progress(f"Measuring {take.path.name}", done, len(shots))


def require_unclipped(light: np.ndarray, remedy: str) -> None:
    if np.mean(light[::4, ::4] >= CLIPPED) > _MOST_CLIPPED_SHARE:
        raise ReconstructionError(f"The paper is clipped to white. {remedy}")


@contextmanager
def naming(where: Path | str) -> Iterator[None]:
    """Say which take or photo a fit could not use."""
    try:
        yield
    except ReconstructionError as error:
        raise InputError(f"{where}: {error}") from None
