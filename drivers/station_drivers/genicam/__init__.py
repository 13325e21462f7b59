"""What the drivers of GenICam cameras share, whichever library reaches the camera."""
