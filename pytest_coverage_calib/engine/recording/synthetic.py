"""The `synthetic` fixture. Pandas is imported only by the methods that need it."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from ...fits.polynomial import coefficient_names
from ...synthetic.noise import Noise, Process, check_noise, draw
from ...synthetic.polynomial import Polynomial, declared_sigma, numbers
from ...synthetic.truth import Truth
from ...values import Array
from .fingerprint import fingerprint_of
from .replicate import Replicate

if TYPE_CHECKING:
    from ...synthetic.heads import Heads
    from ...synthetic.model_heads import ModelHeads
    from ...wells.twin import Twin


class Synthetic:
    """Makes data with a known truth. Its noise has a stream of its own, apart from `calib.rng`."""

    def __init__(self, replicate: Replicate) -> None:
        self._replicate = replicate

    def noise(self, process: Noise, times: Any) -> Array:
        """Draw one value of noise for each time; times are dates, or numbers of days."""
        return self._draw(process, times, np.zeros(len(times)))

    def heads(
        self,
        rain: Any,
        *,
        A: float,
        a: float,
        d: float,
        n: float | None = None,
        noise: Noise,
        evap: Any = None,
        f: float | None = None,
        name: str = "rain",
        tmin: Any = None,
        tmax: Any = None,
        times: Any = None,
    ) -> "Heads":
        """Simulate heads: the level `d` plus the response to `rain + f * evap`, Gamma or, without `n`, exponential.

        The step response is A P(n, t/a), with P the regularised incomplete gamma function, and is cut off at 0.999 A. A
        step's rain already acts on that step's head, and `times` between steps are interpolated. tmax="1999" takes in
        all of 1999.

        Rain may be unsorted, repeat rows, have NaN at its ends, or be in a time zone, whose clock times are kept. Gaps,
        conflicting duplicates and too short a warm-up are errors.
        """
        from ...synthetic.heads import Heads, Recipe, aquifer_for

        aquifer = aquifer_for(Recipe(name, A, a, d, n, f, tmin, tmax), rain, evap, times)
        clean = aquifer.clean
        head = clean + self._draw(noise, clean.index, clean.to_numpy())
        if isinstance(noise, Process):
            return Heads(head, Truth(aquifer.recipe.truth | noise.truth, noise), aquifer, noise.noise_model)
        return Heads(head, Truth(aquifer.recipe.truth, noise), aquifer, None)

    def from_model(
        self,
        model: Any,
        truth: Mapping[str, float],
        noise: Noise = None,
        times: Any = None,
        *,
        solve: Mapping[str, Any] | None = None,
    ) -> "ModelHeads":
        """Simulate heads with any Pastas model, which need not be solved and is not changed.

        `truth` has a value for each free parameter but the noise model's. A fixed one keeps the model's value, unless
        `truth` has another. `times` are by default those of the model's own heads. `solve` has the keywords for every
        solve; its `tmin`, `tmax`, `freq` and `warmup` hold for the simulation too.

        The fit starts from the model's initial values. A constant that starts at the mean of the model's own heads, as
        Pastas sets it, starts at that of the simulated ones.
        """
        from ...fits.pastas_names import renamings
        from ...synthetic.model_heads import ModelHeads, true_model

        true = true_model(model, truth, times, solve or {})
        drawn = self._draw(noise, true.clean.index, true.clean.to_numpy(), by_pastas=True)
        self._replicate.note.renamings += renamings(model) if self._replicate.is_detailed else []
        return ModelHeads(true.clean + drawn, true.truth_under(noise), true, noise)

    def polynomial(self, coefficients: Any, x: Any, *, noise: Noise, sigma: Any = None) -> Polynomial:
        """Simulate noisy points of a polynomial, whose coefficients come highest power first.

        `sigma` is the error that the fit is told, by default the true one.

        `sigma` is a number, a vector or a covariance matrix.
        """
        coefficients, x = numbers("coefficients", coefficients), numbers("x", x)
        clean = np.polyval(coefficients, x)
        y = clean + self._draw(noise, x, clean)
        truth = dict(zip(coefficient_names(len(coefficients) - 1), coefficients.tolist(), strict=True))
        return Polynomial(x, y, declared_sigma(noise, x, sigma), clean, truth)

    def like(
        self,
        model_or_path: Any,
        noise: Noise | str = "auto",
        *,
        split: Any = None,
        solve: Mapping[str, Any] | None = None,
        times: Any = None,
        stresses: Mapping[str, Any] | None = None,
        add: Any = None,
        fit_as: Any = None,
        burn: int | None = None,
        truth: str = "optimum",
    ) -> "Twin":
        """Simulate a twin of a solved Pastas model, with noise like its residuals unless a process is given.

        `noise` is "own", which follows the residuals where their size varies or they are skewed; "gaussian"; or "wild".
        "auto" is the first, but Gaussian at other `times`, and what a baseline was saved with.

        Heads after `split` are held out. `solve` has the keywords that the model was solved with and that
        Pastas does not keep, such as `weights`.

        The rest alter it: heads at other `times`, from other `stresses` than the fit has, with a Series or a
        function `(rng, times)` to `add`, or to be fitted with the structure of the model `fit_as`.

        A model that was solved with Emcee needs `burn`, and may have its `truth` drawn from its "prior".

        `times` has at most one head in each model step; own, wild or weighted noise needs the model's own times.
        `stresses` goes by the name of the series, of its stress model, or "prec", "evap" or "temp"; the model's own
        fills the warm-up. A Series to `add` is interpolated if it spans the heads, and else must have dates of heads.
        `fit_as` need not be solved, and brings its stresses and start values.
        """
        from ...fits.pastas_names import renamings
        from ...wells.alterations import addition
        from ...wells.altered import Design, design_of
        from ...wells.preparation import original_of
        from ...wells.sampled import at_values, noise_of_likelihood, truth_from_prior
        from ...wells.twin import choose_noise, make_twin
        from ...wells.twin_note import describe, revisions

        original = original_of(model_or_path, solve, burn)
        if isinstance(noise, str) and noise == "auto":
            is_plain = times is not None and self._replicate.twin_noise == "own"
            noise = "gaussian" if is_plain else self._replicate.twin_noise
        source, process = choose_noise(original, noise, at_other_times=times is not None)
        design = design_of(original, times, stresses, fit_as)
        if truth != "optimum":
            drawn_truth = truth_from_prior(original, truth, self._replicate.data_rng())
            said = "its truth is drawn from the prior"
            design = Design(at_values(design.source, drawn_truth), design.fitted, [*design.alterations, said])
            if isinstance(noise, str):
                noise = source = process = noise_of_likelihood(drawn_truth, original.source)
        clean = design.source.clean
        drawn = self._draw(source, clean.index, clean.to_numpy(), by_pastas=True)
        if add is not None:  # After the noise, which so stays that of the plain twin.
            rng = self._replicate.data_rng() if callable(add) else np.random.default_rng(0)
            added = draw(addition(add), rng, clean.index, "add=")
            self._describe(clean.to_numpy(), added)
            count = f"{np.count_nonzero(added)} of {len(added)} heads"
            said = f"values of {added.min():.2g} to {added.max():.2g} are added to {count}, in the first run"
            design, drawn = design._replace(alterations=[*design.alterations, said]), drawn + added
        if self._replicate.is_detailed:
            note = self._replicate.note
            note.twins.append(describe(original, design.fitted, noise, split, design.alterations))
            # Two twins in one replicate may share their names, and then neither is the user's own.
            note.stated = original.stated if len(note.twins) == 1 and not design.alterations else {}
            note.renamings += renamings(original.solved)
            note.twin_revisions += [one for one in revisions(original, noise) if one not in note.twin_revisions]
        is_shaped = isinstance(noise, str) and noise == "own" and any(one is not None for one in original.noise_shape)
        return make_twin(design, process, drawn, split, source if is_shaped else None)

    def _draw(self, process: Noise, times: Any, clean: Array, *, by_pastas: bool = False) -> Array:
        check_noise(process)
        noise = np.zeros(len(clean)) if process is None else draw(process, self._replicate.data_rng(), times)
        self._describe(clean, noise, by_pastas=by_pastas)
        return noise

    def _describe(self, clean: Array, noise: Array, *, by_pastas: bool = False) -> None:
        if self._replicate.is_detailed and len(noise):
            self._replicate.note.data.append(fingerprint_of(clean, noise, with_shape=by_pastas))
