"""The `calib` fixture: where a replicate hands in its fits."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ...fits.bands import reduce_band
from ...fits.derived import derive
from ...fits.from_lmfit import Unpropagated
from ...fits.pastas_api import is_model
from ...fits.readers import interval, read_fit, read_truth
from ...stats.chains import autocorrelation_time
from ...stats.scale import unit_of
from ...values import NOISE_PARAMETERS, CalibError, Fit
from ..column import Column
from ..settings import Settings
from .batch import Extra
from .record import Note, Record
from .replicate import Replicate
from .views import at_levels, of_pairs

_BOOTSTRAP_BINS = 30
_MOST_JOINT = 25
_MOST_CHAINS_FIRST = 8


class Calib:
    """The `calib` fixture, which records the fits of the replicate that is running."""

    def __init__(self, replicate: Replicate, settings: Settings) -> None:
        self._replicate = replicate
        self._settings = settings
        self._columns: dict[tuple[str, str, bool], Column] = {}
        self.level = settings.target
        """The nominal level of the intervals."""

    @property
    def index(self) -> int:
        """This replicate's number, from 0. A body that reads it may be a sweep, and so never passes early."""
        self._replicate.note.read_index = True
        return self._replicate.index

    @property
    def rng(self) -> np.random.Generator:
        """This replicate's generator."""
        return self._replicate.estimator_rng()

    def record(
        self,
        fit: Any,
        truth: Any,
        label: str | None = None,
        extra: Mapping[str, float | str] | None = None,
        *,
        burn: int | None = None,
    ) -> None:
        """Record a fit's intervals beside the true values.

        `fit` is a solved Pastas model, a result of `fit_polynomial`, SciPy, lmfit, statsmodels or iminuit, or
        {name: Estimate or ufloat}. A `label` tells estimators of the same data apart; `extra` has figures or words
        to show.
        `burn` is the steps to drop from the chain of an emcee sampler, or of a model that was solved with one.

        Results without names, such as SciPy's, take the order of `truth`; a robust `loss` has no covariance and is
        refused. An lmfit parameter with an `expr` is read if it has a truth. A mixed model's variances are in the
        data's units. A Pastas solver of your own must set `self.result`, with `success` in it.
        """
        replicate, level = self._replicate, self.level
        replicate.index  # noqa: B018  It raises outside a replicate.
        truths = read_truth(truth)
        read = read_fit(fit, truths, level, _burn_of(truth, burn))
        is_partial = getattr(truth, "is_partial", False)
        prefix = "" if label is None else f"{label}/"
        columns = replicate.layout.columns
        first, matched, failure = len(columns), 0, None if read.converged else "no convergence"
        for name, estimate in read.estimates.items():
            value, stderr, low, high = interval(name, estimate, level)
            column = self._column(prefix, name, estimate.nuisance or (is_partial and name not in truths))
            if name in truths:
                true_value = _true_value(name, truths[name])
                matched += 1
            elif self._settings.needs_truth(column):
                raise _mismatch(f"{column.name} was fitted, but has no true value", read, truths)
            else:
                true_value = math.nan
            if not math.isfinite(value / 4 + stderr / 4 + low / 4 + high / 4) and self._settings.judges(column):
                part = (
                    "an end" if estimate.stderr is None and math.isfinite(value) else "the estimate or standard error"
                )
                failure = failure or f"{part} of {column.name} is not finite"
            if estimate.draws is not None and name in truths:
                replicate.layout.extras.append(Extra(column.name, "rank"))
                replicate.extras.append(_rank(true_value, estimate.draws))
            columns.append(column)
            # The runner scores whole batches.
            replicate.records.append(
                Record(value, true_value, stderr, low, high, math.nan, not read.converged, estimate.at_bound)
            )
        if self._settings.levels or self._settings.joint:
            unusable = self._record_views(columns[first:], read, truths)
            failure = failure or unusable
        replicate.fits.append(slice(first, len(columns)))
        if matched < len(truths) and not is_partial:
            self._note_unfitted(prefix, read, truths)
        if extra is not None:
            self._record_extra(prefix, extra)
        if failure:
            replicate.fail(failure)
        elif replicate.is_detailed:
            _describe(replicate.note, prefix, read)

    def record_derived(
        self,
        fit: Any,
        quantities: Any,
        truth: Any,
        label: str | None = None,
        *,
        burn: int | None = None,
        period: Any = None,
    ) -> None:
        """Record functions of the parameters, each called with a pandas Series of all of them.

        For a Pastas model they may be a list of "GHG", "GLG", "t95", "recharge" and "drawdown", over `period`.
        `truth` holds the true parameters, or the quantities' own true values.
        """
        given = truth if isinstance(truth, dict) else read_truth(truth)
        if is_model(fit):
            from ...wells.derived import derive_from_model

            self.record(
                *derive_from_model(fit, quantities, given, self.level, _burn_of(truth, burn), period), label=label
            )
        elif period is not None:
            raise CalibError(f"period={period!r} is for the ready-made quantities of a Pastas model. Leave it out.")
        else:
            self.record(*derive(fit, quantities, given, self.level, burn), label=label)

    def record_band(self, name: str, band: Any, truth: Any, stretches: Mapping[str, Any] | None = None) -> None:
        """Record a pointwise band: two columns, or a (low, high) pair.

        The whole is judged, and each quarter and season of it, or else each of `stretches`: {name: booleans}.

        Series go by their index, and anything else by position. NaN, None, NA and masked values are missing points. In
        a pattern, the band's name matches all its stretches.
        """
        replicate = self._replicate
        replicate.index  # noqa: B018
        name = str(name)
        reduced = reduce_band(name, band, truth, self.level, stretches)
        for key, part in reduced.stretches.items():
            column = Column(f"{name}:{key}" if key else name, name, f"{name}:", True, False)
            replicate.layout.columns.append(column)
            middle = (part.low + part.high) / 2
            replicate.records.append(
                Record(middle, part.truth, part.distance, part.low, part.high, part.covered, part.lacking, 0)
            )
            if part.lacking == 1 and (not key or self._settings.judges(column)):
                replicate.fail(f"the band {column.name} has no finite point")
        replicate.layout.bands.append(name)
        replicate.profiles += reduced.profile
        if replicate.is_detailed:
            replicate.note.band_ends[name] = reduced.ends

    def _record_views(self, columns: list[Column], read: Fit, truths: Mapping[str, Any]) -> str | None:
        """Record the other levels and the pairs, and return why the fit has failed if they show it."""
        settings, failure = self._settings, None
        judged = {name: one for name, one in zip(read, columns, strict=True) if settings.judges(one) and name in truths}
        if settings.joint and len(judged) > _MOST_JOINT:
            raise CalibError(
                f"joint=True has {len(judged)} parameters; the limit is {_MOST_JOINT}. Choose with params=."
            )
        views = [*at_levels(read, judged, truths, settings.levels)] if settings.levels else []
        for column, record in views + ([*of_pairs(read, judged, truths)] if settings.joint else []):
            self._replicate.layout.columns.append(column)
            self._replicate.records.append(record)
            if not math.isfinite(record.high / 2 - record.low / 2):
                failure = failure or f"the covariance gives {column.name} no interval"
        return failure

    def _column(self, prefix: str, name: str, nuisance: bool) -> Column:
        key = prefix, name, nuisance
        if key not in self._columns:
            self._columns[key] = Column.parameter(str(name), prefix, nuisance=bool(nuisance))
        return self._columns[key]

    def _note_unfitted(self, prefix: str, read: Fit, truths: Mapping[str, Any]) -> None:
        for name in truths:
            if name not in read.estimates:
                column = self._column(prefix, name, name in NOISE_PARAMETERS)
                if self._settings.needs_truth(column):
                    raise _mismatch(f"{column.name} has a true value, but was not fitted or is fixed", read, truths)
                self._replicate.layout.unfitted.append(column)

    def _record_extra(self, prefix: str, extra: Mapping[str, float | str]) -> None:
        try:
            for name, value in extra.items():
                is_word = value is None or isinstance(value, str)
                self._replicate.extras.append(1.0 if is_word else float(value))
                full_name = f"{prefix}{name}"
                self._replicate.layout.extras.append(
                    Extra(full_name, "word", f"{value}") if is_word else Extra(full_name)
                )
        except AttributeError, TypeError, ValueError:
            raise CalibError(
                f"extra={extra!r:.80} cannot be used: it must map names to single numbers or words."
            ) from None


def _burn_of(truth: Any, given: int | None) -> int | None:
    """Choose the steps to drop from a chain. A twin's truth knows those of its original."""
    return getattr(truth, "burn", None) if given is None else given


def _rank(truth: float, draws: Any) -> float:
    draws = np.asarray(draws, dtype=float)
    return float((np.count_nonzero(draws < truth) + 0.5 * (np.count_nonzero(draws == truth) + 1)) / (draws.size + 1))


def _true_value(name: str, value: Any) -> float:
    try:
        if math.isfinite(value):
            return float(value)
    except TypeError:
        pass
    raise CalibError(f"The true value of {name} is {value!r}. It must be one finite number.")


def _mismatch(problem: str, read: Fit, truths: Mapping[str, Any]) -> CalibError:
    return CalibError(
        f"{problem}. The fit has {', '.join(map(str, read)) or 'nothing'}; the truth has "
        f"{', '.join(map(str, truths)) or 'nothing'}. Make the names agree, or leave it out with ignore=."
    )


def _describe(note: Note, prefix: str, read: Fit) -> None:
    # By name, since fits without a label share their prefix.
    names = [f"{prefix}{name}" for name in read]
    if read.source:
        note.source.update(dict.fromkeys(names, read.source))
    if read.residuals is not None and not read.has_noise_model and np.size(read.residuals) > 10:
        scaled = np.ravel(read.residuals) / unit_of(read.residuals)
        centred = scaled - scaled.mean()
        if (power := centred @ centred) > 0:
            correlation = float(centred[1:] @ centred[:-1] / power)
            note.autocorrelation.update(dict.fromkeys(names, correlation))
    for position, (name, estimate) in enumerate(read.items()):
        if isinstance(estimate, Unpropagated):
            note.source[f"{prefix}{name}"] = "lmfit-expr"
        if estimate.draws is not None and np.isfinite(estimate.draws).all():
            chain = np.asarray(estimate.draws, dtype=float).reshape(len(estimate.draws), -1)
            chain = chain.T if len(chain) <= _MOST_CHAINS_FIRST < chain.shape[1] else chain
            memory = 1.0 if (np.diff(chain, axis=0) >= 0).all() else autocorrelation_time(chain)  # Sorting hides it.
            note.chains[f"{prefix}{name}"] = len(chain), chain.shape[1], memory
            low, high = np.quantile(estimate.draws, [0.001, 0.999])
            if high - low > 1e-9 * abs(high):
                density, edges = np.histogram(estimate.draws, _BOOTSTRAP_BINS, (low, high), density=True)
                note.draws[f"{prefix}{name}"] = {
                    "edges": edges.tolist(),
                    "density": density.tolist(),
                    "estimate": float(estimate.value),
                    "curves": {kind: float(errors[position]) for kind, errors in (read.least_squares or {}).items()},
                }
