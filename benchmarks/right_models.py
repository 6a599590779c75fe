"""What do the tests of a well's own years cost a model that is right? It runs them on Gaussian twins of real wells.

python benchmarks/right_models.py FOLDER [TWINS]

FOLDER is as for real_wells.py. The wells without a river or a pump are used, with fortnightly heads.
"""

import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from commands import header, row
from real_wells import quietly
from well_models import fortnightly, read, solved

from pytest_coverage_calib import fit_pastas, run_study
from pytest_coverage_calib.engine.settings import Settings
from pytest_coverage_calib.stats import profile
from pytest_coverage_calib.stats.intervals import half_width
from pytest_coverage_calib.studies.well_result import RealHeads, refuted
from pytest_coverage_calib.values import HeldOut
from pytest_coverage_calib.wells.corrected import widenings
from pytest_coverage_calib.wells.likelihood import Likelihood
from pytest_coverage_calib.wells.own_years import own_years
from pytest_coverage_calib.wells.preparation import original_of
from pytest_coverage_calib.wells.profiler import Profiler
from pytest_coverage_calib.wells.structure import with_structure

CRITICAL = half_width(0.95) ** 2
WITH_WIDTHS = 4
PASSED = HeldOut("pass", 0.95, 0, "", "", 0.0)


def width(profiler, name, critical):
    low, high = profiler.ends(name, critical)
    return high.solution.value - low.solution.value


def examine(model, found, calib, synthetic):
    """Bartlett's factor is left out. It is at least 1, so users' intervals cover at least as often as these."""
    data = synthetic.like(model, "gaussian")
    calib.record(fit := fit_pastas(data), data.truth)
    original = original_of(fit, None)
    likelihood = Likelihood(original, {})
    real = RealHeads(original.stated, years=own_years(likelihood, original.stated))
    profiler = Profiler(likelihood, names := likelihood.names, likelihood.stored)
    truth = likelihood.point([data.truth[name] for name in names], np.exp(profiler.best.x[-1]))
    targets = {one: (profile.value_of(likelihood, one, truth), error) for one, (_, error) in profiler.truths.items()}
    wider = widenings(profiler, names)
    critical = CRITICAL * np.array([wider.get(name, 1) for name in names]) ** 2
    figures = {
        "refuted": bool(refuted(Settings.parse({"tol": 0.05}), real)),
        "lacking": with_structure(PASSED, original).lacks,
        "covered": np.mean(profile.ratios(likelihood, profiler.best.x, targets) <= critical),
    }
    if calib.index < WITH_WIDTHS:
        pairs = zip(names, critical, strict=True)
        figures["widths"] = [width(profiler, name, own) / width(profiler, name, CRITICAL) for name, own in pairs]
    found[calib.index] = figures


def twins_of(twins, path):
    table, found = read(path), {}
    if {"river", "well"} & set(table):
        return None
    body = partial(examine, solved(table, fortnightly(table["head"].dropna())), found)
    run_study(body, runs=twins, tolerate=Exception, progress=False)
    return pd.DataFrame(found.values()).assign(well=path.stem)


if __name__ == "__main__":
    with ProcessPoolExecutor(initializer=quietly) as pool:
        paths = sorted(Path(sys.argv[1]).glob("*.csv"))
        table = pd.concat(pool.map(partial(twins_of, int((sys.argv[2:] or [50])[0])), paths))
    header(
        "Well",
        "Twins",
        "Refuted",
        "Seasons or a trend",
        "Explains too little",
        "Covered",
        "Median width over the plain",
    )
    for well, own in [*table.groupby("well"), ("all", table)]:
        lacks = (own.lacking.str.contains(word).sum() for word in ("residuals", "little"))
        widths = np.nanmedian(np.concatenate([[np.nan], *own.widths.dropna()]))
        row(well, len(own), own.refuted.sum(), *lacks, f"{own.covered.mean():.1%}", f"{widths:.2f}")
