"""The check for noise-free data."""

from typing import Any

from ..values import NOISE_PARAMETERS, CalibError, require_number
from .readers import read_fit, read_truth


def assert_recovers(fit: Any, truth: Any, rtol: float = 1e-6) -> None:
    """Assert that every estimate but the nuisance ones is within `rtol` of its truth.

    For a true value of 0, `rtol` is an absolute limit.
    """
    __tracebackhide__ = True
    require_number("rtol", rtol, "a share above 0 and under 1, such as 0.05 for 5%", lambda share: 0 < share < 1)
    truths = read_truth(truth)
    read = read_fit(fit, truths, 0.95)
    estimates = {name: estimate for name, estimate in read.items() if not getattr(estimate, "nuisance", False)}
    expected = {name for name in truths if name in estimates or name not in (*read, *NOISE_PARAMETERS)}
    if not estimates or expected != set(estimates):
        raise CalibError(
            f"The fit has {', '.join(estimates) or 'no parameters'}, but the truth has {', '.join(truths)}. "
            "Give one true value for each free parameter."
        )
    problems = [] if read.converged else ["the solver did not converge"]
    for name, estimate in estimates.items():
        value = getattr(estimate, "value", estimate)
        off = abs(value - truths[name]) / (abs(truths[name]) or 1)
        if not off <= rtol:
            is_held = getattr(estimate, "at_bound", False)
            cause = "it is on its bound, so see that the bounds hold the truth" if is_held else f"off by {off:.2g}"
            problems.append(f"{name} is {value:.10g}, not {truths[name]:.10g}: {cause}")
    if problems:
        raise AssertionError("\n  ".join([f"The fit does not give the truth back within rtol={rtol:g}:", *problems]))
