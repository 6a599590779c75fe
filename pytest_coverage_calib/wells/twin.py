"""The twin of a real model: its optimum as the truth, its own times, and fresh noise."""

from copy import copy
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..fits import pastas_api
from ..fits.pastas_fit import NoiseChoice, choose_noise_model
from ..synthetic.curves import TrueCurves
from ..synthetic.global_random import stream
from ..synthetic.noise import Noise, check_noise
from ..synthetic.truth import Truth, noise_truth
from ..values import Array, CalibError
from .altered import Design
from .derived import true_values
from .extremes import Extreme
from .original import Original
from .period import check_period
from .quantities import quantities_of
from .residual_noise import true_noise_of_heads

_RECORDS = 64


@dataclass(frozen=True, eq=False)
class Twin(TrueCurves):
    """One simulated record of a real model: its `head`, and the `truth` that it was made with."""

    truth: dict[str, float]
    head: pd.Series
    _original: Original
    _fitted: Original
    _later_noise: Array
    _shaped: Any = None
    """What the noise was drawn from, if that is not Gaussian."""

    @property
    def clean(self) -> pd.Series:
        return self._original.clean.iloc[: len(self.head)].copy()

    def model(self, noise_model: NoiseChoice = "auto") -> pastas_api.Model:
        """A copy of the original on these heads, which a solve starts from the stored initial values."""
        model = self._fitted.with_heads(self.head, self._earlier_end)
        pastas_api.set_noise_model(model, choose_noise_model(noise_model, self._fitted.noise_model))
        return model

    @property
    def solve_settings(self) -> dict[str, Any]:
        """Keywords for `Model.solve`."""
        return self._fitted.settings | ({"tmax": self._earlier_end} if self._earlier_end else {})

    def truth_with(self, quantities: Any, period: Any = None) -> dict[str, float]:
        """The truth for `corrected_intervals` with these quantities and this period."""
        solved, truth = self._original.solved, copy(self.truth)
        own = quantities_of(solved, quantities, check_period(period))
        truth.update(true_values(solved, own, self.truth))
        for name, one in own.items():
            if one.extreme and self._shaped:
                truth[name] += self._shift_of(one.extreme)
        return truth

    @property
    def held_out(self) -> pd.Series:
        """The truth for `prediction_interval`: noisy heads after the split, on the model's time grid."""
        if not len(self._later_noise):
            raise CalibError("This twin has no held-out heads. Make it with synthetic.like(model, split='2012').")
        times = self._original.clean.index[len(self.head) :]
        grid = self.simulation(tmax=times[-1])
        nearest, first = np.unique(grid.index.get_indexer(times, method="nearest"), return_index=True)
        return (grid.iloc[nearest] + self._later_noise[first]).rename(self.head.name)

    def _shift_of(self, extreme: Extreme) -> float:
        """Find how far its own noise moves a GHG or GLG from that of Gaussian noise, as readings would show it."""
        original, rng = self._original, stream(0)
        clean, simulation = original.clean, original.solved.simulate(original.optimum.to_numpy()).to_numpy()
        heads = np.array([clean.to_numpy() + self._shaped(rng, clean.index) for _ in range(_RECORDS)])
        noise = true_noise_of_heads(getattr(self.truth, "noise", None), original.solved)
        return found.shift if (found := extreme.measured(clean.index, heads, simulation, noise)) else 0.0

    @property
    def _earlier_end(self) -> pd.Timestamp | None:
        return self._fitted.earlier_end(len(self.head)) if len(self._later_noise) else None

    @property
    def _made_by(self) -> tuple[pastas_api.Model, pd.Series]:
        return self._original.solved, self._original.optimum


def require_kind_of_noise(name: str) -> str:
    if name not in ("own", "gaussian", "wild"):
        raise CalibError(f"noise={name!r} is not known. Write 'auto', 'own', 'gaussian', 'wild' or a process.")
    return name


def choose_noise(original: Original, choice: Any, *, at_other_times: bool = False) -> tuple[Noise, Any]:
    """What to draw from, and the process that knows its true parameters."""
    if isinstance(choice, str):
        require_kind_of_noise(choice)
        if at_other_times and (choice != "gaussian" or original.noise.is_weighted):
            raise CalibError(
                f"The {'weighted' if choice == 'gaussian' else choice} noise of {original.source} exists only at its "
                f"own times. With times=, pass a process, such as noise={original.noise.process}."
            )
        noise = original.noise
        return {"own": original.own_noise, "gaussian": noise.gaussian, "wild": noise.wild}[choice], noise.overall
    check_noise(choice)
    return choice, choice


def make_twin(design: Design, process: Any, noise: Array, split: Any, shaped: Any = None) -> Twin:
    original, fitted = design.source, design.fitted
    truth = {name: float(original.optimum[name]) for name in original.physical}
    truth |= noise_truth(process, original.noise_names, original.free)
    if split is not None and any(pastas_api.is_a(one, "ChangeModel") for one in original.solved.stressmodels.values()):
        raise CalibError(
            f"split={split!r} cannot be used with {original.source}: Pastas scales a ChangeModel's transition to the "
            "window, so a shorter one has another truth. Leave split= out."
        )
    count = len(noise) if split is None else original.earlier_count(split)
    unshared = set(original.physical) - set(fitted.free)
    known = Truth({name: truth[name] for name in truth if name not in unshared}, process, original.optimum.to_dict())
    known.burn = getattr(fitted, "burn", None)
    if design.alterations:
        known.model, known.is_partial = original.solved, fitted.free != original.free
    return Twin(known, (original.clean + noise).iloc[:count], original, fitted, noise[count:], shaped)
