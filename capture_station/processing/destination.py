"""Where an export may go."""

from pathlib import Path

from capture_station.errors import InputError
from capture_station.images.write import check_suffix, read_provenance


def require_new(path: Path) -> None:
    if path.exists():
        raise InputError(f"{path} already exists. Name another file, or delete it first.")


def require_replaceable(picture: Path) -> None:
    """An earlier export can be made again, so it may be replaced. No other file may."""
    check_suffix(picture)
    if not _is_export(picture):
        require_new(picture)


def _is_export(picture: Path) -> bool:
    try:
        return "method" in read_provenance(picture)
    except (OSError, ValueError, KeyError, TypeError):
        return False
