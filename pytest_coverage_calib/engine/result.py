"""The one result of a check, from which every report is made. Plain data; a figure that is missing is NaN."""

import math
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, Literal, NamedTuple

from ..values import AS_FLAGS, Change, HeldOut, Spelling, TwinNote, Verdict
from .column import Kind

Mode = Literal["target", "baseline", "save", "replay"]
NOT_JUDGED = "not judged"
FEWEST_TO_SHOW = 50


class Worst(NamedTuple):
    """The name farthest from the target so far, and a coverage that no judged name is under, at the risk beta."""

    name: str
    coverage: float
    floor: float


class WellFigures(NamedTuple):
    """What a well's real heads say of one parameter: the user's own fit, and a corrected interval if asked for."""

    estimate: float = math.nan
    stated_low: float = math.nan
    stated_high: float = math.nan
    on_bound: Literal["lower", "upper"] | None = None
    low: float = math.nan
    high: float = math.nan
    note: str | None = None
    scatter: float = math.nan
    measured: float = math.nan
    only_misses_count: bool = False
    caveat: str = ""
    why_lacking: str = ""
    """For a quantity that was asked for, but that this model does not have."""


@dataclass
class ParameterResult:
    """The figures and the verdict of one column."""

    name: str
    kind: Kind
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
    half_width_interval: list[float] = field(default_factory=list)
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
    """For users: `reports.findings.worded` fills it in."""
    well: WellFigures = field(default_factory=WellFigures)

    # For users, who know these from the JSON report.
    estimate = property(attrgetter("well.estimate"))
    stated_low = property(attrgetter("well.stated_low"))
    stated_high = property(attrgetter("well.stated_high"))
    on_bound = property(attrgetter("well.on_bound"))
    low = property(attrgetter("well.low"))
    high = property(attrgetter("well.high"))
    note = property(attrgetter("well.note"))
    scatter = property(attrgetter("well.scatter"))
    measured = property(attrgetter("well.measured"))

    def severity(self, target: float) -> tuple[bool, bool, float]:
        """Give the key that sorts the worst parameter first."""
        if self.change:
            before, after = self.change.coverages(self.coverage)
            beyond = abs(after - before)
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
class StoredFigures:
    """One column of a baseline: its bias in standard deviations, its median width, and how many fits failed."""

    coverage: float
    bias: float
    width: float
    failed: int


@dataclass
class ComparedRow:
    """One column of two baselines, of which one may lack it."""

    name: str
    kind: Kind
    before: StoredFigures | None
    after: StoredFigures | None
    change: Change | None = None
    failing: list[str] = field(default_factory=list)


@dataclass
class Comparison:
    """An old baseline and a new one. `unpaired` is why their fits are not of the same data, if they are not."""

    runs: tuple[int, int]
    version_changes: dict[str, list[str]]
    unpaired: str | None
    rows: list[ComparedRow]
    ruling: Verdict | None = None


@dataclass
class Stored:
    """The baseline that a check read or wrote."""

    path: str
    runs: int = 0
    version_changes: dict[str, list[str]] = field(default_factory=dict)
    appeared: list[str] = field(default_factory=list)
    vanished: list[str] = field(default_factory=list)
    recalibrated: bool = False
    pastas_differs: bool = False
    """Whether the check's error is that Pastas simulates or fits otherwise than when this was saved."""
    kept: bool = False
    """Whether a save left the file as it is, since the check passes against it."""
    replaced: Comparison | None = None
    was_unreadable: bool = False


class Fault(NamedTuple):
    """A rule that one column failed. `concerns` has every column that fails with it."""

    rule: str
    name: str
    aspects: list[str]
    concerns: list[str]
    allowed: tuple[float, float] | None = None
    """The range, if it is not that of the column's coverage."""
    misses: dict[str, tuple[float, float]] | None = None
    """For each side of the truth, the share of misses in the baseline and now."""
    distance: float | None = None
    """From the estimate to an end that is too far, in standard deviations of the estimate."""


class RuledOut(NamedTuple):
    """What a pass of one rule excludes: its figure at `low` or less, or at `high` or more. No `names` means all."""

    rule: str
    low: float | None = None
    high: float | None = None
    names: tuple[str, ...] = ()


@dataclass
class Grounds:
    """What the rules found, as data for the reports to word."""

    faults: list[Fault] = field(default_factory=list)
    ruled_out: list[RuledOut] = field(default_factory=list)
    close: list[str] = field(default_factory=list)
    """The columns through which another seed could give the other verdict."""
    also_outside: list[str] = field(default_factory=list)
    """Those that are plainly out of range too, but had not failed yet when another did."""
    uncalibrated: list[str] = field(default_factory=list)
    """Those of a saved baseline that would miss the target."""
    is_refuted: bool = False
    """Whether a well's own years have failed a row, which holds however far its twins got."""
    lacks_pairs: bool = False
    """Whether joint=True was asked for, but no fit has two judged parameters."""
    direction: Literal["better", "worse", "neither"] | None = None
    """Of the change from the baseline, if a column fails."""


@dataclass(frozen=True)
class CheckResult:
    """The facts of one check, from which `verdict` follows. `ruling` is that of the gates, if they came to one."""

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
    held_out: HeldOut | None = None
    command: str | None = None
    grounds: Grounds = field(default_factory=Grounds)
    findings: list[str] = field(default_factory=list)
    """For users: `reports.findings.worded` fills in these sentences."""
    # These depend on how the check was run, and are not among its figures.
    spelling: Spelling = AS_FLAGS
    seconds: float = 0.0
    reused: int = 0
    replayed: int = 0
    remarks: list[str] = field(default_factory=list)
    messages: dict[str, int] = field(default_factory=dict)
    plots: dict[str, Any] | None = None

    @property
    def verdict(self) -> Verdict:
        """The one place where a verdict is decided."""
        if self.error is not None or self.grounds.is_refuted:
            return "fail"
        if self.unfinished or self.ruling is None:
            return "undecided"
        return "fail" if self.baseline and (self.baseline.appeared or self.baseline.vanished) else self.ruling

    @property
    def is_reused(self) -> bool:
        return self.reused == self.runs > 0 and not self.unfinished

    @property
    def rows(self) -> list[ParameterResult]:
        """The parameters to show in tables. Pairs are many, so only those are shown that the verdict is due to."""
        is_open = self.ruling == "undecided"
        return [one for one in self.parameters if one.kind != "pair" or one.failing or (is_open and one.unsettled)]

    def shows_figures_of(self, one: ParameterResult) -> bool:
        """Tell whether a row's figures are worth showing: a few runs are not, unless they gave a verdict."""
        return self.runs >= FEWEST_TO_SHOW or (one.verdict in ("pass", "fail") and not self.quick)

    def replay_command(self, index: int) -> str:
        return f"{self.command} --calib-seed {self.seed} --calib-replay {index}" if self.command else ""

    def whereabouts(self, index: int) -> str:
        """Say how to find a replicate again, for a report or for the note on its exception."""
        if self.command:
            return f"In replicate {index}. Look at it:  {self.replay_command(index)}"
        return f"In replicate {index} of seed {self.seed}."


class Origin(NamedTuple):
    """When a run began, at which commit of the project, and at which commits of the packages that come from git."""

    time: str
    commit: str | None
    uncommitted_changes: bool
    package_commits: dict[str, str]


@dataclass
class RunResult:
    """All checks of one pytest run."""

    checks: list[CheckResult]
    not_run: dict[str, str] = field(default_factory=dict)
    unused_baselines: list[str] = field(default_factory=list)
    remarks: list[str] = field(default_factory=list)
    versions: dict[str, str] = field(default_factory=dict)
    resume: str | None = None
    origin: Origin | None = None
