import json
import re
from pathlib import Path

import numpy as np
import pytest
from nights import KINDS, checked, edit, write_night
from scipy import stats

from pytest_coverage_calib import CalibError, history
from pytest_coverage_calib.__main__ import main
from pytest_coverage_calib.stats.change_points import Nights, comparisons, find_cuts

OLD_REPORT = Path(__file__).parents[2] / "fixtures" / "formats" / "report-1.json"


def month(folder, changed=None, since=8, until=12, nights=12, **steady):
    steady = {"runs": 3000} | steady
    return [
        write_night(
            folder,
            night,
            [checked("a", night, **steady | (changed if changed and since <= night < until else {}))],
            versions={"pastas": "2.1" if night >= since else "2.0", "numpy": "2.4"},
        )
        for night in range(nights)
    ]


def test_narrower_intervals_are_dated_with_their_commits_and_packages(tmp_path):
    paths = month(tmp_path, {"width": 0.9})
    found = history(str(tmp_path / "*.json"))
    changes = found.changes
    assert set(changes.report) == set(changes.surely_after) == {str(paths[8])}
    assert set(changes.surely_before) == {str(paths[7])}
    assert (changes.commit[0][0], changes.previous_commit[0][0]) == ("8", "7")
    assert changes.packages[0] == {"pastas": ("2.0", "2.1")}
    coverage, width = (changes[changes.figure == figure] for figure in ("coverage", "half-width"))
    assert len(changes) == 4
    assert list(coverage.after) == pytest.approx([2 * stats.t.cdf(0.9 * 2.042, 30) - 1] * 2, abs=0.008)
    assert list(width.after / width.before) == pytest.approx([0.9] * 2, abs=0.01)
    assert list(found.pooled.runs) == [12000] * 2
    assert f"git bisect start {changes.commit[0]} {changes.previous_commit[0]}" in repr(found)
    assert len(found.table) == 24
    assert len(found.plot().axes) == 4


@pytest.mark.parametrize(
    ("changed", "figure"), [({"shift": 0.2}, "bias"), ({"failing": 0.02}, "failed fits"), ({"target": 0.94}, "level")]
)
def test_each_figure_can_show_a_change(tmp_path, changed, figure):
    paths = month(tmp_path, changed)
    changes = history(paths).changes
    assert figure in set(changes.figure)
    assert set(changes.report) == {str(paths[8])}


@pytest.mark.parametrize("same_seed", [False, True])
def test_one_bad_night_is_two_changes(tmp_path, same_seed):
    paths = [
        write_night(tmp_path, night, [checked("a", 0 if same_seed else night, width=0.6 if night == 5 else 1)])
        for night in range(10)
    ]
    changes = history(paths[::-1]).changes
    assert list(dict.fromkeys(changes.report)) == [str(paths[5]), str(paths[6])]
    assert list(dict.fromkeys(changes.surely_before)) == [str(paths[4]), str(paths[5])]


def test_only_a_new_change_fails_the_command(tmp_path, capsys):
    paths = list(map(str, month(tmp_path, {"width": 0.9})))
    assert [main(["history", *paths[:stop], "--fail-on-change"]) for stop in (8, 9, 10)] == [0, 1, 0]
    assert main(["history", *paths[:9]]) == 0
    assert main(["history", str(tmp_path / "nothing*.json")]) == 2
    assert main(["history", "--html", *paths]) == 2
    assert "nothing has that name" in capsys.readouterr().err


def test_a_month_of_early_stops_shows_94_to_be_short_where_one_night_cannot(tmp_path):
    width = stats.t.ppf(0.97, 30) / 2.042
    paths = month(tmp_path, nights=60, runs=None, width=width, names=1)
    found = history(tmp_path)
    (pooled,) = found.pooled.itertuples()
    assert found.table.runs.nunique() > 10
    assert (pooled.low < 0.94 < pooled.high < 0.95, pooled.is_short, len(found.changes)) == (True, True, 0)
    assert not history(paths[0]).pooled.is_short.any()


def test_nights_that_stop_at_a_failure_do_not_bias_the_pool(tmp_path):
    month(tmp_path, nights=150, runs=None, width=stats.t.ppf(0.9, 30) / 2.042, names=1, bias=None)
    found = history(tmp_path)
    assert found.table.coverage.mean() < 0.785
    assert found.pooled.coverage[0] == pytest.approx(0.8, abs=0.012)
    assert found.changes.empty


def test_the_runs_of_a_seed_count_once(tmp_path):
    for night, (seed, runs) in enumerate([(1, 400), (1, 2000), (1, 2000), (2, 500), (1, 700)]):
        write_night(tmp_path, night, [checked("a", seed, runs=runs)])
    assert list(history(tmp_path).pooled.runs) == [2500] * 2
    assert "Always on the same seed" in repr(history(list(tmp_path.glob("night[012].json"))))


def test_steady_nights_of_awkward_fits_show_no_change(tmp_path):
    for night in range(30):
        write_night(tmp_path, night, [checked(kind.__name__, night, kind) for kind in KINDS])
    assert history(tmp_path).changes.empty


@pytest.mark.parametrize("checks", [1, 10])
def test_the_risk_of_a_false_change_holds_where_it_is_large_enough_to_count(checks):
    rng, alarms, runs = np.random.default_rng(0), 0, np.full((30, 2), 400)

    def steady():
        mean = np.column_stack([rng.binomial(400, 0.95, 30) / 400, rng.normal(0, 0.05, 30)])
        return Nights(np.arange(30), runs, mean, runs * [0, 1 / 400], np.array([True, False]), np.zeros(2))

    for _ in range(100):
        alarms += any(find_cuts(one, checks * comparisons(one), 0.5) for one in (steady() for _ in range(checks)))
    assert alarms <= 20


def test_reports_of_earlier_releases_come_first_and_show_changes(tmp_path):
    def as_released(report):
        for key in ("time", "commit", "uncommitted_changes", "package_commits"):
            del report[key]
        for row in report["checks"][0]["parameters"]:
            del row["half_width_interval"]

    paths = month(tmp_path, {"width": 0.95}, since=10, until=14, nights=14)
    for path in paths[:12]:
        edit(path, as_released)
    found = history([tmp_path, OLD_REPORT])
    assert set(found.changes.report) == {str(paths[10])}
    assert "Reports without a time (13)" in repr(found)
    first = history(OLD_REPORT)
    assert first.pooled.coverage[0] == json.loads(OLD_REPORT.read_text())["checks"][0]["parameters"][0]["coverage"]
    assert "<svg" in first.to_html()


def test_files_that_are_no_reports_are_named_and_skipped(tmp_path):
    good, cut, edited = month(tmp_path, nights=3, runs=200)
    whole = good.read_bytes()
    good.write_bytes(b"\xef\xbb\xbf" + whole.replace(b"\n", b"\r\n"))
    cut.write_bytes(whole[:900])
    edit(edited, lambda report: report["checks"][0].update(runs=-1))
    others = {"empty": b"", "list": b"[1]", "npm": b'{"name": "x"}', "new": b'{"format": 2}', "zip": b"PK\x03\xff"}
    for name, content in others.items():
        (tmp_path / f"{name}.json").write_bytes(content)
    found = history(tmp_path)
    assert {Path(path).stem for path in found.skipped} == {*others, "night1", "night2"}
    assert list(found.pooled.runs) == [200] * 2
    assert all(
        word in found.to_text(1000).replace("\n  ", " ")
        for word in ("7 files skipped", "is empty", "cut short", "format 2")
    )
    with pytest.raises(CalibError, match=r"There is no report to read.*empty"):
        history(tmp_path / "empty.json")


def test_a_check_that_broke_or_left_is_never_called_steady(tmp_path):
    for night in range(4):
        path = write_night(tmp_path, night, [checked(name, night, runs=3000) for name in "ab"[: 2 - (night == 3)]])
        if night > 1:
            edit(path, lambda report: report["checks"][0].update(error="ImportError", verdict="fail", parameters=[]))
    text = " ".join(repr(history(tmp_path)).split())
    assert all(part in text for part in ("1 did not pass", "a error 2026-03-03", "Not in the last report: b."))


def test_a_night_that_ran_nothing_is_in_the_headline(tmp_path):
    *_, last = month(tmp_path, nights=3, runs=200)
    edit(last, lambda report: report.update(checks=[], not_run={"test_z.py": "it could not be collected"}))
    assert re.search(r"2 did not run in the last.*test_z.py +it could not be", repr(history(tmp_path)), re.DOTALL)


def test_a_change_that_a_baseline_allows_comes_with_a_warning_on_bisecting(tmp_path):
    for width, is_warned in ((0.96, True), (0.8, False)):
        assert ("may let so small" in history(month(tmp_path, {"width": width})).to_markdown()) == is_warned


def test_names_stay_text(tmp_path):
    name = "<script>alert(1)</script> | *x* $y$ \x1b"
    for night in range(4):
        results = [checked(name, night, runs=1000, width=0.5 if night > 1 else 1)]
        write_night(tmp_path, night, results, commit=f"{night}; <b>", versions={"<i>": str(night)})
    found = history(tmp_path)
    for page in (
        found.to_html(),
        pytest.importorskip("markdown_it").MarkdownIt("commonmark").enable("table").render(found.to_markdown()),
    ):
        assert "&lt;script&gt;alert(1)&lt;/script&gt; | *x* $y$" in page
        assert not re.search("<script|<b>|<i>|<em>|\x1b|git bisect", page)
    assert "\x1b" not in repr(found)
