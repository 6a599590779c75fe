"""Markdown for GitHub's job summary."""

from ..engine.result import RunResult
from . import corrected, grids, overview, sweeps
from .account import Account, account_of, tally
from .markup import command, document, paragraph, table, text


def _check(account: Account) -> list[str]:
    blocks = [f"### {account.verdict}: {text(account.result.id)}", paragraph(account.standing)]
    blocks += map(paragraph, [*account.headlines, account.cause or ""])
    blocks += [
        table(account.table),
        table(account.replaced),
        *(table(grid(account.result)) for grid in (grids.agreement, grids.choices)),
    ]
    blocks += [*map(paragraph, account.notes)]
    for odd in [odd for odd in account.oddities[:1] if odd.command]:
        blocks += [paragraph(f"Look at {odd.what}:"), command(odd.command)]
    return blocks


def to_markdown(run: RunResult) -> str:
    blocks = [f"## Calibration: {tally(run)}", table(overview.checks(run.checks))]
    if models := table(overview.models(run.checks)):
        blocks += [
            models,
            paragraph(f"{overview.MODELS_LEGEND} {corrected.advice(run.checks)}"),
            table(overview.real_heads(run.checks)),
        ]
    for name, cases in sweeps.families(run.checks).items():
        blocks += [f"### {text(name)}", table(sweeps.grid(cases)), paragraph(sweeps.conclusion(cases))]
    blocks += [paragraph(f"Not run ({reason}): {name}") for name, reason in run.not_run.items()]
    blocks += [paragraph(f"Unused baseline: {path}") for path in run.unused_baselines]
    blocks += map(paragraph, run.remarks)
    if run.resume:
        blocks += ["Continue with:", command(run.resume)]
    details = (_check(account_of(result)) for result in overview.worst_first(run.checks))
    return document(
        blocks, details, "The remaining checks do not fit in a job summary; the JSON and HTML reports have them."
    )
