"""The files of a run, all on the controller's machine: journals, and baselines."""

import random
from bisect import bisect_right
from contextlib import closing, suppress
from itertools import accumulate
from pathlib import Path
from typing import NamedTuple

from ...values import CalibError
from .entries import Finished, Input, Key, Span
from .files import write_atomically
from .journal import Journal, folder_of, journals_in, why_not
from .tidying import remove_unused


class Candidate(NamedTuple):
    name: str
    runs: int
    inputs: list[Input]


class Journals(NamedTuple):
    """Those to go on from, fullest first, and why another was passed over."""

    candidates: list[Candidate]
    obstacle: str | None


class Repeat(NamedTuple):
    """A stored batch, and which of its replicates to compute again."""

    batch: bytes
    indices: list[int]


class Archive:
    """Trouble with a journal never stops a check: it ends up in `problems`."""

    def __init__(self, root: Path, journals: Path | None, *, resume: bool) -> None:
        self._root, self._journals, self._resume = root, journals, resume
        self._used: set[Path] = set()
        self._broken: set[Path] = set()
        self._replaced: dict[str, tuple[Path, bytes | None]] = {}
        self.problems: list[str] = []

    def candidates(self, check: str, key: Key, own: str | None) -> Journals:
        """Without --calib-resume only `own` counts, the journal of an owner that died in this run."""
        if self._journals is None or not (self._resume or own):
            return Journals([], None)
        found, reason = [], None
        for path in journals_in(self._folder(check)):
            if not self._resume and path.name != own:
                continue
            if mismatch := why_not(path, key):
                reason = reason or mismatch
                continue
            try:
                journal = Journal(path)
            except OSError:
                reason = reason or "the journal is in use by another run, or cannot be opened"
                continue
            if journal.records:
                size = sum(span.stop - span.start for span, _ in journal.records)
                found.append(Candidate(path.name, size, list(journal.inputs)))
            journal.close()
        return Journals(sorted(found, key=lambda candidate: -candidate.runs), reason)

    def repeats(self, check: str, name: str, count: int) -> list[Repeat]:
        """The first replicate and others at random; none if the file is taken."""
        with suppress(OSError), closing(Journal(self._folder(check) / name)) as journal:
            records = sorted(journal.records, key=lambda record: record[0])
            ends = list(accumulate(span.stop - span.start for span, _ in records))
            chosen: dict[int, list[int]] = {}
            for rank in [0, *sorted(random.Random(name).sample(range(1, ends[-1]), min(count, ends[-1]) - 1))]:
                position = bisect_right(ends, rank)
                chosen.setdefault(position, []).append(records[position][0].stop - ends[position] + rank)
            return [Repeat(records[position][1](), indices) for position, indices in chosen.items()]
        return []

    def undo(self, check: str, journal: Journal | None) -> None:
        """Drop its journal, and put back the baseline that it replaced."""
        with suppress(OSError):
            if check in self._replaced:
                path, content = self._replaced.pop(check)
                path.unlink() if content is None else write_atomically(path, content)
            if journal:
                journal.path.unlink()

    def open(self, check: str, key: Key, adopt: str | None) -> Journal | None:
        if self._journals is None:
            return None
        folder = self._folder(check)
        if adopt:
            try:
                return Journal(folder / adopt)
            except OSError:
                pass  # Another run took it in the meantime.
        try:
            return Journal.create(folder, check, key)
        except OSError as error:
            self.note(error)
            return None

    def append(self, journal: Journal, inputs: list[Input], results: list[Finished]) -> None:
        if journal.path not in self._broken:
            try:
                journal.note_inputs(inputs)
                for span, payload, is_error in results:
                    if not is_error:
                        journal.append(span, payload)
            except OSError as error:
                self._broken.add(journal.path)
                self.note(error)

    def keep(self, name: str, key: Key, inputs: list[Input], content: bytes) -> None:
        if journal := self.open(name, key, None):
            self.append(journal, inputs, [Finished(Span(0, 1), content)])
            journal.close(finished=True)

    def tidy(self) -> None:
        if self._journals and self._used:
            remove_unused(self._journals, self._used)

    def _folder(self, check: str) -> Path:
        assert self._journals
        self._used.add(folder := folder_of(self._journals, check))
        return folder

    def note(self, error: OSError) -> None:
        problem = (
            f"The journal in {self._journals} cannot be written: {error.strerror or error}. The verdicts stand, but "
            "--calib-resume would repeat work. Free some space, or choose another folder with --calib-journal."
        )
        if problem not in self.problems:
            self.problems.append(problem)

    def read(self, path: Path) -> bytes | None:
        try:
            return (self._root / path).read_bytes()
        except FileNotFoundError:
            return None
        except OSError as error:
            raise CalibError(f"The baseline {path} cannot be read: {error.strerror}. Check its permissions.") from None

    def write(self, check: str, path: Path, content: bytes) -> None:
        try:
            # A checkout with Windows line ends holds the same baseline, and is left as it is.
            if ((old := self.read(path)) or b"").replace(b"\r\n", b"\n") != content:
                write_atomically(self._root / path, content)
                self._replaced[check] = self._root / path, old
        except OSError as error:
            raise CalibError(
                f"The baseline {path} cannot be written: {error.strerror}. Any old one is unchanged. Make room or "
                "allow writing there, and save again."
            ) from None
