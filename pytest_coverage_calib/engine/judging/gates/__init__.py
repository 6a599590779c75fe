"""The rules. Every module here has one, and is found without being named anywhere."""

from importlib import import_module
from pkgutil import iter_modules

from ..gate import Gate

for _module in iter_modules(__path__):
    import_module(f"{__name__}.{_module.name}")

GATES: list[type[Gate]] = sorted(Gate.__subclasses__(), key=lambda kind: kind.rank)
