"""Arrays in, arrays out: calibration fits, training, design and both reconstructions."""
