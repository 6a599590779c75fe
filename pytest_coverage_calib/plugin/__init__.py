"""The pytest entry point. It loads in every run, so it imports the rest only when that is needed."""

from collections.abc import Generator

import pytest

from . import hookspecs, shipped
from .controller import bisecting
from .controller.session import Controller
from .fixtures import calib, synthetic, weather
from .marker import MARKER
from .naming import take_selected_models
from .options import OPTIONS, Options, add_options, ini_value
from .survey import Survey

__all__ = ["calib", "synthetic", "weather"]


def pytest_addoption(parser: pytest.Parser) -> None:
    add_options(parser)


def pytest_addhooks(pluginmanager: pytest.PytestPluginManager) -> None:
    pluginmanager.add_hookspecs(hookspecs)


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(early_config: pytest.Config) -> None:
    if early_config.known_args_namespace.calib_bisect:
        bisecting.skip_if_pytest_cannot_start(early_config)


@pytest.hookimpl(wrapper=True)
def pytest_cmdline_main(config: pytest.Config) -> Generator[None, int, int]:
    if not config.option.calib_bisect or hasattr(config, "workerinput"):
        return (yield)
    config.stash[bisecting.HAS_STARTED] = True
    try:
        exit_code = yield
    except pytest.UsageError as mistake:
        return bisecting.announce(bisecting.no_verdict(str(mistake)))
    controller = config.pluginmanager.get_plugin("coverage_calib_controller")
    return bisecting.announce(controller.bisect_step(exit_code) if controller else bisecting.NO_CHECK)


def pytest_configure(config: pytest.Config) -> None:
    config.addinivalue_line(
        "markers",
        f"{MARKER}(target=0.95, tol=0.03, ...): run the body as replicates until the coverage and bias of what it "
        "records are decided",
    )
    if config.option.help:
        return
    config.pluginmanager.register(shipped, "coverage_calib_shipped")
    selected = take_selected_models(config)
    if hasattr(config, "workerinput"):
        options, controller = Options(**config.workerinput["calib_options"]), None
    else:
        options = Options.read(config)
        if selected or config.option.calib_models or ini_value(config, "calib_models"):
            from .controller.model_search import find_models

            options.models = find_models(config, selected, options.models_params)
        controller = Controller(config, options)
        config.pluginmanager.register(controller, "coverage_calib_controller")
    config.stash[OPTIONS] = options
    config.pluginmanager.register(Survey(config, controller), "coverage_calib_survey")
    if options.models:
        from .models import Models

        config.pluginmanager.register(Models(options), "coverage_calib_models")
