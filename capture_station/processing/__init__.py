"""Joins files to reconstruction: sources, caches, tiles, results and exports."""
