"""Results to estimates, the fits that ship with the package, and the differences between Pastas versions."""
