"""Defines what workers say to the dispatcher. Each request is typed with its answer; both travel as plain data."""

from typing import Any, NamedTuple, Protocol

from msgspec import Struct

from ..result import CheckResult, Worst
from ..storage.entries import Finished, Key, Span

# Why a check stops without a verdict. Each is filled in with the user's spelling.
OUT_OF_TIME = "{0.max_time} ran out"
OUT_OF_SHARE = "its share of {0.max_time} ran out"
BROKEN = "the executor broke, since one of its workers died"
CANCELLED = "the run was stopped"
INTERRUPTED = "the run was interrupted"


class Request[Answer](Struct, tag=True):
    pass


class Link(Protocol):
    """The dispatcher itself, or a channel to it."""

    def ask[Answer](self, request: Request[Answer]) -> Answer: ...


# Any worker


class Software(NamedTuple):
    """The versions that a worker imports, and the folders of those that are not the installed ones."""

    versions: dict[str, str]
    folders: dict[str, str]


class Announce(Request[None]):
    """What it collected: each check's identity and test id, and those that must each get a share of the time."""

    titles: dict[str, str]
    unused_baselines: list[str]
    sharing_time: tuple[str, ...] = ()
    software: Software | None = None


class Time(NamedTuple):
    """Why no check should start, and how long fits may go on."""

    stop: str | None
    seconds_for_fits: float


class AskTime(Request[Time]):
    pass


class News(NamedTuple):
    """`limit` is the most runs to lease, `known` a batch for helpers to reproduce, and `replay` stored runs to redo."""

    limit: int
    known: bytes | None = None
    worst: Worst | None = None
    replay: tuple[int, ...] = ()


class Orders(Struct):
    """For the owner, `ready` has the next batches, `replayed` the replays, and `fatal` a run that kills its worker."""

    stop: str | None
    lease: Span | None = None
    known: bytes | None = None
    ready: tuple[bytes, ...] = ()
    replayed: tuple[bytes, ...] = ()
    others_run: bool = False
    fatal: int | None = None


class Exchange(Request[Orders]):
    """Fitter in results, and ask for `lease_size` more replicates. Only the owner has `news`."""

    worker: str
    attempt: int
    results: list[Finished]
    lease_size: int
    news: News | None = None


class ReportLate(Request[None]):
    """A failure outside the worker's own tests, as pytest's data, which xdist would not pass on."""

    report: dict[str, Any]


# Owners


class ReadBaseline(Request[bytes | None]):
    path: str


class WriteBaseline(Request[None]):
    check: str
    path: str
    content: bytes


class Keep(Request[None]):
    """Keep a result that is no replicate: for this run and, if its `inputs` are known, for later ones."""

    name: str
    inputs: str | None
    content: bytes


class Recall(Request[bytes | None]):
    name: str
    inputs: str | None


class Claim(Request[bool]):
    """Ask to be the one worker that does this piece of work."""

    name: str


class Opened(NamedTuple):
    """`stored` are the journal's runs, which need no replay if it `has_same_inputs`. `obstacle` is why it has none.

    `raised` are the replicates that raised since the check's last verdict.
    """

    attempt: int
    stored: list[Span]
    has_same_inputs: bool
    obstacle: str | None = None
    raised: tuple[int, ...] = ()


class Open(Request[Opened]):
    """`inputs` is a digest of all that the runs depend on, if that is known."""

    worker: str
    check: str
    key: Key
    inputs: str | None
    limit: int
    seed: int
    twin_noise: str
    stops_early: bool
    shared: bool


class Restart(Request[Opened]):
    """Leave a journal whose runs come out differently now, for the next one or a new one."""

    attempt: int


class Close(Request[None]):
    """With the figures of a check that was stopped: after an interrupt its test's report does not arrive.

    It is `finished` if it has a verdict, by the full rule.
    """

    attempt: int
    finished: bool
    figures: CheckResult | None = None
    raised: int | None = None


class TimesOut(Request[None]):
    """Something else will end the owner after this time, which is no crash to recover from."""

    check: str
    seconds: float


class Ended(Request[None]):
    """Sent after a test's reruns too, so that helpers stay for them."""

    check: str


# Helpers


class Assignment(NamedTuple):
    attempt: int
    check: str
    seed: int
    twin_noise: str


class Offer(NamedTuple):
    assignment: Assignment | None = None
    more_may_come: bool = False


class FindWork(Request[Offer]):
    worker: str


class Leave(Request[None]):
    worker: str
    assignment: Assignment
    withdrawal: str | None
