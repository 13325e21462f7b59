"""Writing dictionary files."""

from pathlib import Path

import numpy as np

from capture_station.storage.files import replacing
from station_reconstruction.lightfield.dictionary import Dictionary
from station_reconstruction.lightfield.dictionary.file import (
    FORMAT,
)


def save_dictionary(path: Path, dictionary: Dictionary, made_by: str) -> None:
    with replacing(path, durable=True) as unfinished, unfinished.open("wb") as file:
        np.savez(
            file,
            format=FORMAT,
            atoms=dictionary.atoms.astype(np.float16),
            speeds=dictionary.speeds,
            windows=dictionary.windows,
            made_by=made_by,
        )
