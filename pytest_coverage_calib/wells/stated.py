"""What a solved model itself says of its parameters."""

from ..fits import pastas_api
from ..values import CalibError, Stated


def require_solved(model: pastas_api.Model, source: str) -> None:
    table = pastas_api.parameter_table(model)
    if table.empty or table["optimal"].isna().any():
        raise CalibError(f"{source} is not solved, so it has no optimum to take as the truth. Solve it first.")


def stated_by(model: pastas_api.Model) -> dict[str, Stated]:
    table = pastas_api.parameter_table(model)
    noise = pastas_api.noise_names(model)
    table["on_bound"] = pastas_api.on_bound(table)
    table["is_upper"] = (table["pmax"] - table["optimal"]).abs().fillna(float("inf")) < (
        (table["optimal"] - table["pmin"]).abs().fillna(float("inf"))
    )
    return {
        row.Index: Stated(
            float(row.optimal),
            float(row.stderr),
            ("upper" if row.is_upper else "lower") if row.on_bound else None,
            row.Index in noise,
        )
        for row in table[table["vary"] == 1].itertuples()
    }
