"""`compare`: two baselines, or two folders of them, as Markdown for a pull request."""

from collections import Counter
from pathlib import Path
from typing import NamedTuple

from ..engine.judging.baseline import Baseline
from ..engine.judging.comparison import compare, stored_figures
from ..engine.result import ComparedRow, Comparison
from ..engine.storage import baseline_file
from ..limits import BASELINES
from ..reports import comparison, markup
from ..values import CalibError

_WORST_FIRST = ("unreadable", "changed", "removed", "new", "saved again within the limits", "identical")


class Entry(NamedTuple):
    """What became of one baseline, as one of `_WORST_FIRST`."""

    fate: str
    name: str
    blocks: list[str]


def review(old: Path, new: Path) -> tuple[str, bool]:
    """Give the account, and whether every file could be read."""
    for path in (old, new):
        if not path.exists():
            raise CalibError(f"{path} does not exist. Give two baselines, or two folders that hold baselines.")
    if old.is_dir() != new.is_dir():
        raise CalibError(f"Of {old} and {new}, one is a folder and one is not. Give two baselines, or two folders.")
    before, after = (_baselines_in(path) if path.is_dir() else {"": path} for path in (old, new))
    for place in before.keys() - after.keys():  # Its test may have moved to another folder.
        same = [other for other in after.keys() - before.keys() if Path(other).parts[-2:] == Path(place).parts[-2:]]
        if len(same) == 1:
            before[same[0]] = before.pop(place)
    entries = [_entry(before.get(place), after.get(place)) for place in sorted(before | after)]
    entries.sort(key=lambda entry: _WORST_FIRST.index(entry.fate))
    fates = Counter(entry.fate for entry in entries)
    tally = ", ".join(f"{count} {fate}" for fate, count in fates.items()) or "none in either folder"
    sections = ([f"### {fate.capitalize()}: {markup.text(name)}", *blocks] for fate, name, blocks in entries if blocks)
    text = markup.document([f"## Baselines: {tally}"], sections, "The rest does not fit; compare fewer folders.")
    return text, not fates["unreadable"]


def _baselines_in(root: Path) -> dict[str, Path]:
    found = {}
    for folder, subfolders, files in root.walk():
        subfolders[:] = [name for name in subfolders if not name.startswith(".")]
        is_ours = BASELINES in (root.resolve() / folder.relative_to(root)).parts
        for path in (folder / name for name in files if name.endswith(".txt")):
            if is_ours or baseline_file.check_of(path):
                found[path.relative_to(root).as_posix()] = path
    return found


def _entry(old: Path | None, new: Path | None) -> Entry:
    try:
        before, after = (path and _load(path) for path in (old, new))
    except CalibError as mistake:
        return Entry("unreadable", (new or old or Path()).name, [markup.paragraph(str(mistake))])
    if not (before and after):
        only = before or after
        assert only
        figures = stored_figures(only)
        rows = [ComparedRow(one.name, one.kind, None, figures[one.name]) for one in only.columns]
        grid = comparison.grid(Comparison((0, only.runs), {}, None, rows))
        said = f"{only.runs} runs of {100 * only.level:g}% intervals{' are no longer stored' if before else ''}."
        table = markup.table(grid._replace(header=grid.header[:-1], rows=[row[:-1] for row in grid.rows]))
        return Entry("new" if after else "removed", only.check, [markup.paragraph(said), table])
    if baseline_file.dumps(before) == baseline_file.dumps(after):
        return Entry("identical", after.check, [])
    found = compare(before, after)
    blocks = [*map(markup.paragraph, comparison.findings(found)), markup.table(comparison.grid(found))]
    return Entry("changed" if comparison.has_changed(found) else "saved again within the limits", after.check, blocks)


def _load(path: Path) -> Baseline:
    try:
        return baseline_file.loads(path.read_bytes(), str(path))
    except OSError as error:
        raise CalibError(f"The baseline {path} cannot be read: {error.strerror}.") from None
