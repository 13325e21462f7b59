"""Kept apart from numpy, so that a command can catch it without loading anything."""


class ReconstructionError(ValueError):
    """The input cannot be reconstructed. The message names the cause and the remedy."""
