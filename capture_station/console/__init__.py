"""The operator's console: one web page for the bench, its takes and their results."""
