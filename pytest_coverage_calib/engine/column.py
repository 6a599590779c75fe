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

    def as_view_of(self, sources: list["Column"]) -> "Column":
        """The same view of renamed parameters. Its name begins with the first, and for a pair ends with the second."""
        of = tuple(source.name for source in sources)
        name = of[0] + self.name.removeprefix(self.of[0])
        if len(of) == 2:
            name = name.removesuffix(self.of[1].removeprefix(self.group)) + sources[1].short_name
        return self._replace(name=name, short_name=name.removeprefix(self.group), of=of)
