"""A user's solved model, copied and checked once in each process so that twins can be cut from it."""

import hashlib
import os
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..values import CalibError
from .noise import AR1
from .residual_noise import Wild, estimate_noise
from .series import between

_LARGEST_MOVE = 0.25
_KEPT = 8


class Original:
    """Never changes the model that it is given."""

    def __init__(self, model: pastas_api.Model, source: str, solve: Mapping[str, Any]) -> None:
        stored = model.parameters
        if "optimal" not in stored or stored["optimal"].isna().any():
            raise CalibError(f"{source} is not solved, so it has no optimum to take as the truth. Solve it first.")
        self.source = source
        self.optimum: pd.Series = stored["optimal"].astype(float)
        self.settings = pastas_api.solve_settings(model) | dict(solve)
        self.noise_model = pastas_api.noise_model_of(model)
        self._template = pastas_api.unsolved_copy(model)
        observed = self._template.observations()
        self.observed: pd.Series = observed.set_axis(observed.index.as_unit("ns"))
        self.solved = self._solve()
        if len(self.solved.observations()) < len(observed) and self.settings["freq_obs"]:
            # The heads are thinned already, and thinning them again has cost the last one.
            self.settings["freq_obs"] = self.solved.settings["freq"]
            self.solved = self._solve()
        self.free: list[str] = self.optimum.index[self.solved.parameters["vary"].astype(bool)].tolist()
        self._refuse_if_moved()
        self.residuals: pd.Series = self.solved.residuals(self.optimum.to_numpy())
        self.clean: pd.Series = (self.observed - self.residuals).dropna().rename(observed.name)
        self.noise_names: list[str] = list(model.noisemodel.parameters.index) if self.noise_model else []
        self.start = ", ".join(f"{name}={value:.4g}" for name, value in stored["initial"][self.free].items())

    def with_heads(self, heads: pd.Series) -> pastas_api.Model:
        return pastas_api.copy_with_heads(self._template, heads)

    @cached_property
    def noise(self) -> AR1:
        return estimate_noise(self.solved, self.optimum, self.residuals)

    @cached_property
    def wild(self) -> Wild:
        return Wild.of(self.noise, self.residuals)

    def earlier_count(self, split: Any) -> int:
        """How many of the heads lie up to `split`."""
        count = len(between(self.clean, None, split))
        if not len(self.free) + 2 <= count < len(self.clean):
            raise CalibError(
                f"split={split!r} leaves {count} heads before it and {len(self.clean) - count} after. Choose a "
                f"date well inside {self.clean.index[0]:%Y-%m-%d} to {self.clean.index[-1]:%Y-%m-%d}."
            )
        return count

    def _solve(self) -> pastas_api.Model:
        model = self.with_heads(self.observed)
        model.solve(report=False, **self.settings)
        return model

    def _refuse_if_moved(self) -> None:
        found = self.solved.parameters.loc[self.free]
        unit = np.fmax(found["stderr"].astype(float), 1e-6 * self.optimum[self.free].abs())
        moved = ((found["optimal"] - self.optimum[self.free]).abs() / unit).fillna(0)
        if found["optimal"].isna().any() or moved.max() > _LARGEST_MOVE:
            name = moved.idxmax()
            raise CalibError(
                f"The stored optimum of {self.source} cannot be reproduced: solving it again on its own heads "
                f"moves {name} from {self.optimum[name]:.6g} to {found.at[name, 'optimal']:.6g}, which is "
                f"{moved[name]:.2g} standard errors. Most likely it was solved with something that Pastas does "
                "not keep (weights=; on 1.x also loss= and ArNoiseModel(norm=False)), or was changed after "
                "solving. Pass those as synthetic.like(model, solve={...}), or solve and save it again."
            )


_prepared: dict[bytes, Original] = {}


def original_of(model_or_path: Any, solve: Mapping[str, Any] | None) -> Original:
    """Prepared once while the model's contents stay the same."""
    if pastas_api.is_model(model_or_path):
        if hasattr(model_or_path.solver, "sampler"):
            raise CalibError(f"The model {model_or_path.name!r} uses Emcee, which has no twin. Use least squares.")
        identity = model_or_path.to_dict(file_info=False)
    elif isinstance(model_or_path, str | os.PathLike):
        path = Path(model_or_path)
        status = path.stat() if path.is_file() else None
        identity = [str(path.absolute()), status and (status.st_mtime_ns, status.st_size)]
    else:
        raise CalibError(f"A {type(model_or_path).__name__} is not a model. Pass a solved Pastas model or its path.")
    digest = hashlib.sha1(usedforsecurity=False)
    _feed(digest, [identity, solve])
    key = digest.digest()
    if key not in _prepared:
        if pastas_api.is_model(model_or_path):
            model, source = model_or_path, f"the model {model_or_path.name!r}"
        else:
            model, source = pastas_api.load(path), path.name
        try:
            with pastas_api.quietly():
                _prepared[key] = Original(model, source, solve or {})
        except CalibError:
            raise
        except Exception as error:
            raise CalibError(f"Pastas cannot copy and solve {source} ({error!r}). Mend the model first.") from error
        if len(_prepared) > _KEPT:
            del _prepared[next(iter(_prepared))]
    return _prepared[key]


def _feed(digest: Any, value: Any) -> None:
    if isinstance(value, pd.Series | pd.DataFrame):
        _feed(digest, [value.index.values, value.to_numpy()])
    elif isinstance(value, np.ndarray):
        digest.update(repr(value.tolist()).encode() if value.dtype == object else value.tobytes())
    elif isinstance(value, Mapping):
        _feed(digest, list(value.items()))
    elif isinstance(value, list | tuple):
        for part in value:
            _feed(digest, part)
    else:
        digest.update(repr(value).encode())
