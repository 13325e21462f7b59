"""The demo: a simulated bench of its own, and its results held against the scene's truth."""
