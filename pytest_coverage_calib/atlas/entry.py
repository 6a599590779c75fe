"""One row of the atlas: a small model with its truth, and the two tests that it gets."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
import pastas as ps
import pytest

from ..engine.recording.calib import Calib
from ..engine.recording.synthetic import Synthetic
from ..fits import pastas_api
from ..fits.pastas_fit import fit_pastas
from ..fits.pastas_names import renamings
from ..fits.recovery import assert_recovers
from ..plugin.marker import coverage_check
from ..synthetic.model_heads import ModelHeads
from ..synthetic.noise import Noise, White
from ..text import listed
from ..values import STRAYED_SOLVE, CalibError
from .series import WEEKLY

_RECOVERED_WITHIN = 1e-3
_SOLVERS = ("LeastSquares", "Lmfit")
# Four years of heads are few, so right intervals fall a point or so short, and estimates have some bias.
_ALLOWED, _BIAS = (0.9, 0.99), 0.4

Band = Callable[[pastas_api.Model, ModelHeads, Callable[[pd.Series], pd.Series]], tuple[pd.DataFrame, pd.Series]]


class Part:
    """A component of a model: one of Pastas' classes or its name, and its arguments without the model."""

    def __init__(self, kind: str | type, *args: Any, **keywords: Any) -> None:
        self.kind, self.args, self.keywords = str(getattr(kind, "__name__", kind)), args, keywords

    def add_to(self, model: pastas_api.Model) -> None:
        if self.kind not in _SOLVERS and not (
            hasattr(ps, self.kind) and self.kind.endswith(("Model", "Trend", "Transform"))
        ):
            raise CalibError(
                f"Part({self.kind!r}) is none of Pastas' stress models, noise models, transforms or solvers. Name one, "
                "such as 'StressModel'; a response function is one of its arguments."
            )
        # Pastas changes the response functions and series that it is given.
        pastas_api.attach(model, self.kind, *deepcopy(self.args), **deepcopy(self.keywords))


@dataclass(frozen=True, eq=False)
class Entry:
    """A model's `parts`, and the `truth` of its parameters by their names in Pastas 2."""

    parts: Sequence[Part] | Part
    truth: Mapping[str, float]
    noise: Noise = field(default=White(0.01))
    times: pd.DatetimeIndex = field(default_factory=lambda: WEEKLY)
    level: float = 10.0
    """The true constant, if the model has one. Some start values and bounds follow from heads within 1 of it."""
    start: Mapping[str, float] = field(default_factory=dict)
    """Initial values, where Pastas' own do not lead to the truth."""
    fixed: Sequence[str] | str = ()
    """Globs of the parameters that are fixed at their truth."""
    model_keywords: Mapping[str, Any] = field(default_factory=dict)
    solve: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for `Model.solve`. The warm-up is 730 days; `None` leaves a keyword to Pastas."""
    band: Band | None = None
    """Judge this in place of the parameters. It gets the fit, the data, and a function that adds fresh noise."""
    check: Mapping[str, Any] = field(default_factory=dict)
    """Keywords for `coverage_check`. Its `expect` adds to the range that all entries are allowed."""
    needs_pastas_2: bool = False

    @cached_property
    def model(self) -> pastas_api.Model:
        heads = pd.Series(self.level + np.sin(np.arange(len(self.times))), self.times, name="head")
        with pastas_api.without_deprecations():
            model = ps.Model(heads, **self.model_keywords)
            for part in [self.parts] if isinstance(self.parts, Part) else self.parts:
                part.add_to(model)
        for keyword, values in {"start": self.start, "fixed": self._fixed_values()}.items():
            for name, value in _as_installed(model, values).items():
                if name not in (names := list(model.parameters.index)):
                    raise CalibError(
                        f"{keyword}= names {name}, but the model has {listed(names, 40)}. Make them agree."
                    )
                model.set_parameter(name, initial=value, vary=False if keyword == "fixed" else None)
        return model

    def _fixed_values(self) -> dict[str, float]:
        found: dict[str, float] = {}
        for pattern in [self.fixed] if isinstance(self.fixed, str) else self.fixed:
            if not (matched := {name: value for name, value in self.truth.items() if fnmatchcase(name, pattern)}):
                raise CalibError(
                    f"{pattern!r} in fixed= matches nothing. The truth has {listed(list(self.truth), 40)}."
                )
            found |= matched
        return found

    @pastas_api.without_deprecations()
    def record(self, calib: Calib, synthetic: Synthetic) -> None:
        """Run one replicate of its check."""
        data = self.heads(synthetic, self.noise)
        fit = fit_pastas(data)
        if self.band is None:
            calib.record(fit, data.truth)
        else:
            calib.record_band(
                "band", *self.band(fit, data, lambda clean: clean + synthetic.noise(self.noise, clean.index))
            )

    @pastas_api.without_deprecations()
    def assert_recovers(self, synthetic: Synthetic) -> None:
        """Assert that heads without noise give the truth back, and that a band then closes on its true curve."""
        data = self.heads(synthetic, None)
        fit = fit_pastas(data)
        assert_recovers(fit, data.truth, _RECOVERED_WITHIN)
        if self.band:
            band, curve = self.band(fit, data, lambda clean: clean)
            off = band.reindex(curve.index).sub(curve, axis=0).abs().to_numpy().max() / np.ptp(curve.to_numpy())
            assert off < _RECOVERED_WITHIN, f"Without noise, the band is off by {off:.2g} of its true curve's range."

    def heads(self, synthetic: Synthetic, noise: Noise) -> ModelHeads:
        truth = {"constant_d": self.level} if self.model.constant else {}
        solve = {name: value for name, value in {"warmup": 730, **self.solve}.items() if value is not None}
        return synthetic.from_model(self.model, truth | _as_installed(self.model, self.truth), noise, solve=solve)


def as_checks(table: Mapping[str, Entry], **keywords: Any) -> list[Any]:
    """Give the rows for `pytest.mark.parametrize`, each marked as a check against its baseline.

    The `keywords` go to `coverage_check`, unless an entry has its own.
    """
    return [
        pytest.param(
            entry, id=name, marks=[coverage_check(**_keywords_of(entry, {**keywords, **entry.check})), *_skips(entry)]
        )
        for name, entry in table.items()
    ]


def as_tests(table: Mapping[str, Entry]) -> list[Any]:
    """Give the rows for `pytest.mark.parametrize`, for a plain test."""
    return [pytest.param(entry, id=name, marks=_skips(entry)) for name, entry in table.items()]


def _skips(entry: Entry) -> list[pytest.MarkDecorator]:
    return (
        [pytest.mark.skip("Pastas 1 cannot simulate this")] if entry.needs_pastas_2 and pastas_api.is_pastas_1() else []
    )


def _keywords_of(entry: Entry, given: Mapping[str, Any]) -> dict[str, Any]:
    usual = {"baseline": True, "bias": _BIAS, "tolerate": STRAYED_SOLVE}
    if entry.band is None:
        # Estimates and widths are compared, and they settle the coverage. Comparing that too would leave so few runs
        # undecided whenever one interval's end crosses the truth.
        usual["tol"] = None
    return {**usual, **given, "expect": {"*": _ALLOWED, **given.get("expect", {})}}


def _as_installed(model: pastas_api.Model, values: Mapping[str, float]) -> dict[str, float]:
    found = dict(values)
    for in_1, in_2, factor in renamings(model) if pastas_api.is_pastas_1() else ():
        if in_2 in found:
            found[in_1] = found.pop(in_2) / factor
    return found
