"""The one result of a check, from which every report is made. Plain data; a figure that is missing is NaN."""

import math
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from ..values import Change, TwinNote, Verdict

Mode = Literal["target", "baseline", "save", "replay"]
NOT_JUDGED = "not judged"
FEWEST_TO_SHOW = 50


class Worst(NamedTuple):
    """The name farthest from the target so far, and a coverage that no judged name is under, at the risk beta."""

    name: str
    coverage: float
    floor: float


@dataclass
class ParameterResult:
    name: str
    kind: Literal["parameter", "band", "level", "pair"]
    nuisance: bool = False
    verdict: str = NOT_JUDGED
    failing: list[str] = field(default_factory=list)
    unsettled: list[str] = field(default_factory=list)
    level: float | None = None
    truth: float = math.nan
    truth_varies: bool = False
    coverage: float = math.nan
    coverage_interval: list[float] = field(default_factory=list)
    coverage_with_failed: float = math.nan
    allowed: list[float] | None = None
    ruled_out: list[float | None] | None = None
    bias: float = math.nan
    bias_unclipped: float = math.nan
    bias_limit: float | None = None
    bias_limit_in_units: float | None = None
    stuck: bool = False
    failed_fits: int = 0
    se_over_sd: float = math.nan
    widen: float = math.nan
    half_width: float = math.nan
    relative_half_width: float = math.nan
    width_limit: dict[str, float] | None = None
    autocorrelation: float = math.nan
    chain: dict[str, float] | None = None
    source: str = ""
    what_if: dict[str, float] = field(default_factory=dict)
    measures: dict[str, dict[str, float]] = field(default_factory=dict)
    counts: dict[str, int] = field(default_factory=dict)
    examples: dict[str, list[int]] = field(default_factory=dict)
    change: Change | None = None
    reason: str = ""
    # Of a twin: what the user's own fit of the real heads gave, and on which bound, if any.
    estimate: float = math.nan
    stated_low: float = math.nan
    stated_high: float = math.nan
    on_bound: Literal["lower", "upper"] | None = None
    # Its corrected interval, if that was asked for.
    low: float = math.nan
    high: float = math.nan
    note: str | None = None

    def severity(self, target: float) -> tuple[bool, bool, float]:
        """Sorts the worst parameter first."""
        if self.change:
            beyond = abs(self.coverage - self.change.coverage_before)
        else:
            low, high = self.allowed or (target, target)
            beyond = max(low - self.coverage, self.coverage - high)
        aside = self.level is not None or (not self.allowed and (self.verdict == NOT_JUDGED or self.nuisance))
        return not self.failing, aside, 1.0 if math.isnan(beyond) else -beyond


@dataclass
class WordTally:
    """One word of an extra: in how many runs it came, and the coverage of each judged name in those."""

    word: str
    runs: int
    coverage: dict[str, float]


@dataclass
class Stored:
    """The baseline that a check read or wrote."""

    path: str
    runs: int = 0
    version_changes: dict[str, list[str]] = field(default_factory=dict)
    appeared: list[str] = field(default_factory=list)
    vanished: list[str] = field(default_factory=list)
    recalibrated: bool = False

    @property
    def versions_in_words(self) -> str:
        changes = ", ".join(f"{name} {old} -> {new}" for name, (old, new) in self.version_changes.items())
        return f"Versions that differ: {changes}." if changes else "The package versions are those of the baseline."


@dataclass(frozen=True)
class CheckResult:
    """It holds facts, from which `verdict` follows. `ruling` is that of the gates, if they came to one."""

    id: str
    ruling: Verdict | None = None
    mode: Mode = "target"
    runs: int = 0
    seed: int = 0
    target: float = math.nan
    tol: float | None = None
    alpha: float = math.nan
    beta: float = math.nan
    cap: int = 0
    decide: str = "first"
    coverage_floor: float = 0.0
    reads_index: bool = False
    quick: bool = False
    error: str | None = None
    error_in: int | None = None
    """The replicate to look at for the error."""
    unfinished: str | None = None
    parameters: list[ParameterResult] = field(default_factory=list)
    failed_fits: dict[str, int] = field(default_factory=dict)
    agreement: list[dict[str, Any]] = field(default_factory=list)
    extras: dict[str, dict[str, float]] = field(default_factory=dict)
    choices: dict[str, list[WordTally]] = field(default_factory=dict)
    case: dict[str, int | float | str] = field(default_factory=dict)
    twins: list[TwinNote] = field(default_factory=list)
    baseline: Stored | None = None
    model: str | None = None
    held_out: dict[str, Any] | None = None
    command: str | None = None
    findings: list[str] = field(default_factory=list)
    # These depend on how the check was run, and are not among its figures.
    seconds: float = 0.0
    reused: int = 0
    replayed: int = 0
    remarks: list[str] = field(default_factory=list)
    messages: dict[str, int] = field(default_factory=dict)
    plots: dict[str, Any] | None = None

    @property
    def verdict(self) -> Verdict:
        """The one place where a verdict is decided."""
        if self.error is not None:
            return "fail"
        if self.unfinished or self.ruling is None:
            return "undecided"
        return "fail" if self.baseline and (self.baseline.appeared or self.baseline.vanished) else self.ruling

    @property
    def is_reused(self) -> bool:
        return self.reused == self.runs > 0 and not self.unfinished

    @property
    def rows(self) -> list[ParameterResult]:
        """For tables. Pairs are many, so only those are shown that the verdict is due to."""
        is_open = self.ruling == "undecided"
        return [one for one in self.parameters if one.kind != "pair" or one.failing or (is_open and one.unsettled)]

    def shows_figures_of(self, one: ParameterResult) -> bool:
        """A few runs say nothing, unless they were enough for a verdict."""
        return self.runs >= FEWEST_TO_SHOW or (one.verdict in ("pass", "fail") and not self.quick)

    def replay_command(self, index: int) -> str:
        return f"{self.command} --calib-seed {self.seed} --calib-replay {index}" if self.command else ""


@dataclass
class RunResult:
    """All checks of one pytest run."""

    checks: list[CheckResult]
    not_run: dict[str, str] = field(default_factory=dict)
    unused_baselines: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    resume: str | None = None
