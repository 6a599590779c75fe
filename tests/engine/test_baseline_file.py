from pathlib import Path

import numpy as np
import pytest
from estimators import normal
from hypothesis import given, settings
from hypothesis import strategies as st

from pytest_coverage_calib import CalibError, Estimate, run_study
from pytest_coverage_calib.engine.storage.baseline_file import dumps, loads

SAMPLE = Path(__file__).parents[2] / "fixtures" / "formats" / "baseline-1.txt"


def test_the_sample_of_format_1_opens_whole_and_passes():
    baseline = loads(SAMPLE.read_bytes(), "sample")
    assert (baseline.runs, baseline.seed, baseline.level, list(baseline.positions)) == (120, 7, 0.95, ["a", "b"])
    assert dumps(baseline) == SAMPLE.read_bytes()
    assert run_study(lambda calib, _: normal(calib, "ab"), baseline=SAMPLE).verdict == "pass"


@pytest.mark.parametrize(
    "untidy",
    [
        lambda text: text.replace(b"\n", b"\r\n"),
        lambda text: b"\xef\xbb\xbf" + text,
        lambda text: text.replace(b"\n", b" \n\n"),
        lambda text: text.rstrip(),
        lambda text: b"# a note of the user's\n" + text,
    ],
)
def test_what_editors_and_checkouts_do_changes_nothing(untidy):
    assert dumps(loads(untidy(SAMPLE.read_bytes()), "sample")) == SAMPLE.read_bytes()


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda text: None, "There is no baseline"),
        (lambda text: b"", "cut short"),
        (lambda text: text[: len(text) // 2], "cut short"),
        (
            lambda text: text.replace(b"seed: 7", b"<<<<<<< HEAD\nseed: 7\n=======\nseed: 8\n>>>>>>> b"),
            "merge-conflict",
        ),
        (lambda text: text.replace(b"format: 1", b"format: 2"), "newer"),
        (lambda text: text.replace(b"seed: 7", b"seed: 8"), "checksum"),
        (lambda text: b"\x89PNG\x00\xff", "not a baseline"),
    ],
)
def test_damage_is_named(damage, cause):
    with pytest.raises(CalibError, match=cause):
        loads(damage(SAMPLE.read_bytes()), "sample")


def test_joining_or_wrapping_any_line_is_called_an_edit():
    lines = [line for line in SAMPLE.read_bytes().splitlines() if not line.startswith(b"#")]
    first_row = len(lines) - 121
    joined = [[*lines[:at], b" ".join(lines[at : at + 2]), *lines[at + 2 :]] for at in range(len(lines) - 1)]
    wrapped = [[*lines[:at], line.replace(b" ", b"\n", 1), *lines[at + 1 :]] for at, line in enumerate(lines)]
    all_in_one = [*lines[:first_row], b" ".join(lines[first_row:-1]), lines[-1]]
    wrapped_comment = [b"# A baseline of", b"pytest-coverage-calib.", *lines]
    for edited in [*joined, *wrapped, all_in_one, wrapped_comment]:
        with pytest.raises(CalibError, match="was edited"):
            loads(b"\n".join(edited), "sample")


@given(st.integers(0, len(SAMPLE.read_bytes()) - 2))
def test_no_cut_file_is_accepted(size):
    with pytest.raises(CalibError):
        loads(SAMPLE.read_bytes()[:size], "sample")


@settings(max_examples=15)
@given(st.text(min_size=1), st.integers(-30, 30), st.sampled_from([0, 1e6]))
def test_any_name_and_scale_comes_back_and_passes_against_itself(tmp_path_factory, name, exponent, offset):
    path, unit = tmp_path_factory.mktemp("stored") / "run.txt", 10.0**exponent

    def body(calib, _):
        calib.record({name: Estimate(unit * (offset + calib.rng.normal()), unit)}, {name: 0})

    run_study(body, baseline=path, save=True, runs=110)
    study = run_study(body, baseline=path)
    assert (study.verdict, study.runs, list(study.summary.index)) == ("pass", 101, [name])


def test_1000_runs_of_5_parameters_take_under_200_kb(tmp_path):
    def body(calib, _):
        truth = dict(zip("abcde", calib.rng.normal(size=5) * 1e-7, strict=True))
        calib.record({name: Estimate(calib.rng.normal(t, 1e-9), np.pi * 1e-9) for name, t in truth.items()}, truth)

    assert run_study(body, baseline=tmp_path / "run.txt", save=True).runs == 1000
    assert (tmp_path / "run.txt").stat().st_size < 200_000
