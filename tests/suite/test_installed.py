"""The package as users get it, outside the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.slow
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


def test_the_whole_suite_passes_from_a_wheel_and_its_page_is_small(project):
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", ROOT], check=True)
    output, page_size = run_installed(project, next(project.path.glob("*.whl")), "-W", "error")
    assert "12 passed" in output
    assert page_size < 3_000_000


def test_the_suite_runs_from_a_git_url(project):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    assert "5 passed" in run_installed(project, f"git+{ROOT.as_uri()}", "-k", "cubic or noise_free")[0]
