"""The light-field methods by name. Each is a module as `film` describes, loaded only when used."""

import importlib
from types import ModuleType

from station_reconstruction.errors import ReconstructionError

METHODS = {
    "motion": "motion.method",
    "preview": "preview",
    "dictionary": "dictionary",
    "demultiplex": "demultiplex",
}
DEFAULT_METHOD = "motion"


def load_method(name: str) -> ModuleType:
    if name not in METHODS:
        raise ReconstructionError(
            f"There is no light-field method called {name!r}. Choose from: {', '.join(METHODS)}."
        )
    return importlib.import_module(f"{__package__}.{METHODS[name]}")
