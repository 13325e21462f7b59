"""What results of both instruments have in common."""

import operator
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar, Generic, Literal, TypeVar

from pydantic import BaseModel, Field, ValidationError

from capture_station.errors import DamageError, InputError, as_station_errors
from capture_station.storage.result import (
    MANIFEST,
    PREVIEW,
    ResultManifest,
    read_manifest,
)
from station_reconstruction.common import Region

if TYPE_CHECKING:
    from capture_station.storage.take import Take


class LeftOut(BaseModel):
    file: str
    reason: str


class ResultDetails(BaseModel):
    """The manifest's `details`, to which each kind adds its own."""

    notes: list[str] = Field(default_factory=list)
    """What was assumed or corrected."""
    left_out: list[LeftOut] = Field(default_factory=list)
    """The source's files that were not used."""


Details = TypeVar("Details", bound=ResultDetails)


def read_details(model: type[Details], manifest: ResultManifest, folder: Path) -> Details:
    try:
        return model.model_validate(manifest.details)
    except ValidationError as error:
        raise DamageError(
            f"{folder / MANIFEST} is damaged. Reconstruct into a new folder."
        ) from error


def checked_region(region: Sequence[int] | None, width: int, height: int) -> Region:
    """That part of a picture, or all of it."""
    try:
        part = Region(*map(operator.index, (0, 0, width, height) if region is None else region))
    except TypeError:
        raise InputError(
            f"The region is {region}. Give four whole numbers: x, y, width and height."
        ) from None
    if not (
        0 <= part.x < part.x + part.width <= width and 0 <= part.y < part.y + part.height <= height
    ):
        raise InputError(
            f"The region {tuple(part)} (x, y, width, height) is not within the picture's "
            f"{width}x{height} pixels."
        )
    return part


class Result(ABC, Generic[Details]):
    """A result on disk. It needs nothing outside its folder."""

    kind: ClassVar[Literal["stack", "lightfield"]]

    def __init__(self, path: Path | str, details: type[Details]) -> None:
        self.path = Path(path)
        self.manifest = read_manifest(self.path, self.kind)
        self.details = read_details(details, self.manifest, self.path)
        self.method, self.simulated = self.manifest.method, self.manifest.simulated
        self.notes, self.left_out = self.details.notes, self.details.left_out
        self.provenance, self.preview = self.manifest.provenance, self.path / PREVIEW

    @property
    def whole(self) -> bool:
        """Whether it holds all that its source had to give."""
        return self.manifest.finished

    @property
    def source(self) -> Path | None:
        """Where the source was. None for arrays."""
        entry = self.manifest.source
        return (self.path / entry).resolve() if entry else None

    def outdated(self, source: "Take | Path | str | None" = None) -> bool | None:
        """Whether the source now holds other pictures, settings or labels than this was made of.

        None if that cannot be told, because the source is gone or the result has format 1.
        """
        from capture_station.storage.take import Take, is_take

        source = source or self.source
        if source is None or self.manifest.source_digest is None:
            return None
        try:
            with as_station_errors():
                if not isinstance(source, Take) and is_take(Path(source)):
                    source = Take(source)
                if isinstance(source, Take):
                    return source.identity != self.manifest.source_digest
                if not Path(source).exists():
                    return None
                return self._plain_digest(Path(source)) != self.manifest.source_digest
        except (InputError, DamageError):
            return True  # It could be read when the result was made.

    def summary(self) -> dict[str, Any]:
        """What the result holds, as JSON values."""
        return {
            "result": str(self.path),
            "kind": self.kind,
            **self.provenance,
            "whole": self.whole,
            **self._facts(),
            "notes": self.notes,
            "left_out": [file.model_dump() for file in self.left_out],
        }

    def report(self) -> list[str]:
        """What the result holds and how far it can be trusted, in sentences."""
        return [f"{self.path} holds {self._contents()}."]

    def __repr__(self) -> str:
        marks = ", simulated" * self.simulated
        return f"<{type(self).__name__} {self.path}: {self._contents()}, {self.method}{marks}>"

    def _repr_png_(self) -> bytes | None:
        """For Jupyter."""
        return self.preview.read_bytes() if self.preview.is_file() else None

    @abstractmethod
    def verify(self) -> None:
        """Raise `DamageError` if one of its files does not open."""

    @abstractmethod
    def _contents(self) -> str: ...

    @abstractmethod
    def _facts(self) -> dict[str, Any]: ...

    @abstractmethod
    def _plain_digest(self, source: Path) -> str:
        """Of a source that is not a take, read as it was for this result."""
