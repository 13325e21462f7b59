"""Drivers for the devices of a bench, real and simulated."""
