"""Takes, results and calibrations on disk."""
