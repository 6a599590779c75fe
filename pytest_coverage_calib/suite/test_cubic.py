"""A cubic whose fit is told that sigma is 3, while the noise has 4.5: which intervals survive that?"""

import numpy as np

from pytest_coverage_calib import (
    Calib,
    Estimate,
    Polynomial,
    Synthetic,
    White,
    assert_recovers,
    coverage_check,
    fit_polynomial,
)

COEFFICIENTS = [0.02, 0.02, 0.1, 2.7]
X = np.arange(0, 10, 0.25)


def points(synthetic: Synthetic) -> Polynomial:
    return synthetic.polynomial(COEFFICIENTS, X, noise=White(4.5), sigma=3)


def test_noise_free_points_give_the_truth_back(synthetic: Synthetic) -> None:
    data = synthetic.polynomial(COEFFICIENTS, X, noise=None)
    assert_recovers(fit_polynomial(data), data.truth)


@coverage_check(expect={"*": (0.72, 0.89)})
def test_believing_the_declared_sigma_is_overconfident(calib: Calib, synthetic: Synthetic) -> None:
    """In theory these intervals cover 80.9%."""
    data = points(synthetic)
    calib.record(fit_polynomial(data, interval="declared"), truth=data.truth)


@coverage_check(target=0.95, tol=0.03)
def test_rescaling_by_the_residuals_is_exact(calib: Calib, synthetic: Synthetic) -> None:
    data = points(synthetic)
    calib.record(fit_polynomial(data, interval="rescaled"), truth=data.truth)


@coverage_check(tol=0.05, expect={"percentile/c0": (0.85, 0.945), "normal/c0": (0.88, 0.98)})
def test_the_bootstrap_falls_short_only_at_the_edge(calib: Calib, synthetic: Synthetic) -> None:
    """The intercept rests on the first few points, which many resamples lack."""
    data = points(synthetic)
    fit = fit_polynomial(data, interval="bootstrap", resamples=1000, rng=calib.rng)
    calib.record(fit, truth=data.truth, label="percentile")
    normal = {name: Estimate(estimate.value, stderr=estimate.stderr) for name, estimate in fit.items()}
    calib.record(normal, truth=data.truth, label="normal")
