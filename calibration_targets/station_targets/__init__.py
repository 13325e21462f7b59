"""Printable charts, and rendered scenes whose truth is known."""
