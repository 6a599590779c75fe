"""The fixtures. Their imports wait until a test asks for them."""

from typing import TYPE_CHECKING

import pytest

from .marker import marker_of

if TYPE_CHECKING:
    from ..engine.recording.calib import Calib
    from ..engine.recording.synthetic import Synthetic
    from ..synthetic.weather import Weather


@pytest.fixture
def calib(request: pytest.FixtureRequest) -> Calib:
    """This replicate's generator and index, and where it records its fits."""
    if marker_of(request.node) is None:
        pytest.fail(
            f"{request.node.name} uses calib but has no @coverage_check marker, so nothing would be judged. Add the "
            "marker.",
            pytrace=False,
        )
    from ..engine.recording.calib import Calib
    from ..values import CalibError
    from .worker.item import replicate_of, settings_of

    try:
        return Calib(replicate_of(request.config), settings_of(request.node))
    except CalibError as error:
        message = str(error)
    pytest.fail(message, pytrace=False)


@pytest.fixture(scope="session")
def synthetic(pytestconfig: pytest.Config) -> Synthetic:
    """Heads, polynomials, noise and twins with a known truth."""
    from ..engine.recording.synthetic import Synthetic
    from .worker.item import replicate_of

    return Synthetic(replicate_of(pytestconfig))


@pytest.fixture(scope="session")
def weather() -> Weather:
    """Daily rain and evaporation for 1980-2019, in m/day."""
    from ..synthetic.weather import default_weather

    return default_weather()
