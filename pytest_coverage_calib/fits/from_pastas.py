"""Read a solved Pastas model."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from ..values import CalibError, Estimate, Fit
from .arrays import number, series_or_none
from .bounds import is_on_bound
from .pastas_api import Model, noise_names


def read_pastas(model: Model) -> Fit:
    solver, table = model.solver, model.parameters
    result, pcov = getattr(solver, "result", None), getattr(solver, "pcov", None)
    if result is None:
        raise _without_result(model)
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.to_numpy().tolist()]
    if all(math.isnan(row["optimal"]) for row in rows) or (
        pcov is not None and len(pcov) != sum(bool(row["vary"]) for row in rows)
    ):
        raise CalibError(f"The model {model.name!r} was changed after it was solved. Call solve() again.")
    noise = noise_names(model)
    estimates = {}
    for name, row in zip(table.index.tolist(), rows, strict=True):
        if row["vary"]:
            value, stderr = float(row["optimal"]), number(row.get("stderr"))
            on_bound = is_on_bound(value, stderr, number(row["pmin"]), number(row["pmax"]))
            estimates[name] = Estimate(value, stderr, nuisance=name in noise, at_bound=on_bound)
    return Fit(
        estimates,
        None if pcov is None else np.asarray(pcov, dtype=float),
        bool(_field(result, "success", True)),
        # The first is lmfit's name, and the second SciPy's.
        residuals=series_or_none(_field(result, "residual", _field(result, "fun", None))),
        has_noise_model=len(noise) > 0,
        source="pastas",
    )


def _field(result: Any, name: str, default: Any) -> Any:
    return result.get(name, default) if isinstance(result, Mapping) else getattr(result, name, default)


def _without_result(model: Model) -> CalibError:
    solver = model.solver
    # Pastas' own solvers always keep a result, and it cannot copy or load those of others.
    is_foreign = solver is not None and type(solver).solve.__module__.partition(".")[0] != "pastas"
    if is_foreign and model.parameters["optimal"].notna().any():
        return CalibError(
            f"The solver {type(solver).__name__} of the model {model.name!r} sets no `result`, so whether it "
            "converged is unknown. Set self.result = {'success': ...} in its solve(), or record "
            "{name: Estimate(value, stderr=...)}."
        )
    return CalibError(
        f"The model {model.name!r} has not been solved here; it is new, copied or loaded. Call solve() first."
    )
