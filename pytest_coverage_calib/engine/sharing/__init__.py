"""One check on many workers."""
