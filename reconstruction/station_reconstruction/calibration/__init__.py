"""Fits that measure a lens or a light-field rig from pictures of charts."""
