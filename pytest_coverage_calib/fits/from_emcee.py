"""Read the chain of an emcee sampler, also that of a Pastas model."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from ..values import Array, CalibError, Estimate, Fit, require_whole
from . import pastas_api


def is_sampler(fit: Any) -> bool:
    return hasattr(fit, "get_chain") and hasattr(fit, "iteration")


def read_sampler(sampler: Any, truth: Mapping[str, Any], burn: int | None) -> Fit:
    chain = _chain(sampler, burn, "The sampler")
    given = getattr(sampler, "parameter_names", None)
    if isinstance(given, Mapping):
        places = sorted(
            (position, name if np.size(positions) == 1 else f"{name}[{member}]")
            for name, positions in given.items()
            for member, position in enumerate(np.ravel(positions))
        )
        return _fit(chain[..., [position for position, _ in places]], [name for _, name in places])
    if len(truth) != chain.shape[-1]:
        raise CalibError(
            f"The sampler has {chain.shape[-1]} parameters, but the truth has {', '.join(map(str, truth))}. Give a "
            "true value for each in the sampler's order, or give the sampler parameter_names."
        )
    return _fit(chain, list(truth))


def read_sampled_model(model: pastas_api.Model, burn: int | None) -> Fit:
    if model.solver.sampler is None:
        raise CalibError(f"The model {model.name!r} has no chain; it is new, copied or loaded. Call solve() first.")
    chain, names = _chain(model.solver.sampler, burn, f"The model {model.name!r}"), pastas_api.sampled_names(model)
    if len(names) != chain.shape[-1]:
        raise CalibError(f"The model {model.name!r} was changed after it was solved. Call solve() again.")
    fit = _fit(chain, names)
    for name in set(names) - set(pastas_api.physical_names(model)):
        fit[name].nuisance = True
    return fit


def _chain(sampler: Any, burn: int | None, whose: str) -> Array:
    """The draws after the burn-in, as (step, walker, parameter)."""
    if (steps := sampler.iteration) < 2:
        raise CalibError(f"{whose} has {steps} steps. Run it first.")
    if burn is None:
        raise CalibError(
            f"{whose} has a chain of {steps} steps, whose burn-in only you can choose. Pass the steps to drop, as in "
            f"burn={steps // 3}."
        )
    return np.asarray(sampler.get_chain(discard=require_whole("burn", burn, 0, steps - 2)), dtype=float)


def _fit(chain: Array, names: list[str]) -> Fit:
    """Estimate each parameter by its posterior mean, whose error averages 0 over truths from the prior."""
    flat = chain.reshape(-1, len(names))
    estimates = {name: Estimate(float(flat[:, k].mean()), draws=chain[:, :, k]) for k, name in enumerate(names)}
    return Fit(estimates, np.atleast_2d(np.cov(flat.T)), source="emcee")
