"""What a twin tells the reports and the baseline about itself."""

from typing import Any

import numpy as np

from ..fits.pastas_api import has_custom_noise_model
from ..synthetic.noise import Process
from ..values import TwinNote
from .original import Original


def describe(original: Original, fitted: Original, noise: Any, split: Any, alterations: list[str]) -> TwinNote:
    note: TwinNote = {
        "source": original.source,
        "noise": _residual_noise(original, noise) if isinstance(noise, str) else _given_noise(noise),
        "start": _start(original) if fitted.free == original.free else "those of fit_as",
        "solve": _settings(fitted, split),
    }
    return {**note, "altered": "; ".join(alterations)} if alterations else note


def _residual_noise(original: Original, choice: str) -> str:
    noise, process = original.noise, original.noise.process
    kind = "the residuals' innovations with random signs" if choice == "wild" else "Gaussian"
    if choice == "own":
        shape = original.noise_shape
        kind = kind if shape.values is None else "skewed like the residuals"
        if shape.sizes is not None:
            kind += f", {shape.sizes.min():.2g} to {shape.sizes.max():.2g} times its usual size by season and head"
    times = ", ".join(f"{name.removeprefix('noise_')}={days:.3g} days" for name, days in process.truth.items())
    sizes = process.sigma * np.atleast_1d(noise.of_values * noise.of_innovations)
    sigma = f"{sizes.min():.3g} to {sizes.max():.3g} by weight" if noise.is_weighted else f"{process.sigma:.3g}"
    text = f"{kind}, {type(process).__name__} with sigma={sigma}, {times}, from the residuals"
    if noise.overrules_model:
        assumed = ", ".join(f"{name}={original.optimum[name]:.3g}" for name in original.noise_names)
        return f"{text}, where the model has {assumed}"
    return text


def _given_noise(noise: Any) -> str:
    return f"as given, {noise if isinstance(noise, Process) else getattr(noise, '__name__', noise)}"


def _start(original: Original) -> str:
    values = ", ".join(f"{name}={value:.4g}" for name, value in original.start.items())
    if original.starts_at_optimum:
        return (
            f"{values}. These are the optimum to within a standard error, as after solve(initial=False), so each "
            "refit starts at the truth and wrong optima stay hidden"
        )
    return values


def _settings(original: Original, split: Any) -> str:
    remembered = {key: original.solved.settings[key] for key in ("freq", "freq_obs")}
    shown = original.settings | remembered | ({} if split is None else {"tmax": split})
    return ", ".join(f"{key}={_brief(value)}" for key, value in shown.items() if value is not None)


def _brief(value: Any) -> str:
    return "given" if np.ndim(value) else str(value).removesuffix(" 00:00:00")


def revisions(original: Original, noise: Any) -> list[str]:
    """Why these twins may differ from those in a baseline that has no twin recipe."""
    found = ["twins keep the stored window and every head"] if original.window_is_wider_than_heads else []
    if isinstance(noise, str):
        if original.noise.is_weighted:
            found.append("the noise of twins follows the weights")
        elif original.noise.overrules_model or has_custom_noise_model(original.solved):
            found.append("the noise of twins comes from the residuals, whatever the noise model assumes")
    return found
