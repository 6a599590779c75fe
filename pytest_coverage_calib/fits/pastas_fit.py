"""Solve the Pastas model that belongs to synthetic heads."""

from collections.abc import Mapping
from typing import Any, Literal, Protocol

from ..values import CalibError
from . import pastas_api
from .dates import unambiguous

NoiseChoice = Literal["auto", "ar", "arma"] | bool | None


class HasModel(Protocol):
    def model(self, noise_model: NoiseChoice = "auto") -> pastas_api.Model: ...

    @property
    def solve_settings(self) -> Mapping[str, Any]: ...


def choose_noise_model(choice: NoiseChoice, matching: pastas_api.NoiseModel) -> pastas_api.NoiseModel:
    if choice == "auto":
        return matching
    if choice == "ar" or choice == "arma":
        return choice
    if choice in (True, False, None):
        return (matching or "ar") if choice else None
    raise CalibError(f"noise_model={choice!r} is not known. Write True, False, 'ar' or 'arma', or leave it out.")


def fit_pastas(data: HasModel, noise_model: NoiseChoice = "auto", **solve: Any) -> pastas_api.Model:
    """Solve the model of `synthetic.heads`, `synthetic.from_model` or `synthetic.like`, and return it.

    By default the noise model is the given model's own or, for `synthetic.heads`, the one that matches the noise.
    Other keywords go to `Model.solve`.
    """
    if not hasattr(data, "solve_settings"):
        raise CalibError(
            f"fit_pastas was given a {type(data).__name__}. Pass the whole result of synthetic.heads() or "
            "synthetic.like(), not its .head."
        )
    for end in ("tmin", "tmax"):
        unambiguous(solve.get(end))
    model = data.model(noise_model)
    model.solve(**{"report": False, **data.solve_settings, **solve})
    return model
