"""Designing a set of aperture codes for a method, and drawing it."""

import math

import numpy as np

from capture_station.config.codes import DEFAULT_CODES
from capture_station.config.tables import read_code_table
from capture_station.processing.lightfield.training import rendered_patches
from station_reconstruction.common import Progress, silent
from station_reconstruction.lightfield import design
from station_reconstruction.lightfield.dictionary.file import load_dictionary
from station_reconstruction.lightfield.dictionary.ksvd import PATCH_PX
from station_reconstruction.lightfield.methods import DEFAULT_METHOD, METHODS
from station_reconstruction.lightfield.signature import signature_strength

RANDOM_CANDIDATES, ANNEALED_CANDIDATES = 1_000_000, 20_000
_STAND_IN_ATOMS = 2000
_CELL_PX = 16


def design_codes(
    grid: tuple[int, int] = (5, 5),
    method: str = DEFAULT_METHOD,
    count: int | None = None,
    candidates: int | None = None,
    seed: int | None = None,
    progress: Progress = silent,
) -> np.ndarray:
    """uint8 (code, row, column) in playing order; by default as many codes as cells.

    The dictionary method gets the paper's criterion, and the others the least expected error.
    """
    METHODS.load(method)
    cells, by_coherence = grid[0] * grid[1], method == "dictionary"
    count = count or max(cells, design.SHORTEST_CYCLE)
    tries = candidates or (RANDOM_CANDIDATES if by_coherence else ANNEALED_CANDIDATES)
    # All that shapes the set also seeds its signature, so that two sets never share one by design.
    entropy = None if seed is None else [seed, *grid, count, tries, by_coherence]
    random = np.random.default_rng(entropy)
    usual = read_code_table(DEFAULT_CODES).sum((1, 2))
    counts = design.draw_counts(cells, count, random, usual if count == len(usual) else None)
    if not by_coherence:
        return design.least_error(design.design_cost, grid, counts, tries, random, progress)
    coherence = design.Coherence(_atoms(grid, progress))
    codes = design.least_coherent(coherence, grid, counts, tries, random, progress)
    return design.smooth_order(codes, random)


def describe_codes(codes: np.ndarray) -> dict[str, float]:
    counts = codes.sum((1, 2))
    return {
        "codes": len(codes),
        "fewest_open": int(counts.min()),
        "most_open": int(counts.max()),
        "condition": design.condition(codes),
        "signature_strength": signature_strength(counts),
        "viewpoint_step_cells": design.viewpoint_step(codes),
        "expected_error_db": design.expected_error(codes),
    }


def draw_codes(codes: np.ndarray) -> np.ndarray:
    """A grey uint8 picture of the codes in reading order, white where open."""
    across = math.ceil(math.sqrt(len(codes)))
    cells = np.pad(
        255 * codes.astype(np.uint8),
        [(0, -len(codes) % across), (0, 1), (0, 1)],
        constant_values=128,
    )
    sheet = np.vstack([np.hstack(line) for line in cells.reshape(-1, across, *cells.shape[1:])])
    return np.pad(sheet, (1, 0), constant_values=128).repeat(_CELL_PX, 0).repeat(_CELL_PX, 1)


def _atoms(grid: tuple[int, int], progress: Progress) -> np.ndarray:
    """The shipped dictionary's, or for a larger grid the patches that training would start from."""
    dictionary = load_dictionary()
    if np.less_equal(grid, dictionary.atoms.shape[1:3]).all():
        return dictionary.atoms_for(grid)
    patches = rendered_patches(grid, _STAND_IN_ATOMS, 0, progress)
    return patches.reshape(-1, *grid, PATCH_PX, PATCH_PX)
