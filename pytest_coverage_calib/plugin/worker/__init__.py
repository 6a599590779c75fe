"""The processes that run checks."""
