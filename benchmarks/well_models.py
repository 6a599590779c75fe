"""Builds a plain Pastas model for a real well, from a table with `head`, `prec`, `evap`, and `river` or `well`."""

import pandas as pd
import pastas as ps

from pytest_coverage_calib.fits.pastas_api import attach

FORTNIGHT = pd.Timedelta(days=13)


def read(path):
    return pd.read_csv(path, index_col=0, parse_dates=True).astype(float)


def fortnightly(heads):
    """Keep one head in 13 days or more."""
    kept = [heads.index[0]]
    for time in heads.index:
        if time - kept[-1] >= FORTNIGHT:
            kept.append(time)
    return heads[kept]


def is_daily(heads):
    return heads.index.to_series().diff().median() <= pd.Timedelta(days=1)


def solved(table, heads, name="well"):
    """Solve without a noise model, and from there with one."""
    model = ps.Model(heads, name=name)
    attach(model, "RechargeModel", table["prec"].dropna(), table["evap"].dropna(), ps.Gamma(), name="rch")
    if "river" in table:
        attach(model, "StressModel", table["river"].dropna(), ps.Exponential(), name="river", settings="waterlevel")
    if "well" in table:
        attach(model, "StressModel", table["well"].dropna(), ps.Hantush(), name="pump", settings="well", up=False)
    model.solve(report=False)
    start = model.parameters["optimal"].copy()
    attach(model, "ArNoiseModel")
    for parameter, value in start.items():
        model.set_parameter(parameter, initial=float(value))
    model.solve(report=False)
    return model
