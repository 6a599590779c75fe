"""Editors and mocks read the signatures of the public names."""

import inspect

import pytest

import pytest_coverage_calib


@pytest.mark.parametrize("name", pytest_coverage_calib.__all__)
def test_every_public_signature_can_be_read(name):
    public = getattr(pytest_coverage_calib, name)
    members = inspect.getmembers(public, inspect.isfunction) if inspect.isclass(public) else [(name, public)]
    for own_name, function in members:
        if inspect.isfunction(function) and not own_name.startswith("_"):
            assert isinstance(inspect.signature(function), inspect.Signature)
