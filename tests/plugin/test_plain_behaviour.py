"""A body behaves as it would in a plain test, and cannot leave a check half way."""

import os

import pytest


@pytest.mark.parametrize(
    "leave",
    [
        "pytest.skip()",
        "pytest.xfail()",
        "pytest.importorskip('no_such_module')",
        "raise __import__('unittest').SkipTest",
        "request.applymarker(pytest.mark.xfail)",
    ],
)
def test_leaving_is_for_the_first_replicate_alone(project, leave):
    source = f"""
    @pytest.mark.parametrize("at", [0, 5])
    @coverage_check()
    def test_it(calib, request, at):
        if calib.index >= at:
            {leave}
        normal(calib, stderr=0.2)
    """
    result = project.write(source).run()
    outcomes = result.parseoutcomes()
    assert (outcomes["failed"], outcomes.get("skipped", 0) + outcomes.get("xfailed", 0)) == (1, 1)
    assert "A skip or xfail was called in replicate 5" in result.text


def test_recorders_of_warnings_see_each_replicates_own(project):
    source = """
    @coverage_check()
    def test_recwarn(calib, recwarn):
        assert not recwarn.list
        warnings.warn("slow")
        assert [str(warning.message) for warning in recwarn] == ["slow"]
        with pytest.warns(RuntimeWarning):
            warnings.warn("slower", RuntimeWarning)
        normal(calib)

    @pytest.fixture
    def silence():
        with warnings.catch_warnings(record=True) as caught:
            yield
        assert not caught

    @coverage_check()
    def test_own_recorder(calib, silence):
        warnings.warn("did not converge")
        normal(calib)
    """
    result = project.write(source).run()
    result.assert_outcomes(passed=2, errors=1)
    assert [check["verdict"] for check in result.checks] == ["pass", "fail"]


@pytest.mark.parametrize("workers", ["-n0", "-n2"])
def test_a_failed_subtest_fails_its_replicate_on_any_worker(project, workers):
    source = """
    @pytest.mark.parametrize("bad", [None, 600])
    @coverage_check(runs=800, tolerate=Exception)
    def test_it(calib, subtests, bad):
        with subtests.test("balance", well=1):
            assert calib.index != bad
        with subtests.test():
            pytest.skip()
        logged(calib, 0.001)
    """
    result = project.write(source).run(workers, "--dist=loadfile")
    result.assert_outcomes(passed=1, failed=1)
    assert "Replicate 600 raised Failed: The subtest 'balance' well=1 failed" in result.checks[1]["error"]
    assert [index for _, index in project.calls()].count(600) >= 2, "the body goes on after it"


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*fork")
def test_forked_children_draw_distinct_numbers_that_repeat_with_the_seed(project):
    source = """
    import random
    from numpy.random import default_rng

    def draw(calib):
        numbers = np.random.default_rng().random(), default_rng().random(), random.random()
        with open(os.environ["CALLS"], "a") as log:
            print(*(int(number * 2**53) for number in numbers), file=log)

    @coverage_check()
    def test_it(calib):
        for _ in range(3):
            if not os.fork():
                draw(calib)
                os._exit(0)
            os.wait()
        draw(calib)
        normal(calib, shift=9)
    """
    project.write(source).run(fresh=True)
    first = project.calls()
    project.run(fresh=True)
    assert project.calls() == first
    assert len({number for numbers in first for number in numbers}) == 3 * len(first) >= 24
