"""The hooks that a conftest.py may have."""

from collections.abc import Mapping
from typing import Any


def pytest_calib_solve() -> Mapping[str, Mapping[str, Any]] | None:
    """Give, by the name of a stored model, the keywords that it was solved with and that Pastas does not keep."""
