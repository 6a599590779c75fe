"""The names under which replicates record."""

from fnmatch import fnmatchcase
from typing import NamedTuple


class Column(NamedTuple):
    """A parameter, or a stretch of a band. `group` is the start of its name: "", "label/" or "band:".

    A view is `of` one parameter, or of a pair, at a `level` of its own. No pattern matches it.
    """

    name: str
    short_name: str
    group: str
    is_band: bool
    nuisance: bool
    level: float = 0.0
    of: tuple[str, ...] = ()

    def matches(self, pattern: str) -> bool:
        return not self.of and any(
            name == pattern or fnmatchcase(name, pattern) for name in (self.name, self.short_name)
        )
