"""From coded-aperture video, every view of every frame."""
