"""Runs replicates and judges them. What the xdist controller needs from here does not import NumPy."""
