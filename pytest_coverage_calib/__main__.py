"""`python -m pytest_coverage_calib`: the commands that read what runs have left behind."""

import argparse
import shutil
import sys
from contextlib import suppress
from pathlib import Path

from .values import CalibError


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m pytest_coverage_calib", suggest_on_error=True)
    commands = parser.add_subparsers(required=True, title="commands")
    history = commands.add_parser("history", help="find what changed in many JSON reports, and when")
    history.add_argument("reports", nargs="+", metavar="REPORTS", help="files, globs or folders")
    history.add_argument("--html", type=Path, metavar="PATH", help="write a page with plots")
    history.add_argument("--markdown", type=Path, metavar="PATH", help="write a job summary")
    history.add_argument(
        "--fail-on-change", action="store_true", help="exit with 1 if the last report brings a change to light"
    )
    history.set_defaults(run=_history)
    compare = commands.add_parser("compare", help="say in Markdown how two baselines, or folders of them, differ")
    compare.add_argument("old", type=Path, metavar="OLD")
    compare.add_argument("new", type=Path, metavar="NEW")
    compare.set_defaults(run=_compare)
    return parser


def _history(arguments: argparse.Namespace) -> int:
    from .nights.history import history

    for path in (arguments.html, arguments.markdown):
        if path and path.suffix == ".json":  # The flag has most likely taken a report for its own.
            raise CalibError(f"The history would overwrite {path}. Give it its own path, as in --html=history.html.")
    found = history(arguments.reports)
    for path, write in ((arguments.html, found.to_html), (arguments.markdown, found.to_markdown)):
        if path:
            try:
                write(path)
            except OSError as error:
                raise CalibError(f"{path} cannot be written: {error.strerror}. Choose another path.") from None
    _show(f"{found.to_text(shutil.get_terminal_size((120, 0)).columns, sys.stdout.encoding)}\n", sys.stdout.encoding)
    return int(arguments.fail_on_change and bool(found.news))


def _compare(arguments: argparse.Namespace) -> int:
    from .nights.review import review

    text, is_whole = review(arguments.old, arguments.new)
    _show(text, "utf-8")  # Markdown is UTF-8, whatever the console is.
    return int(not is_whole)


def _show(text: str, encoding: str) -> None:
    with suppress(BrokenPipeError):  # As with `| head`.
        sys.stdout.buffer.write(text.encode(encoding))
        sys.stdout.buffer.flush()


def main(words: list[str] | None = None) -> int:
    arguments = _parser().parse_args(words)
    try:
        return int(arguments.run(arguments))
    except CalibError as mistake:
        print(mistake, file=sys.stderr)
        return 2


if __name__ == "__main__":
    sys.exit(main())
