"""How often a stored pass stands after the least change that takes the coverage to twice its tolerance."""

import numpy as np
from scipy import special

from pytest_coverage_calib.engine.column import Column
from pytest_coverage_calib.engine.judging.check import Check
from pytest_coverage_calib.engine.recording.batch import Batch
from pytest_coverage_calib.engine.recording.record import Record
from pytest_coverage_calib.engine.settings import Settings
from pytest_coverage_calib.engine.sharing.messages import Opened
from pytest_coverage_calib.engine.sharing.replays import Replays
from pytest_coverage_calib.engine.storage.entries import Span

RUNS = 2000


def judged(errors, reach, settings):
    columns = [Column(f"p{number}", f"p{number}", "", False, False) for number in range(errors.shape[1])]
    fields = errors, 0, 1, errors - reach, errors + reach, np.abs(errors) <= reach, 0, 0
    batch, check = Batch.of(0, columns, Record(*np.broadcast_arrays(*fields))), Check(settings)
    check.read(batch)
    replays = Replays(Opened(0, [Span(0, RUNS)], has_same_inputs=False), check)
    replays.note(batch)
    return check.judge.ruling, replays


def outcomes(stored, now, checks, beta=0.01, parameters=1):
    """For each check: whether its stored pass stands, whether it passes in the end, and its replays."""
    found = []
    for seed in range(checks):
        errors, settings = np.random.default_rng(seed).normal(size=(RUNS, parameters)), Settings(seed=seed, beta=beta)
        before, after = (special.ndtri((1 + coverage) / 2) for coverage in (stored, now))
        # Only the runs that turn from a hit to a miss, or back, are changed.
        changed = (np.abs(errors) <= before) != (np.abs(errors) <= after)
        ruling, replays = judged(errors, before, settings)
        chosen = replays.enough()
        stands = not changed[chosen].any()
        last = ruling if stands else judged(errors, np.where(changed, after, before), settings)[0]
        found.append((stands and ruling == "pass", last == "pass", len(chosen) if ruling == "pass" else np.nan))
    return np.array(found)


def stale_passes(*arguments, **keywords):
    return outcomes(*arguments, **keywords)[:, 0].mean()


def run(checks=10_000):
    from commands import header, row

    header("Coverage when stored", "Now", "The stored pass stands", "It passes, also afresh", "Replays of a pass")
    for stored, now in [*((one, 0.89) for one in (0.95, 0.93, 0.92, 0.91, 0.9)), (0.95, 0.99), (0.98, 0.99)]:
        stands, passes, replays = outcomes(stored, now, checks).T
        row(f"{stored:.0%}", f"{now:.0%}", f"{stands.mean():.2%}", f"{passes.mean():.2%}", f"{np.nanmean(replays):.0f}")
    replays = outcomes(0.95, 0.95, checks // 10, parameters=4)[:, 2]
    print("\nReplays for four right parameters, 5%, 50% and 95%:", np.nanquantile(replays, [0.05, 0.5, 0.95]))
