import numpy as np
import pandas as pd
import pytest

from pytest_coverage_calib import CalibError, White, fit_polynomial, run_study
from pytest_coverage_calib.fits.bands import reduce_band
from pytest_coverage_calib.fits.derived import derive

DAYS = pd.date_range("2000", periods=1461)
TRUTH = pd.Series(np.sin(np.arange(1461) / 58), DAYS)
BAND = pd.DataFrame({0.025: TRUTH - 1, 0.975: TRUTH + 1})


def shifted_band(calib, reach=1.96):
    """All its points share one error, so it covers everything or nothing."""
    middle = TRUTH + calib.rng.normal()
    return middle - reach, middle + reach


def whole(band, truth=TRUTH):
    return reduce_band("b", band, truth, 0.95, None).stretches[""]


@pytest.mark.parametrize(("reach", "verdict"), [(1.96, "pass"), (1.4, "fail"), (4, "fail")])
def test_the_replicate_is_the_unit(reach, verdict):
    assert run_study(lambda calib, _: calib.record_band("b", shifted_band(calib, reach), TRUTH)).verdict == verdict


def test_dry_summers_do_not_hide_behind_the_rest():
    def body(calib, _):
        missed = (DAYS.month == 8) & (calib.rng.random(len(DAYS)) < 0.59)
        calib.record_band("b", BAND.add(2.0 * missed, axis=0), TRUTH)

    summary = run_study(body).summary
    assert summary.coverage["b"] == pytest.approx(0.95, abs=0.005)
    assert summary.verdict["b:Jun-Aug"] == "fail"


def test_own_stretches_replace_the_default_ones():
    found = reduce_band("b", BAND.add(2.0 * (TRUTH < -0.5), axis=0), TRUTH, 0.95, {"low": TRUTH < -0.5}).stretches
    assert {name: round(part.covered, 1) for name, part in found.items()} == {"": 0.7, "low": 0}


def test_a_band_is_aligned_on_the_truth_and_what_it_lacks_is_missed():
    assert whole(BAND[::-1], TRUTH["2001"]).covered == 1
    assert whole(BAND.set_axis(DAYS.as_unit("s")), TRUTH.to_frame().sample(frac=1, random_state=0)).covered == 1
    assert whole(BAND[:-146]).covered == whole(BAND.mask(BAND.index.to_series() > DAYS[-147])).covered == 1315 / 1461
    assert whole(BAND.to_numpy(), TRUTH.to_numpy()).covered == 1


def test_missing_points_cannot_make_a_band_that_always_covers_look_right():
    def body(calib, _):
        low, high = shifted_band(calib, 10)
        calib.record_band("b", (low.mask(calib.rng.random(len(low)) < 0.05), high), TRUTH)

    assert run_study(body).verdict == "fail"


@pytest.mark.parametrize(
    ("band", "message"),
    [
        (BAND.shift(freq="1500D"), "does not belong to its truth"),
        (BAND.shift(freq="9h"), "does not belong to its truth"),
        (BAND.tz_localize("UTC"), "does not belong to its truth"),
        (BAND.reset_index(drop=True), "does not belong to its truth"),
        (BAND.to_numpy()[1:], "has 1460 points and its truth 1461"),
        (BAND.set_axis([0.05, 0.95], axis=1), "is a 90% band"),
        (BAND.iloc[:, ::-1], "lower limit first"),
        (pd.concat([BAND, BAND]), "twice"),
        (TRUTH, "two columns"),
    ],
)
def test_a_band_that_does_not_belong_is_refused(band, message):
    with pytest.raises(CalibError, match=message):
        whole(band)


def test_a_band_against_its_baseline(tmp_path):
    def study(reach, **options):
        return run_study(
            lambda calib, _: calib.record_band("b", shifted_band(calib, reach), TRUTH),
            baseline=tmp_path / "b",
            **options,
        )

    study(1.96, save=True, runs=200)
    assert (study(1.96).verdict, study(1.7).verdict) == ("pass", "fail")
    assert "intervals of b are 13% narrower" in " ".join(repr(study(1.7)).split())


def test_the_delta_method_matches_the_formula_for_a_product():
    values, covariance = np.array([2.0, 5.0]), np.array([[0.04, -0.01], [-0.01, 0.09]])
    fit, truth = derive((values, covariance), {"ab": lambda p: p["a"] * p["b"]}, {"a": 2.5, "b": 4.4}, 0.95)
    assert (fit["ab"].value, fit["ab"].stderr ** 2) == pytest.approx((10, 25 * 0.04 + 4 * 0.09 - 20 * 0.01))
    assert truth == {"ab": 11}


@pytest.mark.parametrize("own_truth", [False, True])
def test_a_linear_quantity_is_covered_exactly(own_truth):
    def body(calib, synthetic):
        data = synthetic.polynomial([2, 1], np.arange(6), noise=White(1))
        truth = {"at_9": 19} if own_truth else data.truth
        calib.record_derived(fit_polynomial(data), {"at_9": lambda p: 9 * p["c1"] + p["c0"]}, truth)

    assert run_study(body, runs=3000).summary.coverage["at_9"] == pytest.approx(0.95, abs=0.014)


@pytest.mark.parametrize("stderr", [2, 5, 20])
def test_a_quantity_in_whole_days_has_about_the_standard_error_of_the_smooth_one(stderr):
    for value in np.linspace(64, 65, 11):
        fit, _ = derive((np.array([value]), np.array([[stderr**2]])), {"t": lambda p: np.ceil(p["a"])}, {"a": 65}, 0.95)
        assert fit["t"].stderr == pytest.approx(stderr, rel=0.26)
