"""The original of a model that was solved with Emcee."""

from collections.abc import Mapping
from copy import copy
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..fits.from_emcee import read_sampled_model
from ..stats.autoregression import accumulate
from ..values import Array, CalibError
from .original import Original


class Sampled(Original):
    """An original from Emcee, not solved again on its heads: that would take a replicate's time and end elsewhere."""

    def __init__(self, model: pastas_api.Model, source: str, solve: Mapping[str, Any], burn: int | None) -> None:
        read_sampled_model(model, burn)
        self.burn, self.sampler = burn, model.solver.sampler
        self._names, self._priors = pastas_api.sampled_names(model), list(model.solver.priors)
        self._bounds = np.asarray(model.solver.bounds, dtype=float)
        super().__init__(model, source, pastas_api.chain_length(model) | dict(solve))
        self.free = [name for name in self.free if name in self.noise_names + pastas_api.physical_names(model)]
        self.stated = {}  # A posterior's interval is no estimate plus and minus a standard error.

    def _reproduce(self, solve: Mapping[str, Any]) -> tuple[dict[str, Any], pastas_api.Model]:
        return pastas_api.solve_settings(self._template) | dict(solve), self.with_heads(self.observed)

    def from_prior(self, rng: np.random.Generator) -> pd.Series:
        """A value for each sampled name, within its bounds as the sampler has them."""
        if self.noise_model:
            raise CalibError(
                f"truth='prior' cannot be used with the noise model of {self.source}. Let its likelihood describe the "
                "noise, as GaussianLikelihoodAr1 does."
            )
        ends = np.nan_to_num(self._bounds, nan=np.inf) * np.where(np.isnan(self._bounds), [-1, 1], 1)
        values = [prior.ppf(rng.uniform(*prior.cdf(own))) for prior, own in zip(self._priors, ends, strict=True)]
        return pd.Series(values, self._names, dtype=float)


def truth_from_prior(original: Original, truth: object, rng: np.random.Generator) -> pd.Series:
    if not (isinstance(truth, str) and truth == "prior" and isinstance(original, Sampled)):
        raise CalibError(
            f"truth={truth!r:.40} cannot be used: it is 'optimum' or, for a model solved with Emcee, 'prior'."
        )
    return original.from_prior(rng)


def at_values(original: Original, values: pd.Series) -> Original:
    """The same model with another truth."""
    moved = copy(original)
    moved.optimum = values.reindex(original.optimum.index).fillna(original.optimum)
    heads = original.with_heads(original.clean)
    moved.clean = (original.clean - heads.residuals(moved.optimum.to_numpy())).rename(original.clean.name)
    return moved


def noise_of_likelihood(values: pd.Series, source: str) -> Any:
    """Make the noise of a Pastas likelihood from its innovations' variance and, for AR(1), the share passed on."""
    own = {str(name).rpartition("_")[2]: value for name, value in values.items()}
    if "var" not in own:
        raise CalibError(f"The likelihood of {source} samples no variance, so its noise is unknown. Pass noise=.")
    phi = own.get("phi", 0.0)

    def likelihood(rng: np.random.Generator, times: Any) -> Array:
        innovations = rng.normal(0, own["var"] ** 0.5, len(times))
        innovations[0] /= (1 - phi**2) ** 0.5
        return accumulate(np.r_[0, np.full(len(times) - 1, phi)], innovations)

    return likelihood
