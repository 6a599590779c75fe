"""A model at other times, under other stresses, or fitted with another structure."""

import os
from copy import deepcopy
from functools import lru_cache
from itertools import product
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..text import listed
from ..values import CalibError
from .alterations import head_times, other_stresses, require_within_stresses, span
from .digest import digest_of
from .original import Original
from .preparation import refuse_emcee
from .sources import model_at


class Variant(Original):
    """The original with another template. At other `times` its window is theirs, and every head is read."""

    def __init__(self, base: Original, template: pastas_api.Model, times: pd.DatetimeIndex | None) -> None:
        vars(self).update(vars(base))
        self._template, self._earlier_ends = template, {}
        self._window = base._window if times is None else (times[0], times[-1])
        self.noise_model = pastas_api.noise_model_of(template)
        freq_obs = base.solved.settings["freq_obs"] if times is None else None
        pastas_api.move_window(template, *self._window, freq_obs)
        self.settings = base.settings | pastas_api.solve_settings(template)


class TrueModel(Variant):
    """The variant that the heads come from."""

    def __init__(self, base: Original, times: pd.DatetimeIndex | None, stresses: dict[int, pd.Series]) -> None:
        super().__init__(base, deepcopy(base._template), times)
        for position, series in stresses.items():
            pastas_api.replace_series(pastas_api.stresses_of(self._template)[position].series, series)
        at = base.clean.index.as_unit("ns") if times is None else times
        self.solved = self._template = pastas_api.copy_with_heads(self._template, _placeholder(base, at, self._window))
        self._simulation = self.solved.simulate(self.optimum.to_numpy(), *self._window)
        grid = self._simulation.index.as_unit("ns")
        between_steps = pd.Series(np.interp(at.asi8, grid.asi8, self._simulation.to_numpy()), at)
        # As Pastas compares them, where it reads them.
        model = self.with_heads(between_steps.rename(base.clean.name))
        read = model.observations() - model.residuals(self.optimum.to_numpy())
        self.clean = read.set_axis(read.index.as_unit("ns")).reindex(at).fillna(between_steps).rename(base.clean.name)
        if not np.isfinite(self.clean).all():
            raise CalibError(
                f"{base.source} gives no finite heads with these times= and stresses=. Check their values."
            )


def _placeholder(base: Original, times: pd.DatetimeIndex, window: tuple[pd.Timestamp, pd.Timestamp]) -> pd.Series:
    """Constant heads at these times: Pastas takes the time of day of its steps from the heads, if no stress has one."""
    index = times.union(pd.DatetimeIndex(window).as_unit("ns"))
    return pd.Series(base.clean.mean(), index, name=base.clean.name)


class Design(NamedTuple):
    source: Original
    fitted: Original
    alterations: list[str]


class _Request:
    """The alterations asked for, equal if their contents are, so that a design is prepared once in a process."""

    def __init__(self, original: Original, times: Any, stresses: Any, fit_as: Any) -> None:
        self.original, self.times = original, None if times is None else head_times(times)
        at = original.clean.index if self.times is None else self.times
        self.stresses = {} if stresses is None else other_stresses(original, stresses, at)
        self.fit_as = fit_as
        if isinstance(fit_as, str | os.PathLike):
            structure: object = model_at(fit_as).digest()
        elif fit_as is None or pastas_api.is_model(fit_as):
            structure = fit_as and pastas_api.contents(fit_as)
        else:
            raise CalibError(f"fit_as= is a {type(fit_as).__name__}. Pass a Pastas model, its path, or 'STORE::NAME'.")
        self._key = id(original), digest_of(self.times, self.stresses, structure)

    def __hash__(self) -> int:
        return hash(self._key)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Request) and self._key == other._key


def design_of(original: Original, times: Any, stresses: Any, fit_as: Any) -> Design:
    if times is None and stresses is None and fit_as is None:
        return Design(original, original, [])
    return _prepared(_Request(original, times, stresses, fit_as))


@lru_cache(maxsize=8)
def _prepared(request: _Request) -> Design:
    original, times, other = request.original, request.times, request.fit_as
    if isinstance(other, str | os.PathLike):
        other = model_at(other).read()
    said = [] if times is None else [f"{len(times)} heads from {span(times)}"]
    with pastas_api.quietly():
        if times is not None:
            require_within_stresses(original.solved, times, original)
        is_same = times is None and not request.stresses
        source = original if is_same else TrueModel(original, times, request.stresses)
        if request.stresses:
            names = [
                repr(pastas_api.stresses_of(original.solved)[position].series.name) for position in request.stresses
            ]
            said.append(f"the heads come from another {listed(list(dict.fromkeys(names)))} than the fit has")
        if other is not None:
            refuse_emcee(other, "fit_as=")
            require_within_stresses(other, source.clean.index, original)
            _require_same_names(original.solved, other)
        fitted = Variant(source, pastas_api.unsolved_copy(original._template if other is None else other), times)
        if other is not None:
            fitted.settings, fitted.free = pastas_api.solve_settings(fitted._template), pastas_api.free_names(other)
            shared = [name for name in fitted.free if name in original.physical]
            rest = [name for name in pastas_api.physical_names(other) if name not in shared]
            but = f", so {listed(rest, 12)} cannot be judged" if rest else ""
            said.append(f"they are fitted as {other.name!r}, which shares {listed(shared, 12) or 'no parameter'}{but}")
        if times is not None:
            _require_all_read(fitted, len(original.free))
    return Design(source, fitted, said)


def _require_same_names(model: pastas_api.Model, other: pastas_api.Model) -> None:
    """Refuse a stress model that was only renamed, which would go unjudged."""
    for own, theirs in product(pastas_api.stresses_of(model), pastas_api.stresses_of(other)):
        is_renamed = own.stress_model not in other.stressmodels and theirs.stress_model not in model.stressmodels
        if is_renamed and own.series.name == theirs.series.name:
            raise CalibError(
                f"The stress {own.series.name!r} is in {own.stress_model!r} of the model, but in "
                f"{theirs.stress_model!r} of fit_as, so none of its parameters would be judged. Name it "
                f"{own.stress_model!r} in both."
            )


def _require_all_read(fitted: Original, parameters: int) -> None:
    model = fitted.with_heads(fitted.clean)
    if (read := len(model.observations())) < 0.9 * len(fitted.clean) - 1:
        raise CalibError(
            f"Pastas would read {read} of the {len(fitted.clean)} times=, since the model's step is "
            f"{model.settings['freq']}. Give at most one time in each step, or solve the model with a shorter freq=."
        )
    if read < parameters + 2:
        raise CalibError(
            f"times= has {read} dates, too few for {parameters} parameters. Give at least {parameters + 2}."
        )
