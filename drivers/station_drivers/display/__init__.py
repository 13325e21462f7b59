"""Panels on a video cable, which the computer takes for a monitor."""
