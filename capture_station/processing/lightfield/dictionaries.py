"""Dictionary files: an `.npz` with `format`, float16 `atoms`, `speeds`, `windows` and `made_by`."""

import zipfile
from pathlib import Path

import numpy as np

from capture_station.errors import InputError
from capture_station.storage.files import replacing
from station_reconstruction.lightfield.dictionary import Dictionary
from station_reconstruction.lightfield.dictionary.ksvd import PATCH_PX

FORMAT = 1
DEFAULT_DICTIONARY = Path(__file__).with_name("default_dictionary.npz")


def load_dictionary(path: Path | None = None) -> Dictionary:
    """That file's dictionary, or the shipped one."""
    path = path or DEFAULT_DICTIONARY
    not_one = InputError(f"{path} is no dictionary. Make one with `station train dictionary`.")
    try:
        with path.open("rb") as file, np.lib.npyio.NpzFile(file) as stored:
            if stored["format"] > FORMAT:
                raise InputError(
                    f"{path} has format {stored['format']}, and this station reads up to "
                    f"{FORMAT}. Upgrade station."
                )
            atoms, speeds, windows = stored["atoms"], stored["speeds"], stored["windows"]
    except (zipfile.BadZipFile, KeyError, ValueError) as error:
        raise not_one from error
    if atoms.shape[3:] != (PATCH_PX, PATCH_PX) or speeds.shape != windows.shape:
        raise not_one
    return Dictionary(atoms.astype(np.float32), speeds, windows)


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
