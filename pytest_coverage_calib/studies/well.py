"""The fits of one stored model: of its twins, and of its real heads."""

import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import Any

from ..engine.recording.alarms import call_within
from ..engine.recording.calib import Calib
from ..engine.recording.runner import one_thread
from ..engine.recording.synthetic import Synthetic
from ..engine.settings import Settings
from ..fits import pastas_api
from ..synthetic.noise import Process
from ..values import CalibError
from ..wells.corrected import correct
from ..wells.derived import stated_quantities
from ..wells.digest import digest_of
from ..wells.held_out import examine
from ..wells.likelihood import Likelihood
from ..wells.original import Original
from ..wells.own_years import autocorrelation_left, own_years
from ..wells.period import CALIBRATION, Period
from ..wells.preparation import prepare, refuse_emcee
from ..wells.quantities import Lacking, Quantity, has_years, quantities_of
from ..wells.remembering import without_repeats
from ..wells.sources import StoredModel
from ..wells.stated import stated_by
from ..wells.stored import InMemory
from ..wells.twin import Twin
from .well_result import RealHeads, columns_of

_HUNG_AFTER, _LEAST_PATIENCE_SECONDS = 200, 20


@dataclass
class Well:
    """The body of a stored model's check. `timeout` is for the fit alone, since preparing a twin takes longer."""

    model: StoredModel
    quantities: dict[str, Any] = field(default_factory=dict)
    timeout: float | None = None
    correct: bool = False
    solve: Mapping[str, Any] | None = None
    elsewhere: frozenset[str] = frozenset()
    """The parameters of the network's other models."""
    noise: Any = "auto"
    period: Period = CALIBRATION
    _digest: str = ""
    _fastest: float = field(default=0.0, init=False)

    @property
    def digest(self) -> str:
        """Digest the model as it was when first asked for, also in the processes that get a copy later."""
        self._digest = self._digest or self.model.digest()
        return self._digest

    def inputs(self, software: str) -> str | None:
        """Digest all that its results depend on besides the settings. None if code of the user's own has a part."""
        own_code = [*self.quantities.values(), *filter(callable, (self.solve or {}).values())]
        own_code += [callable(self.noise) and not isinstance(self.noise, Process)]
        if any(own_code) or not self._is_all_in_its_digest():
            return None
        return digest_of(software, self.digest, self.timeout, [*self.quantities, self.period], self.solve, self.noise)

    def _is_all_in_its_digest(self) -> bool:
        return not isinstance(self.model, InMemory)

    @property
    def stages(self) -> list[str]:
        """The methods that look at its real heads, cheapest first."""
        return ["survey", "examine", "add_corrected"][: 3 if self.correct else 2]

    @cached_property
    def _original(self) -> Original:
        digest, model, began = self.digest, self.model.load(), time.monotonic()
        if self.model.path and self.model.digest() != digest:
            raise CalibError(f"The model {self.model.name!r} changed while it was being checked. Run it again.")
        original = prepare(model, self.model.name, self.solve)
        self._fastest = time.monotonic() - began
        return original

    @cached_property
    def _lacking(self) -> dict[str, str]:
        """Find why this model lacks some of the quantities. One may miss some models, as a pattern may."""
        lacking = {}
        for name, function in self.quantities.items():
            try:
                with pastas_api.quietly():
                    quantities_of(self._original.solved, {name: function}, self.period)
            except Lacking as error:
                lacking[name] = error.why
            if function and not self._has_all_for(function):
                lacking[name] = "That needs a parameter that it lacks."
        return lacking

    @property
    def _available(self) -> dict[str, Any]:
        return {name: one for name, one in self.quantities.items() if name not in self._lacking}

    @cached_property
    def _rows(self) -> dict[str, Quantity]:
        with pastas_api.quietly():
            return quantities_of(self._original.solved, self._available, self.period)

    def _has_all_for(self, quantity: Callable[[Any], float]) -> bool:
        try:
            quantity(self._original.optimum.copy())
        except Exception as error:  # Any other comes again, and is reported then.
            return not (isinstance(error, KeyError) and error.args and str(error.args[0]) in self.elsewhere)
        return True

    def __call__(self, calib: Calib, synthetic: Synthetic) -> None:
        data = synthetic.like(self._original, self.noise)
        patience, began = max(_HUNG_AFTER * self._fastest, _LEAST_PATIENCE_SECONDS), time.monotonic()
        limit = "" if self.timeout else f"over {_HUNG_AFTER} times as long as the quickest fit"
        fit = call_within(partial(_fit, data), self.timeout or patience, limit)
        self._fastest = min(self._fastest, time.monotonic() - began)
        calib.record(fit, data.truth)
        if self._available:
            period = self.period if has_years(self._available) else None
            calib.record_derived(fit, self._available, data.truth, period=period)

    def survey(self, settings: Settings, so_far: RealHeads | None) -> RealHeads:
        """Read what is known without a fit."""
        model = self.model.load()
        refuse_emcee(model, self.model.name)
        return RealHeads(stated_by(model))

    def examine(self, settings: Settings, so_far: RealHeads) -> RealHeads:
        """Add the quantities, the scatter of the years and the held-out heads, which take a few fits."""
        with one_thread():
            original = self._original
            stated = {name: one for name, one in original.stated.items() if name in original.free}
            own = self._rows
            try:
                stated |= stated_quantities(original, own)
            except CalibError:
                raise
            except Exception as error:
                raise CalibError(f"A function in quantities= raised {error!r} for {self.model.name}.") from error
            with pastas_api.quietly():
                years = own_years(Likelihood(original, own), stated) if original.residuals.any() else {}
            return RealHeads(
                stated,
                *examine(original, settings.target),
                lacking=self._lacking,
                about={name: one.about for name, one in own.items()},
                years=years,
                autocorrelation=autocorrelation_left(original),
            )

    def add_corrected(self, settings: Settings, so_far: RealHeads) -> RealHeads:
        names = self._to_correct(settings, so_far)
        with one_thread():
            found = correct(self._original, names, self._rows, settings.target, settings.seed) if names else None
        return so_far._replace(corrected=found)

    def _to_correct(self, settings: Settings, real: RealHeads) -> list[str]:
        return [column.name for column in columns_of(real) if settings.judges(column) and not column.nuisance]

    def portable(self) -> Well:
        """Give the same well in a form that another process can run."""
        return replace(self, model=self.model.portable())


def _fit(twin: Twin) -> pastas_api.Model:
    """Give the very fit of `fit_pastas`, sooner."""
    with without_repeats(model := twin.model()):
        model.solve(**{"report": False, **twin.solve_settings})
    return model


def wells_of(
    models: list[StoredModel], solve: Mapping[str, Mapping[str, Any]] | None, make: Callable[..., Well]
) -> list[Well]:
    """Make the wells of a network, each with its own `solve` keywords."""
    solve = solve or {}
    if unknown := [name for name in solve if name not in {model.name for model in models}]:
        raise CalibError(
            f"solve= names {unknown[0]!r}, which is no model. Write {{{models[0].name!r}: {{'weights': ...}}}}."
        )
    wells = [make(model, solve=solve.get(model.name)) for model in models]
    if any(wells[0].quantities.values()):  # Only a function of the user's own can ask for another model's parameter.
        names = frozenset(name for model in models for name in model.parameter_names())
        return [replace(well, elsewhere=names) for well in wells]
    return wells
