"""The parameters that Pastas 2 names or scales otherwise than Pastas 1."""

import math
from typing import NamedTuple

from .pastas_api import Model, is_a

_RESPONSES = {"rfunc": "", "rfunc1": "_1", "rfunc2": "_2"}


class Renaming(NamedTuple):
    """A parameter's name in each version. Its value in Pastas 2 is `factor` times that in Pastas 1."""

    in_1: str
    in_2: str
    factor: float = 1.0


def renamings(model: Model) -> list[Renaming]:
    found = []
    for name, stress in model.stressmodels.items():
        for attribute, part in _RESPONSES.items():
            if is_a(getattr(stress, attribute, None), "One"):
                found.append(Renaming(f"{name}{part}_d", f"{name}{part}_A"))
        if is_a(stress, "WellModel"):
            found.append(Renaming(f"{name}_b", f"{name}_b", 1 / math.log(10)))
    if is_a(model.transform, "ThresholdTransform"):
        name = model.transform.name
        found += [Renaming(f"{name}_1", f"{name}_d"), Renaming(f"{name}_2", f"{name}_f")]
    return found
