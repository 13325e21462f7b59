"""Finding motion and flicker, and taking both out of the frames."""
