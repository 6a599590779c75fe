import json
import os

import pastas as ps
import pytest
from pastas_models import solved

from pytest_coverage_calib import CalibError

pytestmark = pytest.mark.pastas


@pytest.fixture(scope="module")
def text(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pas"
    solved("Exponential").to_file(path)
    return path.read_text()


@pytest.mark.parametrize(("name", "encoding"), [("a.pas", "utf-8-sig"), ("a.pas", "utf-16"), ("A.PAS", "utf-8")])
def test_files_that_passed_through_windows_are_read(draws, text, tmp_path, name, encoding):
    (tmp_path / name).write_text(text, encoding=encoding)
    stored = json.loads(json.loads(text)["parameters"])
    assert draws.like(tmp_path / name, None).truth == {name: row["optimal"] for name, row in stored.items()}


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda text: text[:5000], "is damaged or is not a .pas file"),
        (lambda text: "", "is damaged or is not a .pas file"),
        (lambda text: "[" * 200_000, "nested too deeply"),
        (lambda text: text.replace('"stressmodels"', '"lost"'), "cannot load .* the file is damaged"),
        (lambda text: text.replace('"Exponential"', '"Theis"'), "uses Theis, which .* pastas-plugins"),
        (lambda text: text.replace('"LeastSquares"', '"PestIesSolver"'), "uses PestIesSolver, .* pastas-plugins"),
        (lambda text: text.replace('"LeastSquares"', '"Emcee"'), "it uses Emcee. Solve it with least squares"),
        (lambda text: text.replace(f'"{ps.__version__}"', '"9.0.0"'), "saved by Pastas 9.0.0, which is newer"),
        (lambda text: text.replace(f'"{ps.__version__}"', '"0.22.0"'), "Pastas 0.22.0, .* save it with Pastas 0.23"),
        (lambda text: text.replace('"pastas_version"', '"lost"'), "does not say which Pastas"),
        (lambda text: json.dumps({"2000-01-01": 1}), "pastastore's series files"),
    ],
)
def test_a_file_that_cannot_be_used_gets_its_cause(draws, text, tmp_path, spoil, message):
    (tmp_path / "model.pas").write_text(spoil(text))
    with pytest.raises(CalibError, match=message):
        draws.like(tmp_path / "model.pas")


def test_a_change_that_keeps_a_files_size_and_time_is_seen(draws, text, tmp_path):
    path = tmp_path / "model.pas"
    path.write_text(text)
    before = path.stat()
    draws.like(path)
    path.write_text("x" + text[1:])
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(CalibError, match="is damaged"):
        draws.like(path)
