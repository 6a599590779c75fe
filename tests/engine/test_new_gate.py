"""A rule is one file in the engine, and its sentences in the reports."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest_coverage_calib

GATE = """
import numpy as np

from ....stats.rules import FAIL, OK
from ...result import RuledOut
from ..gate import Gate, Question


class WidthGate(Gate):
    rule, rank, share = "broad", 25, 0.25

    def ask(self):
        return [Question(column.name, "wide") for column in self.judged.values()]

    def advance(self, rows, cap, last):
        return np.where(self.table.records.stderr[rows, list(self.judged)] > 5, FAIL, OK)

    def rules_out(self, result):
        return [RuledOut(self.rule, high=5)]
"""
SENTENCES = """
SENTENCES["broad"] = Sentences(
    lambda failed: f"{failed.row.name} has a standard error over 5.",
    lambda failed: "Its standard error is over 5.",
    lambda found, result: f"a standard error over {found.high}",
)
"""
STUDIES = """
from pytest_coverage_calib import Estimate, run_study

for scale in (1, 10):
    study = run_study(lambda calib, _: calib.record({"a": Estimate(calib.rng.normal(0, scale), scale)}, {"a": 0}))
    print(study.verdict, study.result.parameters[0].failing, *study.result.findings[:1])
print(round(sum(gate.alarm for gate in study._check.judge.gates if gate.share), 12))
"""


def test_a_new_file_in_gates_judges_has_its_findings_worded_and_shares_the_risk(tmp_path):
    package = Path(pytest_coverage_calib.__file__).parent
    copy = shutil.copytree(package, tmp_path / package.name)
    (copy / "engine" / "judging" / "gates" / "broad.py").write_text(GATE)
    with (copy / "reports" / "rules.py").open("a") as rules:
        rules.write(SENTENCES)
    assert subprocess.check_output([sys.executable, "-c", STUDIES], cwd=tmp_path, text=True).splitlines() == [
        "pass [] A pass rules out coverage of 89% or less or 99% or more; a standard error over 5; a bias of 0.5 sd.",
        "fail ['wide'] a has a standard error over 5.",
        "0.001",
    ]
