"""One spelling for Pastas 1.13 to 2.x. Pastas is imported only when it is needed."""

import logging
import re
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache, partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

from .bounds import is_on_bound

type Model = Any
type NoiseModel = Literal["ar", "arma"] | None

_NOISE_CLASSES = {"ar": "ArNoiseModel", "arma": "ArmaNoiseModel"}
_DAYS_IN = {"s": 1 / 86400, "min": 1 / 1440, "h": 1 / 24, "hr": 1 / 24, "hour": 1 / 24, "d": 1, "day": 1, "week": 7}
_DAYS_IN |= {"month": 365.25 / 12, "year": 365.25}


class AssumedNoise(NamedTuple):
    """What a noise model ended on. `free` says that nothing was fixed or stopped by a bound."""

    alpha: float
    beta: float | None
    free: bool


class Stress(NamedTuple):
    """One of Pastas' time series, with the name of its stress model and, in a RechargeModel, its role."""

    series: Any
    stress_model: str
    role: str | None


def is_model(value: object) -> bool:
    pastas = sys.modules.get("pastas")
    return pastas is not None and isinstance(value, pastas.Model)


def is_a(component: object, kind: str) -> bool:
    """Whether it is of this class of Pastas, or of a user's subclass."""
    return any(base.__name__ == kind for base in type(component).__mro__)


@cache
def version() -> str:
    import pastas

    return str(pastas.__version__)


def saved_by(model: Model) -> str:
    return str(model.file_info.get("pastas_version", version()))


def is_pastas_1() -> bool:
    return version().startswith("1.")


def attach(model: Model, kind: str, *args: Any, **keywords: Any) -> None:
    """Add a component, such as "StressModel", "ArNoiseModel" or "Lmfit", to a model."""
    import pastas

    is_solver = kind in ("LeastSquares", "Lmfit")
    component = getattr(
        pastas.solver if is_solver else pastas, "LmfitSolve" if kind == "Lmfit" and is_pastas_1() else kind
    )
    if not is_pastas_1():
        component(model, *args, **keywords)
    elif is_solver:
        model.add_solver(component(*args, **keywords))
    elif kind.endswith("NoiseModel"):
        model.add_noisemodel(component(*args, **keywords))
    elif kind.endswith("Transform"):
        model.add_transform(component(*args, **keywords))
    else:
        model.add_stressmodel(component(*args, **keywords))


@contextmanager
def without_deprecations() -> Iterator[None]:
    """Hide the pandas 3 deprecations that Pastas trips: with -W error every run would fail."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="pastas")
        yield


def with_place(error: Exception) -> str:
    """Show an exception with the last line of Pastas that ran, for those who have just changed it."""
    import pastas

    home = Path(pastas.__file__).parent
    own = [frame for frame in traceback.extract_tb(error.__traceback__) if Path(frame.filename).is_relative_to(home)]
    return repr(error) + "".join(f" at {Path(frame.filename).name}:{frame.lineno}" for frame in own[-1:])


def contents(model: Model) -> list[Any]:
    """All that tells one solved model from another. `to_dict` leaves out a user's subclass."""
    parts = [model.noisemodel, model.solver, model.transform, *model.stressmodels.values()]
    return [model.to_dict(file_info=False), [type(part) for part in parts]]


def parameter_table(model: Model) -> Any:
    """The model's parameters as numbers, with NaN in the columns that a version or a solver leaves out."""
    return model.parameters.reindex(columns=["initial", "pmin", "pmax", "vary", "optimal", "stderr"]).astype(float)


def free_names(model: Model) -> list[str]:
    return [name for name, vary in model.parameters["vary"].items() if vary]


def noise_names(model: Model) -> list[str]:
    return [] if model.noisemodel is None else list(model.noisemodel.parameters.index)


def physical_names(model: Model) -> list[str]:
    """The free parameters that are not the noise model's."""
    noise = noise_names(model)
    of_likelihood = model.solver.parameters.index if is_sampled(model) else ()
    return [name for name in free_names(model) if name not in noise and name not in of_likelihood]


def is_sampled(model: Model) -> bool:
    return hasattr(model.solver, "sampler")


def sampled_names(model: Model) -> list[str]:
    """The sampled parameters, in the order of the chain. Pastas 1 keeps the likelihood's parameters apart."""
    apart = model.solver.parameters["vary"] if is_pastas_1() else {}
    return free_names(model) + [name for name, vary in apart.items() if vary]


def chain_length(model: Model) -> dict[str, int]:
    """The keyword that gives `solve` the same number of steps. Pastas 2 remembers it."""
    return {"steps": model.solver.sampler.iteration} if is_pastas_1() else {}


def on_bound(table: Any) -> Any:
    """Whether each row of a `parameter_table` ended on a bound."""
    import pandas as pd

    rows = table[["optimal", "stderr", "pmin", "pmax"]].to_numpy().tolist()
    return pd.Series([is_on_bound(*row) for row in rows], table.index, dtype=bool)


def misfit(model: Model) -> tuple[Any, bool]:
    """The weighted misfit of each head as the solver saw it, or None, and whether its `loss` discounted large ones."""
    import numpy as np

    result = getattr(model.solver, "result", None)
    fields: Any = result if isinstance(result, dict) else getattr(result, "__dict__", {})
    # The first is lmfit's name, and the second SciPy's.
    if not np.ndim(terms := fields.get("residual", fields.get("fun", 0))):
        return None, False
    # Only Pastas 2 keeps `loss`, but every version shows it in the cost.
    terms = np.asarray(terms, dtype=float)
    return terms, bool(2 * fields.get("cost", np.inf) < (1 - 1e-9) * (terms @ terms))


def unsolved_copy(model: Model) -> Model:
    """Copy without the result. `Model.copy` loses settings, and fails on users' components or 1.13's ChangeModel."""
    # A backend may be the user's file.
    left = (getattr(model.solver, name, None) for name in ("result", "sampler", "backend"))
    copy = deepcopy(model, dict.fromkeys(map(id, left)))
    if is_sampled(copy):
        copy.solver.progress_bar = False
    # After solve(initial=False) the table has other start values than the components, and a file keeps the table's.
    for name, start in model.parameters["initial"].items():
        copy.set_parameter(name, initial=float(start))
    return copy


@without_deprecations()
def set_heads(model: Model, heads: Any) -> None:
    model.set_oseries(heads)
    if is_pastas_1():  # It would give the old heads until the next solve.
        model.oseries_calib = None


@without_deprecations()
def copy_with_heads(model: Model, heads: Any) -> Model:
    set_heads(copy := deepcopy(model), heads)
    return copy


@without_deprecations()
def new_model(head: Any, rain: Any, evap: Any, *, name: str, gamma: bool, freq: str) -> Model:
    import pastas

    model = pastas.Model(head, freq=freq)
    response = pastas.Gamma() if gamma else pastas.Exponential()
    if evap is None:
        attach(model, "StressModel", rain, response, name=name, settings="prec")
    else:
        attach(model, "RechargeModel", rain, evap, response, name=name, recharge=pastas.rch.Linear())
    return model


def noise_model_of(model: Model) -> NoiseModel:
    if model.noisemodel is None:
        return None
    return "arma" if is_a(model.noisemodel, _NOISE_CLASSES["arma"]) else "ar"


def has_custom_noise_model(model: Model) -> bool:
    return model.noisemodel is not None and type(model.noisemodel).__name__ not in _NOISE_CLASSES.values()


def assumed_noise(model: Model, table: Any) -> AssumedNoise | None:
    """Read the noise model's rows of `parameter_table`. None if their meaning is not known."""
    kind = noise_model_of(model)
    if kind is None or not is_a(model.noisemodel, _NOISE_CLASSES[kind]):
        return None
    own = table.iloc[: 2 if kind == "arma" else 1]
    alpha, *beta = own["optimal"].tolist()
    return AssumedNoise(alpha, beta[0] if beta else None, bool(own["vary"].all() and not on_bound(own).any()))


def set_noise_model(model: Model, kind: NoiseModel) -> None:
    if kind == noise_model_of(model):
        return
    if model.noisemodel is not None:
        model.del_noisemodel()
    if kind is not None:
        attach(model, _NOISE_CLASSES[kind])


def with_response(model: Model) -> list[str]:
    """The stress models that have one response, which takes time."""
    return [
        name
        for name, one in model.stressmodels.items()
        if any(is_a(one, kind) for kind in ("StressModel", "RechargeModel", "WellModel", "StepModel"))
        and not (is_a(one, "TarsoModel") or is_a(one.rfunc, "One"))
    ]


def is_pastas_own(component: object) -> bool:
    return type(component).__module__.partition(".")[0] == "pastas"


def scales_with_gain(stress_model: Any) -> bool:
    """Whether its contribution is in proportion to its first parameter, as with any of Pastas' own responses."""
    kinds = ("StressModel", "RechargeModel", "WellModel", "StepModel")
    return type(stress_model).__name__ in kinds and is_pastas_own(stress_model) and is_pastas_own(stress_model.rfunc)


def has_only_own_parts(model: Model) -> bool:
    """Whether no code of the user's has a part in it."""
    stresses = list(model.stressmodels.values())
    inner = [getattr(one, name, None) for one in stresses for name in ("rfunc", "rfunc1", "rfunc2", "recharge")]
    parts = [model, model.noisemodel, model.solver, model.transform, *stresses, *inner]
    return all(part is None or is_pastas_own(part) for part in parts)


def well_fields(model: Model, name: str) -> list[str]:
    """The wells of a WellModel that has several, in the order of Pastas' `istress`."""
    stress = model.stressmodels[name]
    return list(stress.distances.index) if is_a(stress, "WellModel") and len(stress.distances) > 1 else []


def responses_of(model: Model, name: str) -> dict[str, list[float]]:
    """A label for each response of a stress model, with the distance that a well adds to its parameters."""
    stress = model.stressmodels[name]
    wells = dict(stress.distances) if is_a(stress, "WellModel") else {}
    return {f"{name}_{well}" if len(wells) > 1 else name: [float(far)] for well, far in wells.items()} or {name: []}


def step_response(response: Any, values: Any) -> tuple[Callable[[Any], Any], float, float]:
    """A response function's step response at any days, whatever its `cutoff`, and the first and last day it has."""
    import numpy as np

    if is_a(response, "Spline"):
        return partial(response.step, values), response.t[0], response.t[-1]
    first, last = 1e-6, 1e12
    if not is_a(response, "FourParam"):
        return partial(response.step, values), first, last
    # Its own `step` takes only even steps. The sum is over the log of time.
    days = np.geomspace(first, last, 8000)
    parts = days * response.impulse(days, values)
    return partial(np.interp, xp=days, fp=np.cumsum(parts) - parts / 2), first, last


def days_per_rain(model: Model, name: str) -> float | None:
    """The days in which a RechargeModel's rain falls, at the model's time step: 1 for m/d. None if it does not tell."""
    import pandas as pd

    rain = model.stressmodels[name].prec
    step, own = (
        pd.Series(series.index).diff().median() / pd.Timedelta(days=1)
        for series in (model.simulate(), rain.series_original)
    )
    is_amount = rain.settings["sample_up"] == "divide" if step < own else rain.settings["sample_down"] == "sum"
    unit = _DAYS_IN.get(re.split("/| per ", str(rain.metadata.get("unit")).lower())[-1].strip())
    if is_amount and (step != own or not unit):
        return float(step)
    # An hourly series may as well be in m/h as in m/d.
    return unit or (1 if own == 1 else None)


def pumping(model: Model) -> list[str]:
    """The stress models that stand for abstraction, which Pastas shows only by their settings and response."""

    def is_pumping(one: Any) -> bool:
        if is_a(one, "WellModel") or not is_a(one, "StressModel"):
            return is_a(one, "WellModel")
        series = one.stress[0] if isinstance(one.stress, list) else one.stress
        before, gaps = series.settings.get("fill_before"), series.settings.get("fill_nan")
        # Only the settings for wells fill the past with 0. The other pair is that of evaporation and water levels.
        is_well = before == 0 or (is_a(one.rfunc, "Hantush") and (before, gaps) != ("mean", "interpolate"))
        return is_well and bool(not one.rfunc.up or series.series_original.max() <= 0)

    return [name for name, one in model.stressmodels.items() if is_pumping(one)]


def solve_settings(model: Model) -> dict[str, Any]:
    """What every `solve` of this model must be told again, since versions differ in what they remember.

    All remember `freq`, and 2.x `freq_obs`. Passing those would trip a deprecation in pandas 3.
    """
    settings = model.settings
    keys = ("tmin", "tmax", "freq_obs", "fit_constant") if is_pastas_1() else ("tmin", "tmax", "fit_constant")
    return {key: settings.get(key) for key in keys} | {"warmup": settings["warmup"].days}


def move_window(model: Model, tmin: Any, tmax: Any, freq_obs: str | None) -> None:
    """Set the window and `freq_obs` of the next solve. No version has a public way to forget `freq_obs`."""
    model._settings.update(tmin=tmin, tmax=tmax, freq_obs=freq_obs)
    if is_pastas_1():  # Both keep the times of the last solve.
        model.oseries_calib = model.sim_index = None
    else:
        model.set_settings()


def set_window(model: Model, settings: dict[str, Any]) -> None:
    """Prepare a model to simulate as a solve with these keywords will. By default the window is that of its heads."""
    window = {key: settings.get(key) for key in ("tmin", "tmax", "freq", "warmup", "freq_obs")}
    if is_pastas_1():
        model.initialize(**window)
    else:
        model.set_settings(**window | {"tmin": model.get_tmin(window["tmin"]), "tmax": model.get_tmax(window["tmax"])})
        model._parameters = model.get_init_parameters()  # A transform's are missing until the first solve.


def stresses_of(model: Model) -> list[Stress]:
    return [
        Stress(
            series, name, next((role for role in ("prec", "evap", "temp") if getattr(part, role, 0) is series), None)
        )
        for name, part in model.stressmodels.items()
        for series in (part.stress if is_pastas_1() else part.stresses)
    ]


def replace_series(series: Any, values: Any) -> None:
    """Give a Pastas series other values, in place. Pastas' own setter cannot take weekly or monthly steps."""
    other = type(series)(values, name=series.name, settings=dict(series.settings), metadata=series.metadata)
    vars(series).update(vars(other))


def kept_weights(model: Model) -> Any:
    """The weights of the last solve on Pastas 1.x, or None. A file gives them back as plain lists."""
    import pandas as pd

    weights = model.settings.get("weights")
    if isinstance(weights, dict):
        return pd.Series(weights["data"], pd.to_datetime(weights["index"]).tz_localize(None), dtype=float)
    return weights


def can_solve_in_place(model: Model) -> bool:
    """Whether its solver gives standard errors without taking a step."""
    return is_a(model.solver, "LeastSquares")


def solve_at(model: Model, values: Any, settings: dict[str, Any]) -> None:
    """Solve from these values and, where the solver allows it, stay there: that gives their standard errors."""
    for name, value in values.items():
        model.set_parameter(name, initial=float(value))
    stay = {"max_nfev": 1} if can_solve_in_place(model) else {}
    model.solve(**settings | stay | {"report": False})


@contextmanager
def quietly() -> Iterator[None]:
    """Silence Pastas during our own use of it, whose messages are not about the fit under test."""
    logger = logging.getLogger("pastas")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
