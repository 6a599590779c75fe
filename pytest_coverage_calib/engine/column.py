"""The names under which replicates record."""

from collections.abc import Sequence
from fnmatch import fnmatchcase
from typing import Literal, NamedTuple

from .. import text

Kind = Literal["parameter", "band", "level", "pair"]
_KIND_BY_SOURCES: tuple[Kind, ...] = ("parameter", "level", "pair")


class Column(NamedTuple):
    """One thing that every replicate records. Its fields are as files store them; `kind` says what it is.

    `group` is the start of its name: "", "label/" or "band:". A view is `of` one parameter, or of a pair, at a `level`
    of its own. No pattern matches a view.
    """

    name: str
    short_name: str
    group: str
    is_band: bool
    nuisance: bool
    level: float = 0.0
    of: tuple[str, ...] = ()

    @classmethod
    def parameter(cls, short_name: str, group: str = "", *, nuisance: bool = False) -> Column:
        return cls(group + short_name, short_name, group, False, nuisance)

    @classmethod
    def view(cls, sources: Sequence[Column], level: float, sign: str = "+") -> Column:
        """Name one parameter at another level, or the sum or difference of two."""
        first, *others = sources
        ending = f"{sign} {others[0].short_name}" if others else f"at {text.level(level)}"
        named = cls.parameter(f"{first.short_name} {ending}", first.group)
        return named._replace(level=level, of=tuple(source.name for source in sources))

    @property
    def kind(self) -> Kind:
        return "band" if self.is_band else _KIND_BY_SOURCES[len(self.of)]

    @property
    def is_view(self) -> bool:
        return bool(self.of)

    def matches(self, pattern: str) -> bool:
        return not self.is_view and any(
            name == pattern or fnmatchcase(name, pattern) for name in (self.name, self.short_name)
        )
