"""Command-line flags and ini settings. The controller reads them once, and sends the outcome to its workers."""

import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pytest

from .. import limits
from ..engine.storage.files import relative
from ..limits import Limit

REPORTS = ("json", "html", "markdown", "csv")
RANDOM = "random"

_WITH_VALUES = {
    "seed": ("N|random", "Use this seed for every check, except against a baseline"),
    "runs": ("N", "Run exactly this many replicates, except against a baseline"),
    "max-time": ("SECONDS", "Stop after this time; unfinished checks fail as undecided"),
    "journal": ("FOLDER", "Where results are kept for --calib-resume (default: in pytest's cache)"),
    "progress": ("SECONDS", "Time between progress lines in a log; 0 turns progress off (default: 30)"),
    "against": ("target|baseline", "Judge every check against this, whatever its marker says"),
    "models-against": ("target|baseline", "What to judge the stored models against (default: target)"),
    "models-tol": ("TOL", "The tolerance for the stored models (default: 0.05, and 0.03 against a baseline)"),
    "models-params": (
        "GLOBS",
        "The parameters of the stored models to judge, with commas between (default: all but noise)",
    ),
    "models-quantities": ("NAMES", "Also judge these of GHG, GLG, t95, recharge and drawdown, with commas between"),
    "models-period": ("FIRST,LAST", "The years of those quantities, or one number for the calibration's last years"),
    "models-timeout": ("SECONDS", "A fit of a stored model that takes longer has failed"),
    "decide": ("first|all", "Stop at a check's first failure, or go on until every row has its verdict"),
    "csv": ("PATH", "Write a row for each check and parameter, for Excel"),
    "json": ("PATH", "Write every figure as JSON"),
    "html": ("PATH", "Write a self-contained page with plots"),
    "markdown": ("PATH", "Write a summary in Markdown"),
}
_SWITCHES = {
    "resume": "Reuse the runs in the journals, if enough of them come out the same again",
    "quick": f"Pass a check if {limits.QUICK_REPLAYS} runs of its journal or baseline come out the same again",
    "models-correct": "Add corrected intervals to the results of the stored models",
}


def add_options(parser: pytest.Parser) -> None:
    group = parser.getgroup("coverage-calib", "calibration checks")
    for name, (metavar, text) in _WITH_VALUES.items():
        group.addoption(f"--calib-{name}", metavar=metavar, help=text)
        parser.addini(_key(name), text, default=None)
    text = "Check the twin of each solved Pastas model that matches, or that is in a pastastore's folder or zip"
    group.addoption("--calib-models", metavar="GLOB", action="append", help=text)
    parser.addini("calib_models", f"{text}, one glob on each line", type="linelist")
    for name, text in _SWITCHES.items():
        group.addoption(f"--calib-{name}", action="store_true", help=text)
        parser.addini(_key(name), text, type="bool", default=False)
    group.addoption("--calib-replay", metavar="I", help="Run replicate I alone and show it; never a pass")
    group.addoption(
        "--calib-save", action="store_true", help="Write the baselines of the selected baseline=True checks"
    )
    group.addoption(
        "--calib-bisect",
        action="store_true",
        help="For git bisect run: exit with 0 for a pass, 1 for a failed check, and 125 for anything else",
    )
    parser.addini("calib_alpha", "How often a calibrated check may fail (default: 0.001)", default=None)
    parser.addini(
        "calib_beta", "How often a check that is off by twice its tolerance may pass (default: 0.01)", default=None
    )


def _key(name: str) -> str:
    return f"calib_{name.replace('-', '_')}"


@dataclass
class Options:
    """The options as plain data. `models` are from the root folder, and `root` is that as seen from the user's."""

    seed: int | None
    random_seed: bool
    runs: int | None
    replay: int | None
    save: bool
    resume: bool
    quick: bool
    max_time: float | None
    progress: float
    journal: str | None
    decide: str | None
    against: str | None
    models: dict[str, list[str | None]]
    models_params: list[str]
    models_quantities: list[str]
    models_period: list[str]
    models_correct: bool
    models_timeout: float | None
    models_baseline: bool
    models_tol: float | None
    reports: dict[str, str]
    risks: dict[str, float]
    root: str
    encoding: str
    width: int = 80

    @property
    def period(self) -> list[str] | int | None:
        """The period as a call takes it."""
        words = self.models_period
        return int(words[0]) if len(words) == 1 and words[0].isdecimal() else words or None

    @classmethod
    def read(cls, config: pytest.Config) -> Options:
        get = _Reader(config)
        random_seed = get.text("seed") == RANDOM
        progress = get.number("progress", limits.PAUSE)
        risks = {name: get.number(name, limits.RISK) for name in ("alpha", "beta")}
        against, models_against = (get.choice(name, ("target", "baseline")) for name in ("against", "models-against"))
        options = cls(
            seed=None if random_seed else get.number("seed", limits.SEED, ", or random"),
            random_seed=random_seed,
            runs=get.number("runs", limits.RUNS),
            replay=get.number("replay", limits.REPLICATE),
            save=config.option.calib_save,
            resume=get.switch("resume"),
            quick=get.switch("quick"),
            max_time=get.number("max-time", limits.SECONDS),
            progress=30.0 if progress is None else progress,
            journal=get.path("journal"),
            decide=get.choice("decide", limits.DECIDE),
            against=against,
            models={},
            models_params=get.words("models-params"),
            models_quantities=get.words("models-quantities"),
            models_period=get.words("models-period"),
            models_correct=get.switch("models-correct"),
            models_timeout=get.number("models-timeout", limits.SECONDS),
            models_baseline=(against or models_against) == "baseline",
            models_tol=get.number("models-tol", limits.TOL),
            reports={kind: path for kind in REPORTS if (path := get.path(kind))},
            risks={name: risk for name, risk in risks.items() if risk},
            root=relative(config.rootpath, config.invocation_params.dir),
            encoding=getattr(sys.stdout, "encoding", None) or "utf-8",
        )
        if not set(options.models_quantities) <= set(limits.READY_MADE):
            raise get.refusal("models-quantities", f"among {', '.join(limits.READY_MADE)}")
        if options.models_period:
            from ..wells.quantities import check_period_of

            try:
                check_period_of(options.models_quantities, options.period)
            except ValueError as mistake:
                raise pytest.UsageError(f"--calib-models-period: {mistake}") from None
        if options.save and options.replay is not None:
            raise pytest.UsageError(
                "--calib-replay runs one replicate, which --calib-save cannot store. Use one of them."
            )
        if options.save and config.option.calib_bisect:
            raise pytest.UsageError("--calib-save would accept the change that --calib-bisect seeks. Leave it out.")
        if len(set(options.reports.values())) < len(options.reports):
            raise pytest.UsageError("Two calibration reports have the same path. Give each its own.")
        return options


OPTIONS = pytest.StashKey[Options]()


def ini_value(config: pytest.Config, name: str) -> Any:
    """Read a setting. Under [tool.pytest] it keeps its TOML type, which pytest refuses where text is declared."""
    try:
        return config.getini(name)
    except TypeError, pytest.UsageError:
        return config._inicfg[name].value


class _Reader:
    """Reads options. A flag wins over its ini setting."""

    def __init__(self, config: pytest.Config) -> None:
        self._config = config

    def _flag(self, name: str) -> Any:
        return self._config.getoption(_key(name), None)

    def text(self, name: str) -> str | None:
        given = self._flag(name)
        if given is None and name != "replay":
            given = ini_value(self._config, _key(name))
            given = ",".join(map(str, given)) if isinstance(given, list) else given
            return None if given is None or given == "" else str(given)
        return None if given is None else str(given)

    def number[Number: (int, float)](self, name: str, limit: Limit[Number], otherwise: str = "") -> Number | None:
        try:
            return None if (text := self.text(name)) is None else limit.require(name, limit.kind(text))
        except ValueError:
            raise self.refusal(name, limit.wanted + otherwise) from None

    def switch(self, name: str) -> bool:
        return bool(self._flag(name) or self._config.getini(_key(name)))

    def words(self, name: str) -> list[str]:
        return [word.strip() for word in (self.text(name) or "").split(",") if word.strip()]

    def choice(self, name: str, choices: tuple[str, ...]) -> str | None:
        if (text := self.text(name)) not in (None, *choices):
            raise self.refusal(name, " or ".join(choices))
        return text

    def refusal(self, name: str, wanted: str) -> pytest.UsageError:
        where = _key(name) if self._flag(name) is None else f"--calib-{name}"
        return pytest.UsageError(f"{where} is {self.text(name)!r}, but must be {wanted}.")

    def path(self, name: str) -> str | None:
        text = self.text(name)
        start = self._config.rootpath if self._flag(name) is None else self._config.invocation_params.dir
        return None if text is None else str(start / Path(text).expanduser())
