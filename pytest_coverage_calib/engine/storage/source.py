"""What of a Python file can change a replicate, and which other modules it may use."""

import ast
import dis
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from types import CodeType
from typing import NamedTuple

from ..settings import IN_THE_KEY
from .digests import text_digest
from .places import STATELESS
from .watch import Signature, signature_of

UNSTABLE = "changed while it was in use"

# Keywords that only judge, and those that are in a journal's key by their value.
_JUDGING = (
    "tol",
    "expect",
    "bias",
    "width",
    "tails",
    "runs",
    "decide",
    "share",
    "alpha",
    "beta",
    "max_time",
    "progress",
    "save",
)
# The key has only the names of the exceptions in tolerate=.
_BY_VALUE = tuple(name for name in IN_THE_KEY if name != "tolerate")
_WORD = re.compile(r"\w+")
_STORES = {dis.opmap[name] for name in ("STORE_ATTR", "STORE_SUBSCR", "DELETE_ATTR", "DELETE_SUBSCR")}
_CALLS = [dis.opmap[name] for name in ("CALL", "CALL_KW", "CALL_FUNCTION_EX") if name in dis.opmap]
_DROPS_A_RESULT = [bytes([call, dis.opmap["POP_TOP"]]) for call in _CALLS]


class Source(NamedTuple):
    digest: str
    words: frozenset[str] = frozenset()


def acts_on_import(code: CodeType | None) -> bool:
    """Whether a module does more than define names: it sets an attribute, calls for an effect, or has hooks."""
    if code is None:
        return True
    steps = code.co_code[::2].replace(bytes([dis.opmap["CACHE"]]), b"")
    is_plugin = any(name.startswith("pytest_") and "coverage_calib" not in name for name in code.co_names)
    return is_plugin or not _STORES.isdisjoint(steps) or any(pair in steps for pair in _DROPS_A_RESULT)


@lru_cache(maxsize=20_000)
def source_of(path: str, signature: Signature, call: str, test: str | None) -> Source:
    """Without the settings of `call`. With the name of a `test`, which may be "", also without the other tests."""
    try:
        content = Path(path).read_bytes()
    except OSError:
        return Source("missing")
    if signature_of(path) != signature:
        return Source(UNSTABLE)
    text = content.decode("latin-1")
    if path.endswith((".so", ".pyd")):
        return Source(text_digest(text), frozenset({"import_module"}))
    text = text.replace("\r\n", "\n")
    if f'"{call}"' in text or f"'{call}'" in text:  # Something reads the marker.
        call = ""
    if test is not None or (call and f"{call}(" in text):
        try:
            text = _essence(ast.parse(content), call, test)
        except (SyntaxError, ValueError, RecursionError):
            return Source(text_digest(text))
    return Source(text_digest(text), frozenset(_WORD.findall(text)))


def _essence(tree: ast.Module, call: str, test: str | None) -> str:
    dropped: list[ast.AST] = []
    for node in ast.walk(tree):
        if isinstance(node, ast.Call) and _name_of(node.func) == call:
            dropped += [one for one in node.keywords if one.arg in (*_JUDGING, *_BY_VALUE)]
            node.keywords = [one for one in node.keywords if one not in dropped]
        if test and isinstance(node, ast.Call) and _name_of(node.func) == "parametrize":
            with suppress(IndexError, ValueError, TypeError):  # Each case has its own plain values in its key.
                ast.literal_eval(node.args[1])
                node.args[1] = ast.List([], ast.Load())
    if test is not None:
        dropped += _drop_other_tests(tree, test, _words([tree]))
    # A constant that nothing here names may be for a fixture that looks into the module, so it stays.
    named, limits = _words([tree]), _words(one for one in dropped if isinstance(one, ast.keyword))
    kept = []
    for statement in tree.body[bool(ast.get_docstring(tree)) :]:
        match statement:
            case ast.Assign([ast.Name(name)], value) if name in limits and named[name] == 1 and _is_plain(value):
                continue
            case ast.Import(names) if test is not None and all(map(_is_stateless, (one.name for one in names))):
                statement.names = [one for one in names if named[(one.asname or one.name).partition(".")[0]] > 1]
            case ast.ImportFrom(str(module), names, 0) if test is not None and _is_stateless(module):
                statement.names = [one for one in names if one.name == "*" or named[one.asname or one.name] > 1]
        if getattr(statement, "names", True):
            kept.append(statement)
    return ast.unparse(ast.Module(kept, []))


def _drop_other_tests(holder: ast.Module | ast.ClassDef, test: str, named: Counter[str]) -> list[ast.AST]:
    """Those that nothing else names."""
    dropped: list[ast.AST] = []
    for node in holder.body:
        if isinstance(node, ast.ClassDef) and node.name.startswith("Test"):
            dropped += _drop_other_tests(node, test, named)
            dropped += [node] if not node.body and named[node.name] == 1 else []
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef) and node.name.startswith("test"):
            is_fixture = "fixture" in _words(node.decorator_list)
            dropped += [node] if node.name != test and named[node.name] == 1 and not is_fixture else []
    holder.body = [node for node in holder.body if node not in dropped]
    return dropped


def _words(nodes: Iterable[ast.AST]) -> Counter[str]:
    return Counter(word for node in nodes for word in _WORD.findall(ast.unparse(node)))


def _name_of(node: ast.expr) -> str | None:
    return getattr(node, "id", None) or getattr(node, "attr", None)


def _is_plain(value: ast.expr) -> bool:
    return all(_name_of(node.func) in ("Bias", "Width") for node in ast.walk(value) if isinstance(node, ast.Call))


def _is_stateless(module: str) -> bool:
    return module.partition(".")[0] in STATELESS and module != "__future__"
