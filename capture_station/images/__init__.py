"""Picture files: `header` checks them, `exif` and `read` read them, and `write` makes them.

`pages` opens files that hold many pictures. Import from the modules themselves, so that the
daemon's `exif` does not load OpenCV or LibRaw.
"""
