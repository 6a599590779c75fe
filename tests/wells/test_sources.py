import json
import pickle
import shutil
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import cloudpickle
import pandas as pd
import pastas as ps
import pytest
from pastas_models import EVAP, RAIN, TIMES, recharge, solved

from pytest_coverage_calib import CalibError
from pytest_coverage_calib.wells.sources import models_at, models_in

pytestmark = pytest.mark.pastas

FREE = ["s_A", "s_a", "constant_d"]
UNTIDY = ["1.10", "=A1", "B32.a [2]", "Brønn één", "all"]


@pytest.fixture(scope="module")
def model():
    return solved("Exponential", tmin="1995", tmax="2001")


@pytest.fixture(scope="module")
def text(model, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pas"
    model.to_file(path)
    return path.read_text()


@pytest.fixture
def write(text, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def write(*names):
        for path in map(Path, names):
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(text)

    return write


@pytest.fixture(scope="module")
def store_of():
    pytest.importorskip("pastastore")
    from stores import store_of

    return store_of


@pytest.fixture(scope="module")
def store(store_of, model, tmp_path_factory):
    store = store_of({"b": model, "a": model}, tmp_path_factory.mktemp("stores") / "wells")
    store.to_zip(store.conn.path.with_suffix(".zip"), progressbar=False)
    return store


@pytest.fixture
def folder(store, tmp_path):
    """A copy of the store, to spoil."""
    return Path(shutil.copytree(store.conn.path, tmp_path / "wells"))


def names(source):
    return [found.name for found in models_in(source)]


def assert_same(model, expected):
    pd.testing.assert_series_equal(model.simulate(), expected.simulate(), check_exact=True)
    pd.testing.assert_series_equal(model.observations(), expected.observations(), check_exact=True)
    pd.testing.assert_frame_equal(model.parameters, expected.parameters, check_exact=True)
    pd.testing.assert_frame_equal(model.solver.pcov, expected.solver.pcov, check_exact=True)
    assert model.settings == expected.settings


def test_a_folder_gives_its_files_in_order(write, model):
    write("x [1]/b.PAS", "x [1]/a.1.pas", "x [1]/=A1.pas", "x [1]/._b.pas", "x [1]/notes.txt", "x [1]/old/c.pas")
    assert names("x [1]") == ["=A1", "a.1", "b"]
    assert names("x [1]/**/[ac]*.pas") == ["a.1", "c"]
    found = models_in("x [1]")[-1]
    assert (found.path, found.member, found.parameter_names()) == (Path.cwd() / "x [1]/b.PAS", None, FREE)
    assert found.load().parameters["optimal"].equals(model.parameters["optimal"])


def test_namesakes_are_told_apart(write, model):
    write("wells/north/a.pas", "wells/south/a.pas", "wells/south/b.pas")
    assert names(["wells/*/*.pas", Path("wells/south/b.pas")]) == ["north/a", "south/a", "b"]
    assert names(iter([model, model, {"well (2)": model}])) == ["well", "well (3)", "well (2)"]
    assert names({"z": model, 1: "wells/north/a.pas", "y": "wells/north/a.pas"}) == ["z", "1", "y"]


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("*.pas", "matches no file of a model"),
        ("nowhere", "does not exist"),
        (".", "holds no .pas files and no pastastore"),
        ([], "list of models is empty"),
        ({}, "dict of models is empty"),
        ([3], "int 3 is not a source"),
        (None, "None is not a source"),
        ({"a": "two"}, "'a' is given to 2 models"),
        ("files.zip", "not a pastastore"),
        ("text.zip", "cannot be read as a zip"),
        ("text.pastastore", "no store beside"),
    ],
)
def test_what_holds_no_models_is_refused(write, source, message):
    write("two/a.pas", "two/b.pas", "text.zip", "text.pastastore", "other.pastastore")
    shutil.make_archive("files", "zip", "two")
    with pytest.raises(CalibError, match=message):
        models_in(source)


def test_a_bad_file_fails_alone(write, text):
    write("good.pas")
    Path("cut.pas").write_text(text[:500])
    unsolved = ps.Model(pd.Series(range(len(TIMES)), TIMES, float, name="well"))
    unsolved.to_file("unsolved.pas")
    cut, good, on_disk, gone, in_memory = models_in([".", "gone.pas", unsolved])
    assert good.load().name == "well"
    assert cut.parameter_names() == gone.parameter_names() == []
    causes = {cut: "cut.pas is damaged", gone: "gone.pas cannot be read", on_disk: "'unsolved' is not solved"}
    for found, cause in (causes | {in_memory: "'well' is not solved"}).items():
        with pytest.raises(CalibError, match=cause):
            found.load()


def test_a_dangling_link_fails_alone(write, dangling_link):
    write("a.pas")
    dangling_link(Path("b.pas"))
    assert names(".") == names("*.pas") == ["a", "b"]
    with pytest.raises(CalibError, match=r"b\.pas cannot be read"):
        models_in(".")[1].load()


def test_a_model_goes_to_another_process(model):
    (found,) = models_in(model)
    assert found.parameter_names() == FREE
    assert_same(pickle.loads(cloudpickle.dumps(found.portable())).load(), model)


def test_every_way_to_a_store_gives_what_pastastore_does(store):
    path, expected = store.conn.path, store.get_models("a")
    for source in (store, store.conn, path, path.parent, path / "wells.pastastore", path.with_suffix(".zip")):
        a, b = models_in(source)
        assert (a.name, a.member, b.name, a.parameter_names()) == ("a", "a", "b", FREE)
        assert_same(pickle.loads(cloudpickle.dumps(a.portable())).load(), expected)


@pytest.mark.slow
@pytest.mark.parametrize("part", ["Linear", "FlexModel", "WellModel", "TarsoModel", "StepModel", "ArNoiseModel"])
def test_each_component_is_read_as_pastastore_does(store_of, part, tmp_path):
    store = store_of({"well": solved(part)}, tmp_path / "wells")
    store.to_zip(tmp_path / "wells.zip", progressbar=False)
    for found in models_in([tmp_path / "wells", tmp_path / "wells.zip"]):
        assert_same(found.load(), store.get_models("well"))


@pytest.mark.slow
def test_the_temperature_of_a_snow_model_is_read(store_of, tmp_path):
    model = ps.Model(pd.Series(RAIN.ewm(halflife=50).mean()[TIMES] * 1000, name="well"))
    recharge(lambda: ps.rch.FlexModel(snow=True), temp=(5000 * EVAP - 3).rename("temp"))(model)
    model.solve(report=False, warmup=100, max_nfev=2)
    store_of({"snow": model}, tmp_path / "wells")
    assert models_in(tmp_path)[0].load().simulate().to_numpy() == pytest.approx(model.simulate().to_numpy())


def test_untidy_names_in_a_store(store_of, model, tmp_path):
    store = store_of(dict.fromkeys(UNTIDY, model), tmp_path / "wells")
    zipped = shutil.make_archive(tmp_path / "by hand", "zip", tmp_path, "wells")
    for source in (store, tmp_path / "wells", zipped):
        assert names(source) == UNTIDY
    for found in [*models_in(zipped), models_in(store)[-1]]:
        assert found.load().observations().to_numpy() == pytest.approx(model.observations().to_numpy())


def test_series_that_grew_after_the_solve_leave_the_window(store_of, model, tmp_path):
    store = store_of({"well": model}, tmp_path / "wells")
    store.update_oseries(pd.Series([5.0, 6.0], pd.to_datetime(["2003-01-01", "2003-02-01"])), "well", force=True)
    loaded = models_in(tmp_path)[0].load()
    assert_same(loaded, store.get_models("well"))
    assert loaded.observations().index[-1] == model.observations().index[-1]


def test_an_old_zip_with_json_series_in_milliseconds(store, folder, tmp_path):
    with ZipFile(tmp_path / "old.zip", "w") as archive:
        archive.write(folder / "models/b.pas", "models/b.pas")
        for library, series in ("oseries", store.get_oseries("well")), ("stresses", store.get_stresses(RAIN.name)):
            values = {str(time.value // 10**6): value for time, value in series.squeeze()[::-1].items()}
            archive.writestr(f"{library}/{series.name}.json", json.dumps({"0": values}))
    loaded, expected = models_in(tmp_path / "old.zip")[0].load(), store.get_models("b")
    assert loaded.residuals().to_dict() == expected.residuals().to_dict()


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("oseries/a_well.pas", None, "'a' in .* needs the series 'a_well', which is missing from the store's oseries"),
        (f"stresses/a_{RAIN.name}.pas", None, "'a' in .* missing from the store's stresses"),
        ("oseries/a_well.pas", "{", "'a' in .* 'a_well', which is damaged"),
        ("oseries/a_well.pas", "{}", "'a' in .* not one column of values by date"),
        ("models/a.pas", "{", "'a' in .* is damaged"),
    ],
)
def test_a_bad_member_fails_alone(folder, file, content, cause):
    (folder / file).write_text(content) if content else (folder / file).unlink()
    a, b = models_in(folder)
    b.load()
    with pytest.raises(CalibError, match=cause):
        a.load()


def test_a_store_objects_failure_travels(store, folder, monkeypatch):
    monkeypatch.chdir(folder)  # On Windows, pastastore cannot open a store on another drive.
    (folder / "oseries/a_well.pas").unlink()
    broken = models_in(type(store.conn)("wells", folder.parent, verbose=False))[0].portable()
    with pytest.raises(CalibError, match=r"model 'a' .*a_well.* not present"):
        pickle.loads(pickle.dumps(broken)).load()


def test_a_store_is_only_read(folder):
    (folder / "wells.pastastore").unlink()
    before = {path: path.stat().st_mtime_ns for path in folder.parent.rglob("*")}
    (found,) = models_at(folder, "b")
    found.load()
    assert (found.path, found.member) == (folder, "b")
    assert {path: path.stat().st_mtime_ns for path in folder.parent.rglob("*")} == before


def test_several_stores_and_none(folder):
    other = shutil.copytree(folder, folder.with_name("other"))
    assert names(folder.parent / "*") == ["other/a", "other/b", "wells/a", "wells/b"]
    with pytest.raises(CalibError, match=r"several stores \(other, wells\)"):
        models_in(folder.parent)
    with pytest.raises(CalibError, match="Pass the store's folder"):
        models_in(folder / "models")[0].load()
    for file in (other / "models").iterdir():
        file.unlink()
    with pytest.raises(CalibError, match="has no models"):
        models_in(other)


def test_an_arcticdb_store_names_what_it_needs(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "pastastore", None)
    for library in ("models", "oseries"):
        (tmp_path / library).mkdir()
        (tmp_path / library / "data.mdb").touch()
    with pytest.raises(CalibError, match="needs the packages pastastore and arcticdb"):
        models_in(tmp_path)


def test_listing_imports_nothing_heavy(store):
    script = """
import sys, pathlib
from pytest_coverage_calib.wells.sources import models_at
assert all(found.parameter_names() for path in sys.argv[1:] for found in models_at(pathlib.Path(path)))
assert not {"pastas", "pastastore", "pandas", "numpy"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, store.conn.path, store.conn.path.with_suffix(".zip")], check=True)
