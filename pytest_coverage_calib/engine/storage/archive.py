"""The files of a run, all on the controller's machine: journals, and baselines."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from pathlib import Path

from ...values import AS_FLAGS, CalibError, Spelling
from .entries import Finished, Key, Span
from .files import write_atomically
from .journal import Journal, folder_of, journals_in, notes_of_errors, why_not
from .tidying import remove_unused


class Archive:
    """Reads and writes for all checks. Trouble with a journal never stops one: it ends up in `problems`."""

    def __init__(self, root: Path, journals: Path | None, *, resume: bool, spelling: Spelling = AS_FLAGS) -> None:
        self._root, self._journals, self._resume = root, journals, resume
        self._spelling = spelling
        self._kept: dict[str, bytes] = {}
        self._used: set[Path] = set()
        self._broken: set[Path] = set()
        self._replaced: dict[str, tuple[Path, bytes | None]] = {}
        self.problems: list[str] = []

    def candidates(self, check: str, key: Key, own: Path | None) -> tuple[list[Path], str | None]:
        """Find the journals to go on from, fullest first, and why another was passed over.

        Without --calib-resume only `own` counts, the journal of an owner that died in this run.
        """
        if self._journals is None:
            return [], None
        obstacles = {
            path: why_not(path, key) for path in journals_in(self._folder(check)) if self._resume or path == own
        }
        found = [path for path, obstacle in obstacles.items() if not obstacle]
        with suppress(OSError):  # Another run may be tidying up.
            found = sorted(found, key=lambda path: (path != own, -path.stat().st_size))
        return found, None if found else next(iter(obstacles.values()), None)

    def errors(self, check: str) -> list[int]:
        """List the replicates that raised since the check's last verdict. Its journals do not hold those."""
        notes = notes_of_errors(self._folder(check)) if self._journals else []
        return [int(path.name.partition("-")[2]) for path in notes]

    def note_end(self, check: str, *, finished: bool, raised: int | None) -> None:
        if self._journals:
            with suppress(OSError):
                for path in notes_of_errors(self._folder(check)) if finished else ():
                    path.unlink()
                if raised is not None:
                    (self._folder(check) / f"raised-{raised}").touch()

    def adopt(self, path: Path) -> Journal | None:
        """Open a journal to go on with, unless another run has it."""
        with suppress(OSError):
            return Journal(path)
        return None

    def create(self, check: str, key: Key, inputs: str | None) -> Journal | None:
        if self._journals is None:
            return None
        try:
            journal = Journal.create(self._folder(check), check, key)
        except OSError as error:
            self.note(error)
            return None
        self.note_inputs(journal, inputs)
        return journal

    def undo(self, check: str, journal: Journal | None) -> None:
        """Drop its journal, and put back the baseline that it replaced."""
        with suppress(OSError):
            if check in self._replaced:
                path, content = self._replaced.pop(check)
                path.unlink() if content is None else write_atomically(path, content)
            if journal:
                journal.path.unlink()

    def note_inputs(self, journal: Journal, inputs: str | None) -> None:
        with self._writing(journal):
            journal.note_inputs(inputs)

    def append(self, journal: Journal, inputs: str | None, results: list[Finished]) -> None:
        with self._writing(journal):
            for span, payload, is_error in results:
                if not (is_error or journal.path in self._broken):
                    if not journal.has_inputs(inputs):  # Its runs are now of two kinds.
                        journal.note_inputs(None)
                    journal.append(span, payload)

    @contextmanager
    def _writing(self, journal: Journal) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._broken.add(journal.path)
            self.note(error)

    def keep(self, name: str, inputs: str | None, content: bytes) -> None:
        """Keep a result that is no replicate. If its inputs are known, it is also stored as a journal of one record."""
        self._kept[name] = content
        if inputs and (journal := self.create(name, {}, inputs)):
            self.append(journal, inputs, [Finished(Span(0, 1), content)])
            journal.close(finished=True)

    def recall(self, name: str, inputs: str | None) -> bytes | None:
        """Give what was kept in this run, or stored under the same inputs."""
        if name in self._kept or not inputs:
            return self._kept.get(name)
        for journal in filter(None, map(self.adopt, self.candidates(name, {}, None)[0])):
            with closing(journal):
                if journal.records and journal.has_inputs(inputs):
                    return journal.records[0][1]()
        return None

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
            f"{self._spelling.resume} would repeat work. Free some space, or choose another folder with "
            f"{self._spelling.journal}."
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
