"""The options of the dictionary method."""

from station_reconstruction.lightfield.dictionary.file import LONGEST_WINDOW, load_dictionary
from station_reconstruction.registry import Option


def _window(given: str | int) -> int:
    if not 1 <= int(given) == float(given) <= LONGEST_WINDOW:
        raise ValueError(f"Give 1 to {LONGEST_WINDOW} frames.")
    return int(given)


OPTIONS = (
    Option("window", "Always use this many frames.", _window),
    Option("dictionary", "A file from `station train dictionary`.", load_dictionary, is_file=True),
)
