"""Do the intervals of a record's two halves agree? Both have one truth, so right 95% intervals do 95 times in 100.

python benchmarks/real_wells.py FOLDER [fortnightly] [daily] [extremes]

FOLDER has a CSV file for each well: dates, `head`, `prec`, `evap`, and perhaps `river` or `well`. Every other well in
the order of their names was used to develop the method, and the rest are reported apart.
"""

import logging
import re
import sys
import warnings
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pastas as ps
from commands import header, row
from well_models import fortnightly, is_daily, read, solved

from pytest_coverage_calib import CalibError, corrected_intervals

PARAMETERS = ["rch_A", "rch_n", "rch_a", "rch_f", "constant_d"]
ON_A_LOG_SCALE = np.array([True, True, True, False, False])


def quietly():
    logging.getLogger("pastas").setLevel(logging.CRITICAL)
    warnings.simplefilter("ignore")


def agree(halves, prefix):
    """Whether the estimates differ by at most the root of the summed squares of the two arms that face each other."""
    (first, below, above), (second, under, over) = (
        [
            np.where(ON_A_LOG_SCALE, np.log(np.maximum(half[name], 1e-300)), half[name])
            for name in ("estimate", f"{prefix}low", f"{prefix}high")
        ]
        for half in halves
    )
    arms = np.where(first < second, [above - first, second - under], [first - below, over - second])
    return np.abs(first - second) <= np.hypot(*np.maximum(arms, 0))


def compare(path, kind):
    table = read(path)
    heads = table["head"].dropna()
    if kind == "daily" and not is_daily(heads):
        return None
    heads = heads if kind == "daily" else fortnightly(heads)
    parts = heads.iloc[: len(heads) // 2], heads.iloc[len(heads) // 2 :]
    try:
        halves = [corrected_intervals(solved(table, part), params=PARAMETERS).loc[PARAMETERS] for part in parts]
    except CalibError as error:
        print(f"{path.stem}, {kind}: {error}", file=sys.stderr)
        return None
    widths = [(half.high - half.low) / (half.stated_high - half.stated_low) for half in halves]
    stated, corrected = agree(halves, "stated_"), agree(halves, "")
    print(
        f"{path.stem}, {kind}: {stated.sum()} stated and {corrected.sum()} corrected intervals agree", file=sys.stderr
    )
    return stated, corrected, np.concatenate(widths)


def extremes(path):
    """Whether the GHG and GLG of the readings, as Pastas computes them, lie in the intervals for the same years."""
    table = read(path)
    heads = table["head"].dropna()
    model = solved(table, heads if is_daily(heads) and len(heads) < 4000 else fortnightly(heads))
    try:
        found = corrected_intervals(model, ["GHG", "GLG"], params=[])
    except CalibError as error:
        print(f"{path.stem}: {error}", file=sys.stderr)
        return None
    if not (period := re.search(r"April (\d+) to March (\d+)", found.note["GHG"])):
        print(f"{path.stem}: {found.note['GHG']}", file=sys.stderr)
        return np.zeros(2, dtype=bool), np.full(2, np.inf)
    first, last = period.groups()
    years = model.observations()[f"{first}-04" : f"{last}-03"]
    measured = [figure(years, fill_method="nearest", limit=8) for figure in (ps.stats.ghg, ps.stats.glg)]
    inside = ((found.low <= measured) & (measured <= found.high)).to_numpy()
    print(f"{path.stem}: {inside.sum()} of its GHG and GLG lie inside", file=sys.stderr)
    return inside, (found.high - found.low).to_numpy()


def main(folder, kinds):
    paths = sorted(Path(folder).glob("*.csv"))
    with ProcessPoolExecutor(initializer=quietly) as pool:
        header("Heads", "Wells", "Count", "Stated", "Corrected", *PARAMETERS, "Width over the stated")
        for kind in [kind for kind in kinds if kind != "extremes"]:
            results = list(pool.map(compare, paths, [kind] * len(paths)))
            for name, own in (("developed on", results[::2]), ("held apart", results[1::2]), ("all", results)):
                if found := [one for one in own if one]:
                    stated, corrected, widths = map(np.array, zip(*found, strict=True))
                    shares = [f"{share:.0%}" for share in corrected.mean(axis=0)]
                    row(
                        kind,
                        name,
                        len(found),
                        f"{stated.mean():.0%}",
                        f"{corrected.mean():.1%}",
                        *shares,
                        f"{np.nanmedian(widths):.2f}",
                    )
            apart = {
                path.stem: int((~one[1]).sum())
                for path, one in zip(paths, results, strict=True)
                if one and not one[1].all()
            }
            print(f"Parameters that disagree: {apart}", file=sys.stderr)
        if "extremes" in kinds:
            inside, widths = map(np.array, zip(*filter(None, pool.map(extremes, paths)), strict=True))
            print(f"\nOf {len(inside)} wells, the readings' GHG and GLG lie inside for", *inside.sum(axis=0))
            print("Median widths:", *np.median(widths, axis=0).round(3))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:] or ["fortnightly", "daily", "extremes"])
