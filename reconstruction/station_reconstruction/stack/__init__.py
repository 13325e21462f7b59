"""From a few photos, the photo at every focus and aperture, with depth."""
