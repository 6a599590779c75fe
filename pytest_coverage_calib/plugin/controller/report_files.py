"""The report files, which only the controller writes."""

from pathlib import Path
from typing import TYPE_CHECKING

import pytest

from ...engine.storage.files import write_report

if TYPE_CHECKING:
    from ...engine.result import RunResult


def empty_reports(reports: dict[str, str]) -> None:
    """Empty the files first, so that a bad path shows now and a run that is killed leaves no old green report."""
    for kind, path in reports.items():
        if path.endswith((".py", ".pas")):  # The flag has most likely taken the next argument for its own.
            raise pytest.UsageError(f"--calib-{kind} would overwrite {path}. Give the report a path of its own.")
    for mode in ("a", "w"):
        for kind, path in reports.items():
            try:
                Path(path).parent.mkdir(parents=True, exist_ok=True)
                Path(path).open(mode).close()
            except OSError as error:
                raise pytest.UsageError(
                    f"--calib-{kind} cannot write {path}: {error.strerror}. Choose another path."
                ) from None


def write_reports(reports: dict[str, str], run: RunResult) -> tuple[list[str], bool]:
    """Write each report. Returns what to tell the user, and whether all were written."""
    from ...engine.versions import main_versions

    run.versions = run.versions or main_versions()
    lines, complete = [], True
    for kind, path in reports.items():
        try:
            write_report(Path(path), _render(kind, run))
            lines.append(f"Wrote {path}")
        except OSError as error:
            lines.append(
                f"--calib-{kind} cannot write {path}: {error.strerror}. Free some space, and run again with "
                "--calib-resume."
            )
            complete = False
    return lines, complete


def _render(kind: str, run: RunResult) -> str:
    if kind == "html":
        from ...reports.html import to_html

        return to_html(run)
    if kind == "csv":
        from ...reports.spreadsheet import to_csv

        return to_csv(run)
    from ...reports.data import to_json
    from ...reports.markdown import to_markdown

    return to_json(run) if kind == "json" else to_markdown(run)
