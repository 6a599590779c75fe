"""The names under which replicates record."""

from fnmatch import fnmatchcase
from typing import NamedTuple


class Column(NamedTuple):
    """A parameter, or a stretch of a band. `group` is the start of its name: "", "label/" or "band:"."""

    name: str
    short_name: str
    group: str
    is_band: bool
    nuisance: bool

    def matches(self, pattern: str) -> bool:
        return any(name == pattern or fnmatchcase(name, pattern) for name in (self.name, self.short_name))
