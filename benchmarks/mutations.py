"""Makes one-line faults in a copy of Pastas, mechanically, on the lines that fits and bands run."""

import ast
import random
import re
from pathlib import Path
from typing import NamedTuple

FILES = ["model", "stressmodels", "rfunc", "recharge", "noisemodels", "transform", "timeseries", "timeseries_utils"]
FILES += ["forecast", "solver/least_squares", "solver/objective/misfit"]
# These only talk to the user.
TALKING = re.compile(r"report|valid|check|__repr__|to_dict|file_info")
OTHER = {ast.Add: ast.Sub, ast.Sub: ast.Add, ast.Mult: ast.Div, ast.Div: ast.Mult, ast.Pow: ast.Mult}
OTHER |= {ast.Lt: ast.Gt, ast.Gt: ast.Lt, ast.LtE: ast.Gt, ast.GtE: ast.Lt}


class Fault(NamedTuple):
    file: str
    line: int
    function: str
    old: str
    new: str
    """The line before and after."""

    def plant(self, package):
        path = Path(package, self.file)
        lines = path.read_text("utf-8").split("\n")
        lines[self.line - 1] = self.new
        path.write_text("\n".join(lines), "utf-8")

    def __str__(self):
        return f"{self.file}:{self.line} {self.function}: `{self.old.strip()}` to `{self.new.strip()}`"


def altered(node):
    """Swap an operator, drop a minus sign, or move a number: a whole one by 1, and any other by a fifth."""
    if isinstance(node, ast.BinOp) and type(node.op) in OTHER:
        return f"({ast.unparse(ast.BinOp(node.left, OTHER[type(node.op)](), node.right))})"
    if isinstance(node, ast.AugAssign) and type(node.op) in OTHER:
        return ast.unparse(ast.AugAssign(node.target, OTHER[type(node.op)](), node.value))
    if isinstance(node, ast.Compare) and len(node.ops) == 1 and type(node.ops[0]) in OTHER:
        return ast.unparse(ast.Compare(node.left, [OTHER[type(node.ops[0])]()], node.comparators))
    if isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub):
        return f"({ast.unparse(node.operand)})"
    if isinstance(node, ast.Constant) and type(node.value) in (int, float):
        return repr(node.value + 1 if isinstance(node.value, int) else round(0.8 * node.value, 12) or 0.2)
    return None


def faults_in(package, file, reached):
    """Yield each fault in a function that ran, with the line by which to tell whether a model runs it."""
    text = Path(package, file).read_text("utf-8")
    lines = text.split("\n")
    for function in ast.walk(ast.parse(text)):
        if not isinstance(function, ast.FunctionDef) or TALKING.search(function.name):
            continue
        run = [line for line in range(function.body[0].lineno, function.end_lineno + 1) if (file, line) in reached]
        places = [(node, run[0]) for default in function.args.defaults for node in ast.walk(default) if run]
        places += [(node, getattr(node, "lineno", 0)) for statement in function.body for node in ast.walk(statement)]
        for node, witness in places:
            if witness in run and (new := altered(node)) and node.lineno == node.end_lineno:
                old = lines[node.lineno - 1]
                if old.isascii() and not re.search(r"logger\.|msg|f\"", old):
                    changed = old[: node.col_offset] + new + old[node.end_col_offset :]
                    yield Fault(file, node.lineno, function.name, old, changed), (file, witness)


def sample(package, reached, count, seed):
    """Draw lines, and then one fault on each, so that long formulas do not crowd out the rest."""
    by_line, rng = {}, random.Random(seed)
    for file in FILES:
        for fault, line in faults_in(package, f"{file}.py", reached):
            by_line.setdefault(fault[:2], []).append((fault, line))
    return [rng.choice(by_line[line]) for line in rng.sample(sorted(by_line), count)], len(by_line)
