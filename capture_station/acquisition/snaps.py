"""A take of a script's snaps."""

import hashlib
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np

from capture_station.config.plan.base import ManualPlan
from capture_station.errors import InputError
from capture_station.images.write import encode_png
from capture_station.storage.records import End, Snap, TakeManifest
from capture_station.storage.take import Take, is_take
from capture_station.storage.writer import TakeWriter, create_take


class SnapWriter:
    """`made_on` is what `takes.describe_bench` gives."""

    def __init__(self, folder: Path, made_on: dict[str, Any]) -> None:
        self._new = not is_take(folder)
        if self._new:
            create_take(
                folder, TakeManifest(kind="manual", plan=ManualPlan(), planned=0, **made_on)
            )
        self._take = Take(folder)
        self.require_same_bench(made_on)
        self._writer = TakeWriter(folder)
        self._patterns: dict[bytes, str] = {}

    def require_same_bench(self, made_on: dict[str, Any]) -> None:
        manifest, ours = (
            self._take.manifest,
            ("manual", made_on["bench_file"], made_on["simulated"]),
        )
        if (manifest.kind, manifest.bench_file, manifest.simulated) != ours:
            raise InputError(
                f"{self._take.path} is not a take of this bench's snaps. Name a new folder."
            )

    def save(
        self,
        files: list[tuple[str, bytes]],
        facts: dict[str, Any],
        metadata: dict[str, Any],
        shown: np.ndarray | None,
    ) -> None:
        """The picture that the panel showed is kept too, with the first snap that saw it."""
        number = self._writer.saved
        stored = self._writer.store(f"snap_{number:04d}", files)
        if shown is not None:
            if (key := hashlib.sha256(shown.tobytes()).digest()) not in self._patterns:
                png = encode_png(shown, None)
                stored += self._writer.store(f"pattern_{number:04d}", [(".png", png)])
                self._patterns[key] = stored[-1].name
            facts = {**facts, "pattern": self._patterns[key]}
        self._writer.commit(Snap(stored, facts, metadata))

    def close(self, end: End) -> None:
        """A new take that saved nothing is removed."""
        with closing(self._writer):
            self._writer.commit(end)
        if self._new:
            self._writer.discard()
