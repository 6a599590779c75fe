"""After an edit that harms a tenth of the replicates, --calib-resume gives what a fresh run gives."""

import os
import random
import shutil
from contextlib import nullcontext

import pytest
from estimators import normal
from remote import remote_workers

from pytest_coverage_calib import sweep

pytestmark = pytest.mark.slow
HEALTHY = -1.0
# From a number h, the replicates whose first draw lies between h and h + 0.1 get a standard error near 0.
CHECK = """
import glob, importlib, os.path
from pathlib import Path
{before}

@coverage_check(bias=None)
def test_it(calib, {fixture}):
    start, draw = {number}, calib.rng.random()
    normal(calib, stderr=1e-3 if start <= draw < start + 0.1 else 1)
"""
READ = "float(Path('{folder}/number.txt').read_text())"
NUMBER = {"number.txt": "{h}"}
# The expression for the number, what goes before the check, its fixture, and the files that hold the number.
KINDS = {
    "helper": ("helper_helper.get()", "import helper_helper", "", {"helper_helper.py": "def get(): return {h}"}),
    "constant": (
        "H",
        "from constant_a import H",
        "",
        {"constant_a.py": "from constant_b import H", "constant_b.py": "H = {h}"},
    ),
    "second": ("H", "from constant_b import H", "", {}),
    "computed": ("importlib.import_module('constant' + '_b').H", "", "", {}),
    "conftest": ("h", "", "h", {"conftest.py": "import pytest\n@pytest.fixture\ndef h(): return {h}"}),
    "fixture": ("h", "@pytest.fixture\ndef h(): return {h}", "h", {}),
    "limit": ("H", "H = {h}", "", {}),
    "at_import": ("H", f"H = {READ}", "", NUMBER),
    "later": (READ, "", "", NUMBER),
    "cached": (
        "get()",
        f"from functools import cache\nget = cache(lambda: {READ})\ndef test_first(): get()",
        "",
        NUMBER,
    ),
    "late": ("get()", "def get():\n    from late_one import H\n    return H", "", {"late_one.py": "H = {h}"}),
    "patched": (
        "patched_home.H",
        "import patched_home",
        "",
        {"patched_home.py": "H = -1", "test_patching.py": "import patched_home\npatched_home.H = {h}"},
    ),
    "appears": ("{start} if os.path.exists('{folder}/{start}.flag') else -1", "", "", {"{h}.flag": ""}),
    "listed": ("max(float(Path(f).stem) for f in glob.glob('{folder}/all/*.csv'))", "", "", {"all/{h}.csv": ""}),
    "variable": ("float(os.environ['HARM'])", "", "", {}),
    "by_name": ("request.getfixturevalue('h')", f"@pytest.fixture\ndef h(): return {READ}", "request", NUMBER),
    "autouse": (
        "float(os.environ['SET'])",
        "",
        "",
        NUMBER
        | {
            "conftest.py": "import pytest\nfrom pathlib import Path\n@pytest.fixture(autouse=True)\n"
            f"def set_it(monkeypatch): monkeypatch.setenv('SET', str({READ}))"
        },
    ),
    "pytests_cache": (
        "cache.get('h', None)",
        # A helper must not write it again while the owner reads it.
        f"@pytest.fixture\ndef cache(request):\n    cache, h = request.config.cache, {READ}\n"
        "    cache.get('h', None) == h or cache.set('h', h)\n    return cache",
        "cache",
        NUMBER,
    ),
    "process": (
        "h",
        "import subprocess, sys\n@pytest.fixture\ndef h(): return float(subprocess.check_output("
        f'[sys.executable, "-Sc", "from pathlib import Path; print({READ})"]))',
        "h",
        NUMBER,
    ),
}


def write(project, kinds, start, h, monkeypatch):
    monkeypatch.setenv("HARM", str(h))
    for kind in kinds:
        shutil.rmtree(project.path / kind, ignore_errors=True)
        number, before, fixture, files = KINDS[kind]
        values = {"folder": kind, "h": h, "start": start}
        text = CHECK.format(before=before.format(**values), fixture=fixture, number=number.format(**values))
        project.write(text, f"{kind}/test_{kind}.py")
        for name, content in files.items():
            (path := project.path / kind / name.format(**values)).parent.mkdir(exist_ok=True)
            path.write_text(content.format(**values))


@pytest.fixture
def run(project, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")
    project.pytester.makeini("[pytest]\npythonpath = constant")

    def run(how, *args):
        folders = [tmp_path_factory.mktemp("remote") / name for name in "ab"]
        with remote_workers(project.path, folders) if how == "remote" else nullcontext([how]) as workers:
            return project.run(*workers, *args, fresh=True)

    return run


def require_as_fresh(run, how):
    resumed, fresh = run(how, "--calib-resume"), run("-n0", "--calib-journal=fresh")
    assert {check["verdict"] for check in fresh.checks} == {"fail"}
    assert resumed.checks == fresh.checks
    return len(fresh.checks)


@pytest.mark.parametrize(("seed", "how"), list(enumerate(["-n0", "-n2", "remote"])))
def test_each_kind_of_edit(project, run, monkeypatch, seed, how):
    start = round(random.Random(seed).uniform(0, 0.9), 3)
    write(project, KINDS, start, HEALTHY, monkeypatch)
    assert {check["verdict"] for check in run(how).checks} == {"pass"}
    assert not [entry for entry in run(how, "--calib-resume").report["execution"] if not entry["reused"]]
    write(project, KINDS, start, start, monkeypatch)
    assert require_as_fresh(run, how) == len(KINDS)


@pytest.mark.parametrize(("seed", "how"), list(enumerate(["-n0", "remote"])))
def test_a_new_version_of_a_package(project, run, tmp_path, monkeypatch, seed, how):
    site = tmp_path / "site-packages"
    monkeypatch.setenv("PYTHONPATH", str(site), prepend=os.pathsep)
    project.write(CHECK.format(before="from theirs import H", fixture="", number="H"))
    for version, h in enumerate([HEALTHY, random.Random(seed).uniform(0, 0.9)]):
        shutil.rmtree(site, ignore_errors=True)
        (metadata := site / f"their_code-{version}.dist-info").mkdir(parents=True)
        (metadata / "METADATA").write_text(f"Name: their_code\nVersion: {version}")
        (metadata / "RECORD").write_text("theirs.py,sha256=a,1")
        (site / "theirs.py").write_text(f"H = {h}")
        require_as_fresh(run, how) if version else run(how).assert_outcomes(passed=1)


@pytest.mark.parametrize(("seed", "how"), list(enumerate(["-n0", "-n2"])))
def test_a_file_that_changes_during_the_run(project, run, seed, how):
    (project.path / "number.txt").write_text(str(HEALTHY))
    late = f"def test_z(): Path('number.txt').write_text('{random.Random(seed).uniform(0, 0.9)}')"
    source = CHECK.format(before=f"H = {READ.format(folder='.')}", fixture="", number="H")
    project.write(f"{source}\n{late}" if seed else source.replace("@coverage_check", f"{late}\n@coverage_check"))
    run(how).assert_outcomes(passed=2)
    require_as_fresh(run, how)


def test_a_sweep_follows_a_link_that_points_elsewhere(tmp_path, dangling_link):
    def body(calib, synthetic, kind):
        normal(calib, stderr=float(link.read_text()) if calib.rng.random() < 0.1 else 1)

    link, verdicts = tmp_path / "current", []
    dangling_link(link)
    for stderr in ("1", "0.001"):
        (tmp_path / stderr).write_text(stderr)
        link.unlink()
        link.symlink_to(tmp_path / stderr)
        verdicts += sweep(body, {"kind": ["a"]}, resume=tmp_path / "journals").table.verdict.tolist()
    assert verdicts == ["pass", "fail"]
