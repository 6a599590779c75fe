"""Calibration regression testing: do 95% intervals hold the truth 95% of the time?

Names load on first use, because pytest imports this package in every run.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .engine.calib import Calib as Calib
    from .fits.pastas_fit import fit_pastas as fit_pastas
    from .fits.polynomial import fit_polynomial as fit_polynomial
    from .fits.recovery import assert_recovers as assert_recovers
    from .plugin.marker import coverage_check as coverage_check
    from .study import Study as Study
    from .study import run_study as run_study
    from .study import summarize as summarize
    from .synthetic.heads import Heads as Heads
    from .synthetic.held_out import assert_predicts as assert_predicts
    from .synthetic.held_out import check_held_out as check_held_out
    from .synthetic.noise import AR1 as AR1
    from .synthetic.noise import ARMA11 as ARMA11
    from .synthetic.noise import White as White
    from .synthetic.polynomial import Polynomial as Polynomial
    from .synthetic.source import Synthetic as Synthetic
    from .synthetic.twin import Twin as Twin
    from .synthetic.weather import Weather as Weather
    from .synthetic.weather import default_weather as default_weather
    from .values import Bias as Bias
    from .values import CalibError as CalibError
    from .values import Estimate as Estimate
    from .values import Fit as Fit

_HOMES = {
    "AR1": "synthetic.noise",
    "ARMA11": "synthetic.noise",
    "Bias": "values",
    "Calib": "engine.calib",
    "CalibError": "values",
    "Estimate": "values",
    "Fit": "values",
    "Heads": "synthetic.heads",
    "Polynomial": "synthetic.polynomial",
    "Study": "study",
    "Synthetic": "synthetic.source",
    "Twin": "synthetic.twin",
    "Weather": "synthetic.weather",
    "White": "synthetic.noise",
    "assert_predicts": "synthetic.held_out",
    "assert_recovers": "fits.recovery",
    "check_held_out": "synthetic.held_out",
    "coverage_check": "plugin.marker",
    "default_weather": "synthetic.weather",
    "fit_pastas": "fits.pastas_fit",
    "fit_polynomial": "fits.polynomial",
    "run_study": "study",
    "summarize": "study",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f".{_HOMES[name]}", __name__), name)


def __dir__() -> list[str]:
    return __all__
