"""A check as pandas tables."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ..judging.table import Table
from ..recording.record import Record
from ..result import CheckResult

if TYPE_CHECKING:
    import pandas as pd

_FIGURES = (
    "verdict",
    "truth",
    "coverage",
    "bias",
    "bias_unclipped",
    "se_over_sd",
    "widen",
    "half_width",
    "relative_half_width",
)
KINDS = ("parameter", "band")


def summary_frame(result: CheckResult) -> pd.DataFrame:
    import pandas as pd

    rows = []
    for one in result.parameters:
        row: dict[str, Any] = {"parameter": one.name, "runs": result.runs, "quick": result.quick} | {
            name: getattr(one, name) for name in _FIGURES
        }
        row |= dict(zip(("coverage_low", "coverage_high"), one.coverage_interval, strict=False))
        for name, found in one.measures.items():
            # `bias` is in standard deviations, as in every report, and `coverage` counts failed fits as misses.
            name = {"bias": "mean_error", "coverage": "fitted_coverage"}.get(name, name)
            row |= {name: found["value"], f"{name}_mc_error": found["mc_error"]}
        rows.append(row | one.counts)
    return pd.DataFrame(rows, columns=None if rows else ["parameter", *_FIGURES]).set_index("parameter")


def replicates_frame(table: Table) -> pd.DataFrame:
    import pandas as pd

    columns = table.layout.columns
    if not columns:
        return pd.DataFrame(columns=["replicate", "parameter", *Record._fields])
    position = np.tile(np.arange(len(columns)), table.size)
    frame: dict[str, Any] = {
        "replicate": np.repeat(np.arange(table.size), len(columns)),
        "parameter": pd.Categorical.from_codes(position, [column.name for column in columns]),
        **{name: values.ravel() for name, values in table.records._asdict().items()},
        "nuisance": np.array([column.nuisance for column in columns])[position],
        "kind": pd.Categorical.from_codes(
            np.array([int(column.kind == "band") for column in columns])[position], KINDS
        ),
        "group": pd.Categorical([column.group for column in columns])[position],
    }
    extras: dict[str, Any] = {}
    for (name, kind, word), values in zip(table.layout.extras, table.extras.T, strict=True):
        if kind != "rank":
            extras[name] = np.where(values == 1, word, extras.get(name, np.array(None))) if kind == "word" else values
    taken = {*frame, "label", "df"}
    frame |= {f"extra_{name}" if name in taken else name: np.repeat(v, len(columns)) for name, v in extras.items()}
    left_out = table.absent.ravel() | np.array([column.is_view for column in columns])[position]
    if not left_out.any():
        return pd.DataFrame(frame)
    rows = pd.DataFrame(frame)[~left_out].reset_index(drop=True)
    return rows.assign(parameter=rows["parameter"].cat.remove_unused_categories())
