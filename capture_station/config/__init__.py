"""Bench files, plan files and code sets: validated values that need no device."""
