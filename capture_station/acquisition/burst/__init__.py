"""The run of a stack plan: which shots, how exposed, and proof that the camera obeyed."""
