"""A result's manifest while it is being made: what keeps a resumed run from mixing settings."""

from pathlib import Path

import numpy as np

from capture_station import __version__
from capture_station.errors import InputError
from capture_station.processing.lightfield.footage import Footage, Stretch
from capture_station.processing.lightfield.frame_files import WHITE
from capture_station.processing.lightfield.recipe import Recipe, Survey
from capture_station.processing.lightfield.result import Details, StretchRecord
from capture_station.storage.files import require_unused
from capture_station.storage.result import ResultManifest, is_result, read_manifest, write_manifest


class Ledger:
    """Refuses an `out` that holds anything but a start on the same work. Only `save` writes."""

    def __init__(self, out: Path, source: Path, footage: Footage, recipe: Recipe) -> None:
        self.out, self.source, self.recipe = out, source, recipe
        self._details = Details(
            grid=footage.grid,
            shape=footage.shape,
            white=WHITE,
            rate_hz=footage.rate_hz,
            calibrated=footage.calibrated,
            stretches=[_record(stretch) for stretch in footage.stretches],
        )
        self._manifest = ResultManifest(
            kind="lightfield",
            source=str(source.resolve()),
            method=recipe.method,
            simulated=footage.simulated,
            settings=recipe.settings(),
        )
        if is_result(out):
            self._take_over(read_manifest(out, "lightfield"))
        else:
            require_unused(out)

    def save(self) -> None:
        self._manifest.details = self._details.model_dump()
        write_manifest(self.out, self._manifest)

    def survey(self, stretch: Stretch) -> Survey:
        """Made once and kept, so that every run and every worker uses the same."""
        record = next(r for r in self._details.stretches if r.first == stretch.first)
        if record.survey is None:
            record.survey = self.recipe.survey(stretch.film)
            self.save()
        return record.survey

    def _take_over(self, earlier: ResultManifest) -> None:
        was = {"method": earlier.method, "station": earlier.versions["station"], **earlier.settings}
        now = {"method": self.recipe.method, "station": __version__, **self._manifest.settings}
        for name, value in now.items():
            if was.get(name) != value:
                raise InputError(
                    f"{self.out} was begun with {name} {was.get(name) or 'unset'}, not "
                    f"{value or 'unset'}. Resume it with its own settings, or name another folder."
                )
        # A take that was resumed since has more stretches, but the same first ones.
        begun = Details.of(earlier, self.out).stretches
        kept = self._details.stretches[: len(begun)]
        if [record.fingerprint for record in begun] != [record.fingerprint for record in kept]:
            raise InputError(
                f"{self.out} was begun from other frames than {self.source} holds now. "
                "Name another folder."
            )
        self._details.stretches[: len(begun)] = begun
        self._manifest.created = earlier.created


def _record(stretch: Stretch) -> StretchRecord:
    edges = np.flatnonzero(np.diff(stretch.film.labels < 0, prepend=False, append=False))
    unseen = (stretch.first + edges).reshape(-1, 2).tolist()
    return StretchRecord(
        first=stretch.first, stop=stretch.stop, fingerprint=stretch.fingerprint, unseen=unseen
    )
