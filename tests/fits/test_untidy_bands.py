"""However a band is spelled, it gives the plain count, or a message."""

import numpy as np
import pandas as pd
import pytest

from pytest_coverage_calib import CalibError
from pytest_coverage_calib.fits.bands import reduce_band

SIZE = 400
DAYS = pd.date_range("2000", periods=SIZE)
TRUTH = pd.Series(np.arange(SIZE, dtype=float), DAYS)
# The first 10 points miss, and the last 4 are missing.
DRY = TRUTH < 10
LOW, HIGH = (TRUTH + 5 * DRY - 1).mask(TRUTH >= SIZE - 4), TRUTH + 5 * DRY + 1
FRAME = pd.concat([LOW, HIGH], axis=1)
MASKED = np.ma.array(FRAME.fillna(-1).to_numpy(), mask=FRAME.isna().to_numpy())


def reduce(band=FRAME, truth=TRUTH, stretches=None):
    return reduce_band("b", band, truth, 0.95, stretches).stretches


SPELLINGS = {
    "periods": ((LOW.to_period("D"), HIGH.to_period("D")), TRUTH.to_period("D")),
    "nullable": (FRAME.astype("Float64"), TRUTH.astype("Int64")),
    "objects": (FRAME.astype("Float64").astype(object), TRUTH),
    "masked": (MASKED, TRUTH),
    "masked ends": ((MASKED[:, 0], MASKED[:, 1]), TRUTH),
    "one-column frames": ((LOW.to_frame(), HIGH.to_frame()), TRUTH.to_frame()),
    "list of series": ([LOW[::-1], HIGH[::-1]], TRUTH),
    "lists": ([LOW.astype("Float64").tolist(), HIGH.tolist()], TRUTH),
    "list of rows": (FRAME.to_numpy().tolist(), TRUTH),
    "two rows": (FRAME.to_numpy().T, TRUTH),
    "quantiles as rows": (FRAME.set_axis([0.025, 0.975], axis=1)[::-1].T, TRUTH),
    "ends in two orders": ((LOW, HIGH[::-1]), TRUTH),
    "one end with an index": ((LOW.to_numpy()[::-1], HIGH[::-1]), TRUTH),
    "two units": ((LOW.set_axis(DAYS.as_unit("s")), HIGH.set_axis(DAYS.as_unit("ns"))), TRUTH),
    "two zones": (FRAME.tz_localize("UTC").tz_convert("Asia/Tokyo"), TRUTH.tz_localize("UTC")),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_each_spelling_gives_the_plain_count(spelling):
    found = reduce(*SPELLINGS[spelling])
    assert (found[""].covered, found[""].lacking) == pytest.approx((386 / SIZE, 4 / SIZE))
    assert (found["1/4"].covered, found["Jun-Aug"].covered) == (0.9, 1)


def test_masked_truths_are_left_out():
    assert reduce(truth=np.ma.array(TRUTH.to_numpy(), mask=DRY.to_numpy()))[""].covered == 386 / 390


@pytest.mark.parametrize(
    ("band", "message"),
    [
        ((LOW.to_numpy(), HIGH.to_numpy()[1:]), "has 400 points, and the upper 399"),
        ((LOW[1:], HIGH), "has 399 points, and the upper 400"),
        ([[1, 2, 3], [2, 3]], "has 3 points, and the upper 2"),
        ((LOW, HIGH.shift(freq="1D")), "has 2000-01-01 00:00:00, which the upper lacks"),
        ((LOW, HIGH.tz_localize("UTC")), "which the upper lacks"),
        ((LOW, 5.0), "upper end of the band b has shape"),
        (FRAME.assign(note="dry"), "cannot be read as numbers"),
    ],
)
def test_ends_that_do_not_belong_together_are_refused(band, message):
    with pytest.raises(CalibError, match=message):
        reduce(band)


@pytest.mark.parametrize(
    "stretch",
    [
        DRY[::-1],
        DRY.sample(frac=1, random_state=0).astype("boolean"),
        DRY[::-1].to_frame(),
        DRY.reindex(pd.date_range("1999", "2002")),
        DRY.reset_index(drop=True),
        DRY.tolist(),
    ],
)
@pytest.mark.parametrize("truth", [TRUTH, TRUTH.to_numpy()], ids=["series", "array"])
def test_a_stretch_goes_by_its_labels_if_it_has_any(stretch, truth):
    assert reduce(truth=truth, stretches={"dry": stretch})["dry"][::3] == (4.5, 0)


@pytest.mark.parametrize(
    ("stretches", "message"),
    [
        ({"dry": DRY.shift(freq="1D")}, "says nothing of 1 of the truth's 400 points, such as 2000-01-01"),
        ({"dry": DRY.tz_localize("UTC")}, "time zone"),
        ({"dry": DRY.astype("boolean").mask(TRUTH > 397)}, "says nothing of 2"),
        ({"dry": np.ma.array(DRY.to_numpy(), mask=TRUTH.to_numpy() > 397)}, "says nothing of 2"),
        ({"dry": DRY.astype(int)}, "400 booleans"),
        ({"dry": DRY.to_numpy()[1:]}, "400 booleans"),
        ({"dry": TRUTH < 0}, "some of them true"),
        ([DRY], "has no names"),
    ],
)
def test_a_stretch_that_does_not_fit_is_refused(stretches, message):
    with pytest.raises(CalibError, match=message):
        reduce(stretches=stretches)
