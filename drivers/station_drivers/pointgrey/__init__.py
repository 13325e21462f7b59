"""Point Grey (FLIR) cameras, through the vendor's PySpin."""
