import pytest
from published import compare


@pytest.mark.long
def test_the_first_published_row_is_reproduced_on_its_own_rain_and_draws(reference_data):
    ((_, ours, theirs, gap),) = compare(reference_data, 0)
    assert ours == pytest.approx(theirs, abs=gap)
