"""The jackknife, the tests of structure and the shape of noise, against refits and against known processes."""

import numpy as np
import pytest
from real_bands import ar1
from scipy import stats
from simulation import plausible

from pytest_coverage_calib.stats import scatter
from pytest_coverage_calib.stats.noise_shape import shape_of
from pytest_coverage_calib.stats.structure import structure_of

DAYS = np.arange(260) * 14.0
WAVE = np.sin(2 * np.pi * DAYS / 365.25)
SLOPES = np.column_stack([np.ones(len(DAYS)), WAVE + np.random.default_rng(1).standard_normal(len(DAYS))])
ALPHA = -14 / np.log(0.7)


def of_the_mean(noise, days=DAYS):
    return scatter.scatter_of(days, noise, SLOPES[: len(days)], np.eye(2))[0]


def test_the_jackknife_is_that_of_refits_without_each_block():
    noise, blocks = np.random.default_rng(0).standard_normal(len(DAYS)), np.arange(len(DAYS)) // 26
    residuals = noise - SLOPES @ np.linalg.lstsq(SLOPES, noise)[0]
    refits = [np.linalg.lstsq(SLOPES[blocks != one], noise[blocks != one])[0][1] for one in range(10)]
    moves = scatter._moves(blocks, SLOPES, SLOPES.T @ SLOPES, np.array([0, 1]))
    assert np.sum((moves @ residuals) ** 2) == pytest.approx(9 * np.var(refits))


def test_right_noise_has_a_scatter_of_one_and_keeps_the_stated_chance():
    rng = np.random.default_rng(0)
    found = [of_the_mean(rng.standard_normal(len(DAYS))) for _ in range(400)]
    assert np.mean([one.ratio**2 for one in found]) == pytest.approx(1, abs=0.1)
    for chance in (0.2, 0.01):
        assert plausible(sum(one.chance(one.ratio) < chance for one in found), 400, chance)


def test_noise_with_a_memory_that_the_fit_ignores_scatters_as_theory_says():
    rng = np.random.default_rng(0)
    ratios = [of_the_mean(ar1(rng, 0.7, len(DAYS))).ratio for _ in range(200)]
    assert np.mean(np.square(ratios)) == pytest.approx((1 + 0.7) / (1 - 0.7), rel=0.15)


def test_four_years_show_no_scatter():
    assert of_the_mean(np.random.default_rng(0).standard_normal(104), DAYS[:104]) is None


def test_widening_never_narrows_and_grows_with_the_scatter():
    factors = [scatter.widening(ratio, [ratio]) for ratio in np.linspace(0, 5, 50)]
    assert factors[0] == 1
    assert factors == sorted(factors)


def structure(residuals):
    return structure_of(DAYS, 10 * SLOPES[:, 1] + residuals, residuals, np.ones(len(DAYS)), ALPHA)


@pytest.mark.parametrize("sizes", [1, np.exp(WAVE)])
def test_right_residuals_seldom_seem_to_have_seasons_or_a_trend(sizes):
    rng = np.random.default_rng(0)
    assert plausible(sum(structure(sizes * ar1(rng, 0.7, len(DAYS))).is_lacking for _ in range(500)), 500, 0.01)


def test_seasons_and_a_trend_are_found_with_their_size():
    noise = ar1(np.random.default_rng(0), 0.7, len(DAYS))
    assert structure(noise + 1.5 * WAVE).seasons == pytest.approx(3, rel=0.2)
    assert structure(noise - 0.4 * DAYS / 365.25).trend == pytest.approx(-0.4, rel=0.3)


def test_gaussian_noise_of_one_size_seldom_gets_a_shape():
    rng = np.random.default_rng(0)
    shapes = [shape_of(DAYS, SLOPES[:, 1], rng.standard_normal(len(DAYS))) for _ in range(300)]
    assert plausible(sum(one.sizes is not None or one.values is not None for one in shapes), 300, 0.02)


@pytest.mark.parametrize("logs", [WAVE, SLOPES[:, 1] / 2])
def test_noise_follows_the_season_and_the_head(logs):
    shape = shape_of(DAYS, SLOPES[:, 1], np.exp(logs) * np.random.default_rng(0).standard_normal(len(DAYS)))
    assert np.std(np.log(shape.sizes) - logs) < 0.15


def test_skewed_residuals_give_skewed_noise():
    rng = np.random.default_rng(0)
    drawn = shape_of(DAYS, SLOPES[:, 1], rng.exponential(size=len(DAYS)) - 1).draw(rng, len(DAYS))
    assert stats.skew(drawn) > 1
