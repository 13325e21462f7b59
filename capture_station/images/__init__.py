"""Picture files: `header` checks them, `exif` and `read` read them, and `write` makes them.

Import from the modules themselves, so that the daemon's `exif` does not load OpenCV or LibRaw.
"""
