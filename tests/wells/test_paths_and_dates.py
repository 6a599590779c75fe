"""Stores of every kind, one model of a store by its path, and dates as users write them."""

import gzip
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from pastas_models import RAIN, solved

from pytest_coverage_calib import CalibError, check_held_out, run_study
from pytest_coverage_calib.synthetic.series import between, tidy_times
from pytest_coverage_calib.wells.altered import design_of
from pytest_coverage_calib.wells.preparation import original_of
from pytest_coverage_calib.wells.sources import model_at, models_at, models_in
from pytest_coverage_calib.wells.stores import _series

pytestmark = pytest.mark.pastas

POINTER = f"version https://git-lfs.github.com/spec/v1\noid sha256:{'0' * 64}\nsize 1000\n"
DAYS = pd.Series(0, pd.date_range("2001", "2004"))


@pytest.fixture(scope="module")
def model():
    return solved("Exponential")


@pytest.fixture(scope="module")
def store(model, tmp_path_factory):
    pytest.importorskip("pastastore")
    from stores import store_of

    return store_of({"a": model, "b": solved("Gamma")}, tmp_path_factory.mktemp("stores") / "wells")


@pytest.fixture
def folder(store, tmp_path):
    return Path(shutil.copytree(store.conn.path, tmp_path / "wells"))


def state_of(folder):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in folder.rglob("*")}


@pytest.mark.parametrize("start", ["1900", "1969-12-30", "1970-01-02", "1990"])
def test_dates_in_milliseconds_are_read_in_any_year(start):
    days = pd.date_range(start, periods=4)
    stored = json.dumps({"0": {day.value // 10**6: k or None for k, day in enumerate(days)}}).encode()
    series = _series(lambda _: stored, "well", "stresses", "rain")
    assert list(series.index) == list(days)
    np.testing.assert_array_equal(series, [np.nan, 1, 2, 3])


def test_one_model_of_a_store_is_taken_wherever_a_path_is(folder, model):
    zipped = shutil.make_archive(folder, "zip", folder)
    assert check_held_out(f"{zipped}::a").coverage == check_held_out(model).coverage
    original = original_of(f"{folder}::a", None)
    assert original.source == "wells::a"
    assert "s_n" in design_of(original, None, None, f"{folder}::b").fitted.free
    with pytest.raises(CalibError, match=r"holds 2 models \(a and b\).*wells\.zip::a"):
        check_held_out(zipped)
    with pytest.raises(CalibError, match="has no model 'c'"):
        check_held_out(f"{zipped}::c")
    shutil.copy(folder / "models/b.pas", folder / "models/a.pas")
    assert "s_n" in original_of(f"{folder}::a", None).free


@pytest.mark.parametrize("file", ["models/a.pas", "oseries/well.pas"])
def test_a_git_lfs_pointer_is_named(folder, file):
    for path in (folder / file, single := folder.with_name("x.pas"), archive := folder.with_name("x.zip")):
        path.write_text(POINTER)
    for source in (single, archive, f"{folder}::a", f"{shutil.make_archive(folder, 'zip', folder)}::a"):
        with pytest.raises(CalibError, match="only a Git LFS pointer"):
            check_held_out(source)


def test_a_compressed_file_is_named(tmp_path):
    (tmp_path / "a.pas.gz").write_bytes(gzip.compress(b"{}"))
    with pytest.raises(CalibError, match="is compressed"):
        check_held_out(tmp_path / "a.pas.gz")


def test_a_store_without_its_folder_of_models_has_none(folder):
    shutil.rmtree(folder / "models")
    for source in (folder, folder.parent, folder / "wells.pastastore", f"{folder}::a"):
        with pytest.raises(CalibError, match="wells has no models"):
            models_in(source)


def test_an_arcticdb_store_is_read_and_never_written(model, tmp_path, monkeypatch):
    pytest.importorskip("arcticdb")
    pst = pytest.importorskip("pastastore")
    monkeypatch.chdir(tmp_path)
    store = pst.PastaStore(pst.ArcticDBConnector("wells", "lmdb://./db", verbose=False))
    store.add_oseries(model.oseries.series_original, "well", metadata={})
    store.add_stress(RAIN, RAIN.name, kind="prec", metadata={})
    store.add_model(model)
    moved = Path(shutil.copytree("db/wells", tmp_path / "moved/renamed"))
    (elsewhere := tmp_path / "elsewhere").mkdir()
    config = {"connector_type": "arcticdb", "name": "wells", "uri": f"lmdb://{tmp_path / 'db'}"}
    (elsewhere / "wells.pastastore").write_text(json.dumps(config))
    monkeypatch.chdir(elsewhere)
    before = state_of(tmp_path)
    for source in ("../db", "../db/wells", "../db/wells/wells.pastastore", "../db/wells::well", moved, "."):
        found = model_at(source)
        assert found.load().residuals().to_numpy() == pytest.approx(model.residuals().to_numpy())
        assert [one.member for one in models_at(found.path)] == ["well"]
    assert state_of(tmp_path) == before
    monkeypatch.chdir(tmp_path)
    store.add_model(model.copy(name="later"))
    assert [found.name for found in models_in("db")] == ["later", "well"]


@pytest.mark.parametrize(("uri", "message"), [("lmdb://./db", "no store beside"), ("mem://", "has no oseries")])
def test_an_address_without_a_store_creates_none(tmp_path, monkeypatch, uri, message):
    if uri == "mem://":
        pytest.importorskip("arcticdb")
    monkeypatch.chdir(tmp_path)
    Path("wells.pastastore").write_text(json.dumps({"connector_type": "arcticdb", "name": "wells", "uri": uri}))
    with pytest.raises(CalibError, match=message):
        models_in("wells.pastastore")
    assert [path.name for path in tmp_path.iterdir()] == ["wells.pastastore"]


@pytest.mark.parametrize("date", ["01-06-2002", "1/6/2002", "01.06.2002 12:00", "12:00 1-6-2002", "13-06-02", "020601"])
def test_an_ambiguous_date_is_refused(date):
    for window in ((date, None), (None, date)):
        with pytest.raises(CalibError, match="is ambiguous"):
            between(DAYS, *window)


@pytest.mark.filterwarnings("ignore:Parsing dates")
@pytest.mark.parametrize(
    ("date", "meant"),
    [
        *((date, "2002-06-01") for date in ("2002-06-01", "2002/6/1 10:00", "20020601", "1 June 2002")),
        *((date, "2002-12-31") for date in ("31-12-2002", "12/31/2002", "2002", "2002-12", 2002, np.int64(2002))),
        ("06-06-2002", "2002-06-06"),
    ],
)
def test_a_plain_date_is_read(date, meant):
    assert between(DAYS, None, date).index[-1] == pd.Timestamp(meant)


@pytest.mark.parametrize("date", ["summer", "", 2002.5, pd.NaT, ["2002"]])
def test_what_is_no_date_is_named(date):
    with pytest.raises(CalibError, match="split must be dates"):
        between(DAYS, None, date)


@pytest.mark.parametrize("times", ["2002", ["01-06-2002"], [pd.Timestamp(0, tz="UTC"), pd.Timestamp(0, tz="CET")]])
def test_times_that_cannot_be_read_are_refused(times):
    with pytest.raises(CalibError, match="times"):
        tidy_times("times", times)


def test_each_keyword_refuses_an_ambiguous_date(model):
    date = "01-06-1999"
    for keywords in ({"split": date}, {"solve": {"tmin": date}}):
        with pytest.raises(CalibError, match=r"'1999-06-01' if the day came first, or else '1999-01-06'"):
            check_held_out(model, **keywords)
    for make in (lambda s: s.like(model, split=date), lambda s: s.heads(RAIN, A=1, a=9, d=0, noise=None, tmin=date)):
        with pytest.raises(CalibError, match="is ambiguous"):
            run_study(lambda _, synthetic, make=make: make(synthetic), runs=2)
