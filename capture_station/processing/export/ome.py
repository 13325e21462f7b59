"""OME-TIFF, which Fiji, napari and MATLAB open with its axes."""

import itertools
import math
import uuid
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from capture_station.images.write import SOFTWARE, Provenance, description
from capture_station.processing.export.output import OutputEncoding
from capture_station.storage.files import require_space

SUFFIXES = (".ome.tif", ".ome.tiff")
_PLAIN_TIFF_BYTES = 3_500_000_000


class Axis(NamedTuple):
    code: str
    """OME's T, C or Z; or A, an angle, which OME folds into the axis before it."""
    meaning: str
    length: int


def is_named(path: Path) -> bool:
    return path.name.lower().endswith(SUFFIXES)


def write(
    path: Path,
    axes: Sequence[Axis],
    pictures: Iterator[np.ndarray],
    provenance: Provenance,
    encoding: OutputEncoding,
    annotation: Mapping[str, object] | None = None,
    **metadata: Any,
) -> None:
    """`pictures` are (y, x) or (y, x, channel), with the last of `axes` changing quickest.

    They are written as they come. `metadata` are attributes by their names in the OME schema.
    """
    import tifffile

    first = next(pictures)
    is_colour = first.shape[2:] == (3,)
    plane, lengths = first.shape[: 2 + is_colour], [axis.length for axis in axes]
    size = first.nbytes * math.prod(lengths)
    require_space(path.parent, size)
    named = {f"axis_{axis.code}": axis.meaning for axis in axes}
    pairs = {**named, **encoding.tags, **(annotation or {})}
    metadata |= {
        "axes": "".join(axis.code for axis in axes) + "YX" + "S" * is_colour,
        "Name": provenance["source"],
        "Description": description(encoding.transfer, provenance),
        "MapAnnotation": {name: str(value) for name, value in pairs.items()},
        "Creator": SOFTWARE,
        # By default it would be made from the address of this machine's network card.
        "UUID": f"urn:uuid:{uuid.uuid4()}",
    }
    tifffile.imwrite(
        path,
        (picture.reshape(plane) for picture in itertools.chain([first], pictures)),
        shape=(*lengths, *plane),
        dtype=first.dtype,
        ome=True,
        bigtiff=size > _PLAIN_TIFF_BYTES,
        photometric="rgb" if is_colour else "minisblack",
        metadata=metadata,
        software=SOFTWARE,
        iccprofile=encoding.profile,
        resolution=(encoding.tags["dpi"],) * 2 if "dpi" in encoding.tags else None,
    )
