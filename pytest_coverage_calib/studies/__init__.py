"""Checks without pytest."""
