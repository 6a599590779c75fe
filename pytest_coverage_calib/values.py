"""The plain types that every layer passes around. Nothing here imports NumPy."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass, field, fields
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, NotRequired, TypedDict

if TYPE_CHECKING:
    from numpy.typing import NDArray

    type Array = NDArray[Any]
else:
    Array = Any

type Verdict = Literal["pass", "fail", "undecided"]

NOISE_PARAMETERS = ("noise_alpha", "noise_beta")
MOST_FAILED_FITS = 0.03
# In a note, all that follows this is code.
TO_GET_IT = "To get the better optimum, run this line and solve as before: "
# Pastas and SciPy raise these when a solve strays into parameters that cannot be simulated.
STRAYED_SOLVE = (ValueError, ArithmeticError)


class CalibError(ValueError):
    """A mistake in a check or its input. `tolerate=` never turns it into a failed fit."""


class NotReproduced(CalibError):
    """A stored model does not give its stored fit again. `clean` are its heads without noise, at its `optimum`."""

    symptom: str
    optimum: dict[str, float]
    clean: Array


class Spelling(NamedTuple):
    """How the user asks for things: with pytest's flags, or with the keywords of a call."""

    save: str = "--calib-save"
    runs: str = "--calib-runs"
    max_time: str = "--calib-max-time"
    resume: str = "--calib-resume"
    journal: str = "--calib-journal"


AS_FLAGS, AS_KEYWORDS = Spelling(), Spelling("save=True", "runs=", "max_time", "resume=", "resume=")


def require_number(name: str, value: Any, wanted: str, accept: Callable[[float], bool] | None = None) -> float:
    """Return `value` as a finite float, or say what `name` should have been."""
    if isinstance(value, Real) and not isinstance(value, bool):
        try:
            number = float(value)
        except OverflowError:
            number = math.inf
        if math.isfinite(number) and (accept is None or accept(number)):
            return number
    raise CalibError(f"{name}={value!r} cannot be used: it must be {wanted}.")


def require_positive(name: str, value: Any) -> float:
    return require_number(name, value, "a number above 0", lambda number: number > 0)


def require_share(name: str, value: float) -> float:
    """Refuse a percentage, which as a share of the truth would let anything pass."""
    if value >= 1:
        raise CalibError(
            f"{name}={value:g} cannot be used: it is a share of the truth, and would allow {100 * value:g}%. For "
            f"{value:g}%, write {name}={value / 100:g}; for a limit as large as the truth, use abs=."
        )
    return value


def require_level(name: str, value: Any) -> float:
    return require_number(name, value, "a fraction such as 0.95", lambda number: 0 < number < 1)


def require_whole(name: str, value: Any, least: int, most: int) -> int:
    if isinstance(value, Integral) and not isinstance(value, bool) and least <= int(value) <= most:
        return int(value)
    raise CalibError(f"{name}={value!r} cannot be used: it must be a whole number from {least} to {most:,}.")


@dataclass(slots=True)
class Estimate:
    """One parameter of one fit.

    The interval is `low` to `high` if given, else the central quantiles of `draws` (bootstrap or
    posterior), else `value` plus and minus `stderr` times a normal quantile, or Student's with `df`.
    """

    value: float
    stderr: float | None = None
    _: KW_ONLY
    df: float | None = None
    low: float | None = None
    high: float | None = None
    draws: Array | None = None
    nuisance: bool = False
    at_bound: bool = False


@dataclass(eq=False, slots=True)
class Fit(Mapping[str, Estimate]):
    """A fitted model: its estimates by name, and their covariance in the same order.

    The keyword fields only inform reports: the residuals that the fit takes as independent, whether it
    modelled their correlation, least-squares standard errors to draw over a bootstrap, and what it was read
    from: "pastas", "pair", "lmfit", "lmfit-minimizer", "statsmodels", "least_squares", "minuit" or "polynomial".
    """

    estimates: dict[str, Estimate]
    covariance: Array | None = None
    converged: bool = True
    _: KW_ONLY
    residuals: Array | None = None
    has_noise_model: bool = False
    least_squares: dict[str, Array] | None = None
    source: str = ""

    def __getitem__(self, name: str) -> Estimate:
        return self.estimates[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.estimates)

    def __len__(self) -> int:
        return len(self.estimates)


@dataclass(frozen=True, kw_only=True)
class _InUnits:
    abs: float | None = None
    rel: float | None = None

    def __post_init__(self) -> None:
        if (self.abs is None) == (self.rel is None):
            name = type(self).__name__
            raise CalibError(f"{self!r} needs exactly one limit: write {name}(abs=0.1) or {name}(rel=0.02).")
        if self.rel is None:
            require_positive("abs", self.abs)
        else:
            require_share("rel", require_positive("rel", self.rel))


class Bias(_InUnits):
    """An allowed bias in the parameter's own units (`abs`), or as a fraction of its truth (`rel`)."""


class Width(_InUnits):
    """The largest median half-width, in the parameter's own units (`abs`) or as a fraction of its truth (`rel`)."""


class TwinNote(TypedDict):
    """What a reader must know to judge a twin's verdict."""

    source: str
    noise: str
    start: str
    solve: str
    altered: NotRequired[str]


class Stated(NamedTuple):
    """What the user's own fit of the real heads gave."""

    estimate: float
    stderr: float
    on_bound: Literal["lower", "upper"] | None = None
    nuisance: bool = False


@dataclass
class Change:
    """One parameter against its baseline, on the same data. A figure that is missing is NaN."""

    coverage_before: float
    failed_before: int
    width_ratio: float = math.nan
    wider: float = math.nan
    narrower: float = math.nan
    much_wider: float = math.nan
    much_narrower: float = math.nan
    jumped: float = math.nan
    shift: float = math.nan
    error_ratio: float = math.nan
    stored_coverage: float = math.nan
    projected_coverage: float = math.nan
    direction: Literal["better", "worse", "neither"] = "neither"

    def coverages(self, now: float) -> tuple[float, float]:
        """Give the coverage before and after: over all stored runs if that can be told, since a few say little."""
        if math.isnan(self.projected_coverage):
            return self.coverage_before, now
        return self.stored_coverage, self.projected_coverage


@dataclass(frozen=True)
class Season:
    """How a band did on one season's real heads. `plausible` is the range of shares that a right band gives."""

    verdict: Verdict
    coverage: float
    heads: int
    plausible: tuple[float, float]


@dataclass(frozen=True, repr=False)
class HeldOut:
    """How a band did on real heads that it was not fitted to.

    A pass rules out that the band holds `rules_out` or less of the heads. A season that fails, fails the whole.
    `too_wide` is how many times wider the band is than the scatter of the heads needs, if that is why it did not pass.
    """

    verdict: Verdict
    coverage: float
    heads: int
    split: str
    message: str
    rules_out: float = math.nan
    plausible: tuple[float, float] = (math.nan, math.nan)
    stretches: dict[str, Season] = field(default_factory=dict)
    too_wide: float | None = None
    explained: float = field(default=math.nan, compare=False)  # NaN equals nothing.
    """For a model, the share of the heads' variance that it explains."""
    lacks: str = ""
    """In a few words, what the model plainly leaves unexplained. It then fails, whatever its band holds."""

    @property
    def seasons_at_fault(self) -> list[str]:
        """The seasons that fail, if the band does well in the rest of the year. If not, the whole band is at fault."""
        rest = [season for season in self.stretches.values() if season.verdict != "fail"]
        held = sum(season.coverage * season.heads for season in rest) / (sum(season.heads for season in rest) or 1)
        # Where the whole holds too few, the rest cannot be to blame for holding too many.
        most = self.plausible[1] if self.coverage > self.plausible[1] else 1
        is_well = max(self.rules_out, self.plausible[0]) < held <= most
        return [name for name, season in self.stretches.items() if season.verdict == "fail" and is_well]

    def __repr__(self) -> str:
        seasons = [
            f"  {name}  {season.verdict:<9}  {season.coverage:6.1%} of {season.heads} head{'s' * (season.heads != 1)}; "
            f"a right band gives {share_range(season.plausible)}"
            for name, season in self.stretches.items()
        ]
        return "\n".join([f"{self.verdict.upper()}: {self.message}", *seasons])


@dataclass(frozen=True, repr=False)
class HeldOutWithBand(HeldOut):
    """With the `band` that was judged: `head`, `low` and `high` at each of those heads. None if there was no band."""

    band: Any = field(default=None, compare=False)

    def without_band(self) -> HeldOut:
        """Give the result as plain data."""
        return HeldOut(**{entry.name: getattr(self, entry.name) for entry in fields(HeldOut)})


def share_range(shares: tuple[float, float]) -> str:
    return f"{shares[0]:.1%} to {shares[1]:.1%}"
