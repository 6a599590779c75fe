"""Real xdist sessions."""

import os
from collections import Counter

import pytest

MIXED = """
@coverage_check(tolerate=ZeroDivisionError)
def test_slow(calib, synthetic):
    time.sleep(0.004)
    1 / (calib.index % 150)
    data = synthetic.polynomial([1, 2], range(9), noise=AR1(1, rho=0.5))
    calib.record(fit_polynomial(data), data.truth, extra={"global": np.random.normal()})

@pytest.mark.parametrize("stderr", [0.3, 1])
@coverage_check(bias=Bias(abs=0.2))
def test_fast(calib, stderr): normal(calib, "abc", stderr)

def test_plain(): pass
"""
LONE = "@coverage_check(runs=800)\ndef test_it(calib, extra): logged(calib, 0.003)\n"


@pytest.mark.slow
def test_the_figures_are_the_same_for_any_number_of_workers_and_any_scheduler(project):
    serial = project.write(MIXED).run()
    assert [check["verdict"] for check in serial.checks] == ["pass", "fail", "pass"]
    for args in (
        ["-n2"],
        ["-n4"],
        ["-n2", "--dist=worksteal"],
        ["-n2", "--dist=loadfile"],
        ["-n2", "--dist=loadgroup"],
    ):
        result = project.run(*args)
        result.assert_outcomes(passed=3, failed=1)
        assert result.checks == serial.checks, args


def test_all_workers_share_a_lone_check_and_keep_their_session_fixtures(project):
    source = """
    @pytest.fixture(scope="session")
    def extra(tmp_path_factory):
        (tmp_path_factory.getbasetemp() / "only once").mkdir()
    def test_first(extra): pass
    def test_second(extra): pass
    """
    result = project.write(source.replace("\n    ", "\n") + LONE).run("-n3")
    result.assert_outcomes(passed=3)
    calls = project.calls()
    assert len({process for process, _ in calls}) == 3
    assert Counter(index for _, index in calls) == Counter(range(800)) + Counter({0: 4})


@pytest.mark.slow
def test_an_error_in_tearing_down_a_kept_session_fixture_is_reported(project):
    result = project.write(
        "@pytest.fixture(scope='session')\ndef x():\n yield\n 1 / 0\ndef test_a(x): pass\n" + MIXED
    ).run("-n2")
    assert result.parseoutcomes()["errors"] == 1
    assert "ZeroDivisionError" in result.text


@pytest.mark.parametrize("scope", ["function", "module", "session"])
@pytest.mark.slow
def test_a_teardown_that_fails_on_a_helper_fails_the_check_and_its_journal_is_not_resumed(project, scope):
    source = f"""
    @pytest.fixture(scope="{scope}")
    def problems():
        yield (found := [])
        assert not found

    @coverage_check(runs=800)
    def test_it(calib, problems, helping):
        if helping and calib.index > 0:
            problems.append("mass balance")
        logged(calib, 0.002)
    """
    result = project.write(source).run("-n2")
    assert (result.ret, result.parseoutcomes()["errors"], result.checks[0]["verdict"]) == (1, 1, "fail")
    assert "mass balance" in result.text
    assert not list(project.path.glob(".pytest_cache/**/*.done"))


@pytest.mark.slow
def test_share_false_and_dist_each_do_not_share(project):
    project.write("@coverage_check(runs=800, share=False)\ndef test_it(calib): logged(calib, 0.001)")
    project.run("-n2").assert_outcomes(passed=1)
    assert len({process for process, _ in project.calls()}) == 1
    project.write("@coverage_check(runs=800)\ndef test_it(calib): logged(calib)")
    assert len(project.run("-n2", "--dist=each").checks) == 2
    assert len(project.calls()) == 1600


@pytest.mark.slow
def test_helpers_that_cannot_give_the_same_results_withdraw(project):
    source = """
    @pytest.fixture
    def generator(): return np.random.default_rng(1)
    @coverage_check(runs=800)
    def test_stateful(calib, generator):
        time.sleep(0.002)
        calib.record({"mu": Estimate(generator.normal(), 1)}, {"mu": 0})

    @pytest.fixture
    def shift(helping): return 0.1 * helping
    @coverage_check(runs=800)
    def test_differs(calib, shift): logged(calib, 0.001, shift=shift)

    @pytest.fixture
    def port(helping): assert not helping, "port in use"
    @coverage_check(runs=800)
    def test_set_up(calib, port): logged(calib, 0.001)
    """
    serial, shared = project.write(source).run("-n0"), project.run("-n2", "--dist=loadfile")
    assert shared.checks == serial.checks
    remarks = [" ".join(entry["remarks"]) for entry in shared.report["execution"]]
    for remark, cause in zip(remarks, ["keeps state", "differs between workers", "port in use"], strict=True):
        assert cause in remark


def test_a_helpers_exception_is_shown_with_its_own_traceback_and_output(project):
    source = """
    @coverage_check(runs=800)
    def test_raises(calib):
        print("output of", calib.index)
        if calib.index >= 300:
            raise KeyError(calib.index)
        logged(calib, 0.002)
    """
    result = project.write(source).run("-n2")
    assert "Replicate 300 raised KeyError: 300" in result.checks[0]["error"]
    result.stdout.fnmatch_lines([">*raise KeyError(calib.index)", "output of 300"])


@pytest.mark.slow
def test_exitfirst_cancels_running_checks_and_the_report_lists_them(project):
    source = """
    @coverage_check(runs=100_000)
    def test_long(calib): logged(calib, 0.01)
    @coverage_check()
    def test_bad(calib): logged(calib, 0.1, stderr=0.01)
    """
    result = project.write(source).run("-n2", "-x")
    result.assert_outcomes(failed=1, skipped=1)
    assert [check["verdict"] for check in result.checks] == ["undecided", "fail"]


@pytest.fixture
def with_other_plugins(project, monkeypatch):
    for module in ("pytest_cov", "pytest_timeout", "pytest_randomly", "pytest_rerunfailures"):
        pytest.importorskip(module)
    monkeypatch.setenv("PYTEST_ADDOPTS", "-p no:hypothesispytest")
    return project


@pytest.mark.slow
def test_beside_cov_randomly_rerunfailures_and_timeout(with_other_plugins):
    source = """
    @pytest.mark.flaky(reruns=1)
    @coverage_check(runs=800, timeout=30)
    def test_it(calib, request):
        if not hasattr(request.node, "execution_count"):
            os.environ["HELPED"] = "this line runs on helpers alone"
        elif request.node.execution_count == 1:
            raise KeyError
        logged(calib, 0.003)
    """
    project = with_other_plugins.write(source)
    result = project.run("-n2", "--cov=.", "--cov-report=term-missing", "--timeout=200")
    assert (result.parseoutcomes()["passed"], result.parseoutcomes()["rerun"]) == (1, 1)
    assert [(check["verdict"], check["runs"]) for check in result.checks] == [("pass", 800)]
    assert len({process for process, index in project.calls() if index > 0}) == 2
    result.stdout.re_match_lines([r"test_it.py .* 100%"])


@pytest.mark.parametrize(("workers", "method"), [("-n0", "signal"), ("-n2", "signal"), ("-n2", "thread")])
@pytest.mark.slow
def test_pytest_timeout_is_neither_swallowed_nor_replayed(with_other_plugins, workers, method):
    source = """
    @pytest.mark.timeout(4)
    @coverage_check(runs=100_000, tolerate=Exception, timeout=1)
    def test_it(calib): logged(calib, 0.05)
    """
    if method == "signal" and os.name == "nt":
        pytest.skip("Windows has no timer signal")
    result = with_other_plugins.write(source).run(workers, f"--timeout-method={method}")
    result.assert_outcomes(failed=1)
    assert "Timeout" in result.checks[0]["error"]
