"""One spelling for Pastas 1.13 to 2.x. This is the only module that imports Pastas, and only when called."""

import json
import logging
import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from copy import deepcopy
from functools import cache
from pathlib import Path
from typing import Any, Literal, TypeAlias

from ..values import CalibError

Model: TypeAlias = Any
NoiseModel: TypeAlias = Literal["ar", "arma"] | None

_NOISE_CLASSES = {"ar": "ArNoiseModel", "arma": "ArmaNoiseModel"}


def is_model(value: object) -> bool:
    pastas = sys.modules.get("pastas")
    return pastas is not None and isinstance(value, pastas.Model)


@cache
def _components_take_model() -> bool:
    import pastas

    return not pastas.__version__.startswith("1.")


def attach(model: Model, kind: str, *args: Any, **keywords: Any) -> None:
    """Add a component, such as "StressModel" or "ArNoiseModel", to a model."""
    import pastas

    component = getattr(pastas, kind)
    if _components_take_model():
        component(model, *args, **keywords)
    elif kind.endswith("NoiseModel"):
        model.add_noisemodel(component(*args, **keywords))
    elif kind.endswith("Transform"):
        model.add_transform(component(*args, **keywords))
    else:
        model.add_stressmodel(component(*args, **keywords))


@contextmanager
def _building() -> Iterator[None]:
    """Pastas trips deprecations in pandas 3 while it builds a model, which would fail every run with -W error."""
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", category=DeprecationWarning, module="pastas")
        yield


def unsolved_copy(model: Model) -> Model:
    """Not `Model.copy`, which loses some settings and cannot copy users' own components, or a ChangeModel on 1.13."""
    result = getattr(model.solver, "result", None)
    copy = deepcopy(model, {id(result): None})
    # After solve(initial=False) the table has other start values than the components, and a file keeps the table's.
    for name, start in model.parameters["initial"].items():
        copy.set_parameter(name, initial=float(start))
    return copy


@_building()
def copy_with_heads(model: Model, heads: Any) -> Model:
    copy = deepcopy(model)
    copy.set_oseries(heads)
    return copy


@_building()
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
    return "arma" if type(model.noisemodel).__name__ == _NOISE_CLASSES["arma"] else "ar"


def set_noise_model(model: Model, kind: NoiseModel) -> None:
    if kind == noise_model_of(model):
        return
    if model.noisemodel is not None:
        model.del_noisemodel()
    if kind is not None:
        attach(model, _NOISE_CLASSES[kind])


def solve_settings(model: Model) -> dict[str, Any]:
    """What every `solve` of this model must be told again, since versions differ in what they remember.

    All remember `freq`, and passing it would trip a deprecation in pandas 3 that the user's own solve does not.
    """
    settings = model.settings
    kept = {key: settings.get(key) for key in ("tmin", "tmax", "freq_obs", "fit_constant")}
    return kept | {"warmup": settings["warmup"].days}


def load(path: Path) -> Model:
    import pastas
    from packaging.version import Version

    try:
        content = json.loads(path.read_bytes())
    except OSError as error:
        raise CalibError(f"{path} cannot be read: {error.strerror}. Check the path.") from None
    except ValueError as error:
        raise CalibError(f"{path} is damaged or is not a .pas file ({error}). Save the model again.") from None
    heads = content.get("oseries") if isinstance(content, dict) else None
    if not isinstance(heads, dict):
        raise CalibError(
            f"{path} is not a Pastas model; it may be one of a pastastore's series files. "
            "Select only files written by Model.to_file(), or pass store.get_models(name)."
        )
    if "series" not in heads:
        raise CalibError(
            f"{path} holds a model without its series, as in a pastastore. "
            "Pass store.get_models(name), or save that with Model.to_file()."
        )
    try:
        written_by = Version(content["file_info"]["pastas_version"])
        if written_by <= Version(pastas.__version__):
            with quietly():
                return pastas.io.load(path)
    except Exception as error:
        raise CalibError(
            f"Pastas {pastas.__version__} cannot load {path} ({error!r}). Either the file is damaged and must be "
            "saved again, or the installed Pastas, Numba and NumPy do not work together."
        ) from None
    raise CalibError(
        f"{path} was saved by Pastas {written_by}, which is newer than the installed {pastas.__version__} "
        f"and would be misread. Install Pastas {written_by} or later."
    )


@contextmanager
def quietly() -> Iterator[None]:
    """For our own use of Pastas, whose messages are not about the fit under test."""
    logger = logging.getLogger("pastas")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    finally:
        logger.setLevel(level)
