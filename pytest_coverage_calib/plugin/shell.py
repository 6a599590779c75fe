"""Commands that work when they are pasted: into a POSIX shell or, on Windows, into cmd.exe and PowerShell alike."""

import os
import re
import shlex

_PLAIN = re.compile(r"[\w\-./\\:=]+")
# Even between double quotes one of the two acts on these.
_EXPANDED = re.compile(r'[$`%"]')


def shell_join(words: list[str]) -> str:
    return join_for_windows(words) if os.name == "nt" else shlex.join(words)


def join_for_windows(words: list[str]) -> str:
    return " ".join(map(_quoted, words))


def _quoted(word: str) -> str:
    test, _, case = word.partition("[")
    if "::" in test and _EXPANDED.search(case):
        word = test  # That selects all its cases.
    if _PLAIN.fullmatch(word):
        return word
    # A backslash before a quote would take its meaning away.
    return '"' + re.sub(r'(\\*)("|$)', lambda found: 2 * found[1] + 2 * found[2], word) + '"'
