"""The reference experiments, written as a user would write them: `pytest --pyargs pytest_coverage_calib.suite`."""
