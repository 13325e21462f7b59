"""Keeping camera and modulator in step: which code each frame was exposed through."""
