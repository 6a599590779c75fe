"""Calibration regression testing: do 95% intervals hold the truth 95% of the time?

The names are in `__init__.pyi`. They load on first use, because pytest imports this package in every run.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
