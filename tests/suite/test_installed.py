"""The package as users get it."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pastas
import pytest

ROOT = Path(__file__).parents[2]


def run_installed(project, source, *args):
    """Its own copy comes first on the path; the dependencies are this environment's."""
    site, empty = project.path / "site", project.pytester.mkdir("empty")
    subprocess.run(
        [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target", site, source], check=True
    )
    options = {"cwd": empty, "env": os.environ | {"PYTHONPATH": str(site)}, "text": True}
    where = [sys.executable, "-c", "import pytest_coverage_calib as package; print(package.__file__)"]
    assert subprocess.check_output(where, **options).startswith(str(site))
    suite = [sys.executable, "-m", "pytest", "-n2", "--pyargs", "pytest_coverage_calib.suite", "--calib-html=page.html"]
    return subprocess.check_output([*suite, *args], **options), (empty / "page.html").stat().st_size


@pytest.mark.long
def test_the_whole_suite_passes_from_a_wheel_and_its_page_is_small(project):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT], check=True)
    output, page_size = run_installed(project, next(project.path.glob("*.whl")), "-W", "error")
    assert "12 passed" in output
    assert page_size < 3_000_000


@pytest.mark.slow
def test_the_suite_runs_from_a_git_url(project):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    assert "5 passed" in run_installed(project, f"git+{ROOT.as_uri()}", "-k", "cubic or noise_free")[0]


def test_in_the_checkout_the_suite_needs_no_test_package(project):
    project.pytester.makepyfile(hypothesis="raise ImportError('not installed')")
    suite = [sys.executable, "-m", "pytest", "--pyargs", "pytest_coverage_calib.suite", "--collect-only", "-W", "error"]
    # The project fixture has switched the other plugins off.
    output = subprocess.check_output(suite, cwd=ROOT, env=os.environ | {"PYTHONPATH": str(project.path)}, text=True)
    assert "12 tests collected" in output
    assert "warning" not in output


@pytest.mark.parametrize("workers", ["-n0", "-n1"])
def test_the_suite_tests_the_pastas_that_python_imports_and_names_it(project, monkeypatch, workers):
    """Beside this package lies a Pastas that cannot be imported, as the installed one does in site-packages."""
    site, own = project.pytester.mkdir("site"), project.path / "own" / "pastas"
    shutil.copytree(ROOT / "pytest_coverage_calib", site / "pytest_coverage_calib")
    (site / "pastas.py").write_text("raise ImportError('the installed one')")
    shutil.copytree(Path(pastas.__file__).parent, own)
    with (own / "__init__.py").open("a") as file:
        file.write("\n__version__ += '.post9'")
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([str(own.parent), str(site)]))
    result = project.run(workers, "--pyargs", "pytest_coverage_calib.suite", "-k", "free_heads or is_exact")
    result.assert_outcomes(passed=2)
    assert result.report["versions"]["pastas"] == f"{pastas.__version__}.post9"
    assert f"Tested pastas {pastas.__version__}.post9 from {own}." in result.text
