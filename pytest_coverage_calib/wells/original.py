"""A user's solved model, copied and checked so that twins can be cut from it."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..stats.noise_shape import Shape
from ..synthetic.series import between
from ..values import Array, CalibError, NotReproduced
from .reproduction import distances, is_negligible, lacks_stderr, optimum_difference, stderr_difference
from .residual_noise import ResidualNoise, estimate_noise
from .stated import require_solved, stated_by
from .window import TICK, pad_to_window


class Original:
    """A solved model's optimum, heads and settings, from which twins are made. It never changes that model."""

    def __init__(self, model: pastas_api.Model, source: str, solve: Mapping[str, Any]) -> None:
        require_solved(model, source)
        stored = pastas_api.parameter_table(model)
        self.stated = stated_by(model)
        self.source, self.unit = source, str(model.oseries.metadata.get("unit") or "").strip()
        self.all_heads: pd.Series = model.oseries.series_original.dropna()
        self.optimum: pd.Series = stored["optimal"]
        self.noise_model = pastas_api.noise_model_of(model)
        self.noise_names = pastas_api.noise_names(model)
        self._stored = stored
        self._saved_by = pastas_api.saved_by(model)
        self._template = pastas_api.unsolved_copy(model)
        self._window = model.settings["tmin"], model.settings["tmax"]
        self._simulation = self._template.simulate(self.optimum.to_numpy())
        observed = self._template.observations()
        self.observed: pd.Series = observed.set_axis(observed.index.as_unit("ns"))
        self.settings, self.solved = self._reproduce(solve)
        self.free = pastas_api.free_names(self.solved)
        self.residuals: pd.Series = self.solved.residuals(self.optimum.to_numpy())
        self.clean: pd.Series = (self.observed - self.residuals).dropna().rename(observed.name)
        self._earlier_ends: dict[int, pd.Timestamp] = {}

    def with_heads(self, heads: pd.Series, tmax: pd.Timestamp | None = None) -> pastas_api.Model:
        """An unsolved copy on these heads, which keeps the stored window or the part of it up to `tmax`."""
        start, end = self._window
        return pastas_api.copy_with_heads(self._template, pad_to_window(heads, start, tmax or end, self._simulation))

    @property
    def physical(self) -> list[str]:
        """The free parameters that are not the noise model's."""
        return [name for name in self.free if name not in self.noise_names]

    @property
    def steps(self) -> pd.DatetimeIndex:
        """The time steps of the calibration."""
        return self._simulation.index

    @property
    def start(self) -> pd.Series:
        return self._stored["initial"][self.free]

    @property
    def starts_at_optimum(self) -> bool:
        names, stderr = self.physical, pastas_api.parameter_table(self.solved)["stderr"]
        return bool((distances(self.start[names], self.optimum[names], stderr[names]) < 1).all())

    @property
    def window_is_wider_than_heads(self) -> bool:
        return bool(self._window != (self.observed.index[0], self.observed.index[-1]))

    def weights_at(self, times: pd.DatetimeIndex) -> Array:
        """The weights at these times, as Pastas reads them: 1 where none is given, and the sign has no effect."""
        weights = self.settings.get("weights")
        return np.ones(len(times)) if weights is None else np.abs(weights.reindex(times).fillna(1).to_numpy(float))

    @cached_property
    def noise(self) -> ResidualNoise:
        if not self.residuals.any():
            raise CalibError(f"There are no residuals in {self.source} to estimate noise from. Pass noise=.")
        return self.noise_in(self.residuals)

    @cached_property
    def noise_shape(self) -> Shape:
        return self.noise.shape_at(self.clean.to_numpy())

    def own_noise(self, rng: np.random.Generator, times: Any) -> Array:
        """Draw noise that is Gaussian, except where the residuals differ in size or are skewed beyond chance."""
        return self.noise.coloured(self.noise_shape.draw(rng, len(times)), times)

    def noise_in(self, residuals: pd.Series) -> ResidualNoise:
        """Estimate the noise from these of its residuals."""
        assumed = pastas_api.assumed_noise(self._template, self._stored.loc[self.noise_names])
        return estimate_noise(residuals, self.weights_at(residuals.index), assumed)

    def earlier_count(self, split: Any) -> int:
        """How many of the heads lie up to `split`."""
        count = len(between(self.clean, None, split))
        if not len(self.free) + 2 <= count < len(self.clean):
            raise CalibError(
                f"split={split!r} leaves {count} heads before it and {len(self.clean) - count} after. Choose a "
                f"date well inside {self.clean.index[0]:%Y-%m-%d} to {self.clean.index[-1]:%Y-%m-%d}."
            )
        return count

    def earlier_end(self, count: int) -> pd.Timestamp:
        """The `tmax` with which a solve reads the first `count` heads, and no others."""
        if count not in self._earlier_ends:
            last, following = self.clean.index[count - 1 : count + 1]
            with pastas_api.quietly():
                # Pastas takes the head nearest to each step, and the last head's step may come after it.
                kept = last in self.with_heads(self.clean.iloc[:count], last).observations(tmax=last).index
            self._earlier_ends[count] = last if kept else following - TICK
        return self._earlier_ends[count]

    def _reproduce(self, solve: Mapping[str, Any]) -> tuple[dict[str, Any], pastas_api.Model]:
        """The keywords with which a copy gives the stored fit, and that copy."""
        candidates = [pastas_api.solve_settings(self._template) | dict(solve)]
        if "weights" not in solve and (weights := pastas_api.kept_weights(self._template)) is not None:
            # They may be left over from an earlier solve, so the fit without them is tried too.
            candidates.insert(0, candidates[0] | {"weights": weights})
        refusals = []
        for settings in candidates:
            model = self.with_heads(self.observed)
            model.solve(**settings | {"report": False})
            if (refusal := self._refusal(model, settings)) is None:
                return settings, model
            refusals.append(refusal)
        raise refusals[0]

    def _without_effect(self, copy: pastas_api.Model) -> list[str]:
        """The parameters that a solve may leave anywhere, since the stored values give the copy the same heads."""
        found = pastas_api.parameter_table(copy)
        names = [name for name in pastas_api.physical_names(copy) if lacks_stderr(self._stored.loc[name])]
        if not names or found["optimal"].isna().any():
            return []
        put_back = found["optimal"].mask(found.index.isin(names), self.optimum)
        residuals = copy.residuals()
        change = copy.residuals(put_back.to_numpy()) - residuals
        return names if is_negligible(change, residuals) else []

    def _refusal(self, copy: pastas_api.Model, settings: dict[str, Any]) -> NotReproduced | None:
        free = pastas_api.free_names(copy)
        stored, found = self._stored.loc[free], pastas_api.parameter_table(copy).loc[free]
        installed = pastas_api.version()
        exact = self._saved_by == installed and pastas_api.can_solve_in_place(copy)
        flat = self._without_effect(copy)
        what, difference = "optimum", optimum_difference(stored.drop(flat), found.drop(flat))
        if not difference and stderr_difference(stored, found, exact=exact):
            # A solve that stops a little way off has other slopes, so take them at the stored optimum itself.
            again = self.with_heads(self.observed)
            pastas_api.solve_at(again, stored["optimal"], settings)
            what = "standard errors"
            difference = stderr_difference(stored, pastas_api.parameter_table(again).loc[free], exact=exact)
        if not difference:
            return None
        symptom = (
            f"The stored {what} of {self.source} cannot be reproduced: solving it again on its own heads {difference}."
        )
        then = "the one that solved it" if self._saved_by == installed else f"Pastas {self._saved_by}, which saved it"
        refusal = NotReproduced(
            f"{symptom} Its twins would not test your fit. Either the installed Pastas {installed} gives other results "
            f"than {then}, or the model was changed after solving: if that is meant, solve and save it again. Or it "
            "was solved with keywords that Pastas does not keep (weights=, Lmfit's scale_covar=; on 1.x also loss=): "
            "pass them again in this call, as solve={...}. With ArNoiseModel(norm=False) on 1.x, pass the model and "
            "not its file."
        )
        refusal.symptom, refusal.optimum = symptom, self.optimum.to_dict()
        refusal.clean = (self.observed - copy.residuals(self.optimum.to_numpy())).dropna().to_numpy()
        return refusal
