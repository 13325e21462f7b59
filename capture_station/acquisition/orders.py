"""All that a board is loaded with: the bench's code sets, and then its folders of patterns."""

import zlib

import numpy as np

from capture_station.acquisition.pattern_files import PatternFiles
from capture_station.config.bench import Bench
from capture_station.config.codes import RunningOrder, repertoire
from capture_station.config.markers import PATTERN_MARKER_FRAMES, after_marker, marker_for
from capture_station.errors import InputError
from station_drivers.forthdd.repertoire import MAX_IMAGES


def board_orders(bench: Bench) -> list[RunningOrder]:
    """In the board's order. This reads every pattern."""
    orders = repertoire(bench)
    for name, folder in bench.panel.patterns.items():
        if any(order.name == name for order in orders):
            raise InputError(
                f"{bench.path}: {name!r} already names a code set. "
                "Give that folder under [panel.patterns] another name."
            )
        orders.append(
            pattern_order(name, PatternFiles.at(bench.locate(folder), bench.panel.size_px))
        )
    return orders


def pattern_order(name: str, patterns: PatternFiles, means_only: bool = False) -> RunningOrder:
    """Marker frames, and then the patterns. Their means are all that filming them needs."""
    if len(patterns) > MAX_IMAGES:
        raise InputError(
            f"{name!r} has {len(patterns)} patterns, and the board holds {MAX_IMAGES} images. "
            "Use fewer, or a panel on a video cable."
        )
    shares, pictures, checksum = np.zeros(len(patterns)), [], 0
    for number, pattern in enumerate(patterns.names):
        levels = patterns.read(number)
        if ((levels > 0) & (levels < 255)).any():
            raise InputError(
                f"Pattern {pattern} of {name!r} has grey pixels, and the board shows only black "
                "and white. Dither or threshold it, or use a panel on a video cable."
            )
        checksum = zlib.crc32(levels.data, checksum)
        shares[number] = np.count_nonzero(levels) / levels.size
        pictures.append(np.full((1, 1), shares[number]) if means_only else levels // 255)
    marker = marker_for(shares, checksum, PATTERN_MARKER_FRAMES)
    codes = after_marker(marker, np.array(pictures))
    return RunningOrder(name, codes, marker, whole_panel=True, pictures=True)
