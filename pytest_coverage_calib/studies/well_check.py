"""The one way in which a stored model is checked, by `check_models` and by pytest's --calib-models alike."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from operator import methodcaller

from ..engine.plain import from_plain, to_plain
from ..engine.recording.alarms import Overdue
from ..engine.run import Job, MakeFitter, Outcome, run_check
from ..engine.settings import IN_THE_KEY
from ..engine.sharing.messages import Keep, Link, Recall
from ..engine.sharing.steps import Steps
from ..values import NotReproduced
from ..wells.digest import digest_of
from .well import Well
from .well_result import RealHeads, completed, settings_for, settings_for_twins

NOT_SELECTED = "none of its parameters is among those to judge"


@contextmanager
def _explained_by_its_baseline(job: Job, link: Link) -> Iterator[None]:
    try:
        yield
    except NotReproduced as refusal:
        if job.save or not job.settings.baseline or job.baseline.read(link) is None:
            raise
        raise job.stored_baseline(link).explained(refusal, job.settings.spelling) from None


def look_at_real_heads(well: Well, job: Job, link: Link, stages: int) -> Steps[RealHeads | None]:
    """Go through the first stages, as far as the time allows. What they give is kept, so that none runs twice."""
    name = f"{job.identity} on its real heads"
    inputs = job.inputs and digest_of(job.inputs, [getattr(job.settings, keyword) for keyword in IN_THE_KEY])
    kept = link.ask(Recall(name, inputs))
    done, real = from_plain(json.loads(kept), tuple[int, RealHeads]) if kept else (0, None)
    with suppress(Overdue), _explained_by_its_baseline(job, link):
        for stage in well.stages[done:stages]:
            done, real = done + 1, (yield methodcaller(stage, job.settings, real))
            link.ask(Keep(name, inputs, json.dumps(to_plain((done, real))).encode()))
    found: RealHeads | None = real if well.correct or not real else real._replace(corrected=None)
    return found


def check_well(well: Well, job: Job, link: Link, make_fitter: MakeFitter) -> Steps[Outcome]:
    """Look at the real heads, then judge the twins, and give the result of both."""
    real = yield from look_at_real_heads(well, job, link, len(well.stages))
    settings = settings_for(job.settings, real) if real else job.settings
    if for_twins := settings_for_twins(settings, real) if settings and real else settings:
        outcome = yield from run_check(replace(job, settings=for_twins), link, make_fitter)
    elif settings:
        outcome = Outcome(job.blank)
    else:
        outcome = Outcome(replace(job.blank, unfinished=NOT_SELECTED), stop=NOT_SELECTED)
    return outcome._replace(result=completed(outcome.result, settings, real, job.settings.target)) if real else outcome
