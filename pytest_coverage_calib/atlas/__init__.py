"""A check for each part of Pastas: `pytest --pyargs pytest_coverage_calib.atlas`. `table.py` lists them."""

from .entry import Entry, Part, as_checks, as_tests

__all__ = ["Entry", "Part", "as_checks", "as_tests"]
