"""True parameters that also know what else a derived quantity can depend on."""

from collections.abc import Mapping
from typing import Any

from .noise import Noise, Process


class Truth(dict[str, float]):
    """A plain mapping of the free parameters. `fixed` has the others, and `noise` is what was drawn from.

    An altered twin's has the `model` that its heads came from. It `is_partial` if the fit has another structure.
    """

    model: Any = None
    is_partial = False
    burn: int | None = None

    def __init__(self, free: Mapping[str, float], noise: Noise, fixed: Mapping[str, float] | None = None) -> None:
        super().__init__(free)
        self.noise, self.fixed = noise, fixed or {}

    @property
    def knows_noise(self) -> bool:
        return self.noise is None or isinstance(self.noise, Process)


def noise_truth(noise: Noise, noise_names: list[str], free: list[str]) -> dict[str, float]:
    """Give the true parameters of a noise process, by the names of a model's noise model, unless it fixes them."""
    own = {f"noise_{name.rpartition('_')[2]}": name for name in noise_names}
    values = noise.truth if isinstance(noise, Process) else {}
    return {own.get(name, name): value for name, value in values.items() if name not in own or own[name] in free}
