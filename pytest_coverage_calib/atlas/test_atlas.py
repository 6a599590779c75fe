"""The tests of the atlas. With a table of your own in place of ATLAS, the first two guard your own models."""

import pytest

from pytest_coverage_calib import Calib, Synthetic
from pytest_coverage_calib.atlas import Entry, as_checks, as_tests
from pytest_coverage_calib.atlas.components import lacking_in
from pytest_coverage_calib.atlas.table import ATLAS


# A comparison needs about 100 runs if nothing changed, and half as many again for a fit that ends elsewhere.
@pytest.mark.parametrize("entry", as_checks(ATLAS, saved_runs=150))
def test_intervals(entry: Entry, calib: Calib, synthetic: Synthetic) -> None:
    entry.record(calib, synthetic)


@pytest.mark.parametrize("entry", as_tests(ATLAS))
def test_recovery(entry: Entry, synthetic: Synthetic) -> None:
    entry.assert_recovers(synthetic)


def test_the_atlas_has_every_component() -> None:
    lacking = lacking_in(ATLAS)
    assert not lacking, f"No entry of the atlas uses {', '.join(lacking)}, so nothing guards that. Add one for each."
