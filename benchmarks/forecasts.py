"""Do corrected bands, and GHG and GLG for other years, hold on heads that the model has not seen?

python benchmarks/forecasts.py DATA [fortnightly] [daily] [periods] [challenge] [report]

DATA has the folders `real`, as for real_wells.py, and `challenge`. Each record is cut at its middle head, and each half
predicts the other. Every other well in the order of their names was used to develop the method.
"""

import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pastas as ps
from commands import header, row
from real_wells import quietly
from well_models import fortnightly, is_daily, read, solved

from pytest_coverage_calib import CalibError, corrected_band, corrected_intervals, report_models

DAY = pd.Timedelta(days=1)
TEAMS = ("da_collective", "GEUS", "LUHG", "TUD")


def judged(band, heads):
    """Give the share inside, that of the worst season, the mean width, and the interval score of Gneiting & Raftery."""
    low, high = (
        np.interp(heads.index.as_unit("s").asi8, band.index.as_unit("s").asi8, end) for end in band.to_numpy().T
    )
    beyond = np.maximum(np.maximum(low - heads, heads - high), 0)
    seasons = (beyond == 0).groupby(heads.index.month % 12 // 3).mean()
    return (beyond == 0).mean(), seasons.min(), np.mean(high - low), np.mean(high - low + 2 / 0.05 * beyond)


def both_bands(model, unseen):
    np.random.seed(0)
    window = {"tmin": unseen.index[0].floor("D"), "tmax": unseen.index[-1].floor("D")}
    ours = judged(corrected_band(model, **window)[["low", "high"]], unseen)
    try:
        return ours, judged(model.solver.prediction_interval(n=300, **window), unseen)
    except Exception:  # It cannot draw parameters within their bounds.
        return ours, (np.nan,) * 4


def halves_of(path, kind):
    table = read(path)
    heads = table["head"].dropna()
    if kind == "daily" and not is_daily(heads):
        return
    heads = heads if kind == "daily" else fortnightly(heads)
    parts = heads.iloc[: len(heads) // 2], heads.iloc[len(heads) // 2 :]
    for seen, unseen in (parts, parts[::-1]):
        yield solved(table, seen), unseen


def bands_of(path, kind):
    return [both_bands(model, unseen) for model, unseen in halves_of(path, kind)]


def groups(results):
    for name, own in (("developed on", results[::2]), ("held apart", results[1::2]), ("all", results)):
        yield name, np.array([half for well in own for half in well])


def bands(paths, kind, pool):
    results = list(pool.map(bands_of, paths, [kind] * len(paths)))
    header(
        "Heads",
        "Wells",
        "Band",
        "Halves",
        "Mean",
        "Median",
        "Under 85%",
        "Worst season",
        "Width",
        "Score, mean and median",
    )
    for name, found in groups(results):
        for place, band in enumerate(("corrected", "Pastas")):
            (held, season, *_), (*_, width, score) = found[:, place].T, (found[:, place] / found[:, 1]).T
            shares = np.nanmean(held), np.nanmedian(held), np.mean(held[~np.isnan(held)] < 0.85), np.nanmean(season)
            ratios = f"{np.nanmedian(width):.2f}", f"{np.nanmean(score):.2f}, {np.nanmedian(score):.2f}"
            row(kind, name, band, np.isfinite(held).sum(), *(f"{share:.1%}" for share in shares), *ratios)
    for path, own in zip(paths, results, strict=True):
        for half, (ours, _) in zip(("later", "earlier"), own, strict=False):
            if ours[0] < 0.85:
                print(f"Under 85%: {path.stem}, {half} half, {ours[0]:.0%}")


def periods_of(path):
    """Whether the GHG and GLG of the other half's readings, as Pastas computes them, lie in the intervals."""
    found = []
    for model, unseen in halves_of(path, "fortnightly"):
        try:
            table = corrected_intervals(model, ["GHG", "GLG"], params=[], period=tuple(unseen.index[[0, -1]]))
        except CalibError:  # A half has under 8 years.
            continue
        first, last = unseen.index[[0, -1]]
        first, last = first.year + ((first.month, first.day) > (4, 14)), last.year - ((last.month, last.day) < (3, 28))
        years = unseen[f"{first}-04" : f"{last}-03"]
        for name, figure in (("GHG", ps.stats.ghg), ("GLG", ps.stats.glg)):
            if np.isfinite(measured := figure(years, fill_method="nearest", limit=8, min_n_years=6)):
                own = table.loc[name]
                inside = own.low <= measured <= own.high, own.stated_low <= measured <= own.stated_high
                found.append((*inside, own.high - own.low, abs(own.estimate - measured)))
    return found


def periods(paths, pool):
    header("Wells", "Figures", "Corrected", "Stated", "Median width", "Median error")
    for name, found in groups(list(pool.map(periods_of, paths))):
        shares, sizes = found[:, :2].mean(axis=0), np.nanmedian(found[:, 2:], axis=0)
        row(name, len(found), *(f"{share:.0%}" for share in shares), *(f"{size:.2f}" for size in sizes))


def challenge(data):
    header("Well", "Band", "Holds", "Worst season", "Mean width", "Interval score")
    for well in ("Netherlands", "Germany"):
        table, entries = read(data / "real" / f"{well}.csv"), read(data / "challenge" / f"{well}.csv")
        unseen = entries["head"].dropna()
        found = {team: judged(own, unseen) for team in TEAMS if len(own := entries.filter(like=team).dropna())}
        model = solved(table, table["head"].dropna()[: unseen.index[0] - DAY])
        found |= zip(("corrected", "Pastas"), both_bands(model, unseen), strict=True)
        for name, (held, season, width, score) in found.items():
            row(well, name, f"{held:.1%}", f"{season:.0%}", f"{width:.2f}", f"{score:.2f}")


def save(path, folder):
    table = read(path)
    solved(table, fortnightly(table["head"].dropna()), path.stem).to_file(Path(folder, f"{path.stem}.pas"))


def report(paths, pool):
    with tempfile.TemporaryDirectory() as folder:
        list(pool.map(save, paths, [folder] * len(paths)))
        for run in ("Afresh", "Resumed"):
            began = time.perf_counter()
            found = report_models(folder, ["GHG", "GLG", "recharge", "drawdown"], resume=Path(folder, ".journals"))
            print(f"{run}: {time.perf_counter() - began:.0f} s for", repr(found).partition("\n\n")[0])


if __name__ == "__main__":
    quietly()
    data = Path(sys.argv[1])
    paths = sorted((data / "real").glob("*.csv"))
    with ProcessPoolExecutor(initializer=quietly) as pool:
        for part in sys.argv[2:] or ("fortnightly", "daily", "periods", "challenge", "report"):
            if part == "challenge":
                challenge(data)
            elif part in ("periods", "report"):
                globals()[part](paths, pool)
            else:
                bands(paths, part, pool)
