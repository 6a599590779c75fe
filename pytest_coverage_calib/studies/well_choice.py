"""Decides what is judged of stored models, and where their baselines are, for `check_models` and pytest alike."""

from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

from ..engine.column import Column
from ..engine.storage.files import safe_name
from ..limits import BASELINES, MODEL_BASELINES, TARGET, patterns_of
from ..values import STRAYED_SOLVE
from ..wells.sources import StoredModel

# Healthy wells cover about 93%, where the tolerance of other checks would fail four in ten.
_TOL = 0.05


def keywords_for_wells(given: Mapping[str, Any], quantities: Collection[str]) -> dict[str, Any]:
    """Add the defaults. A quantity that was asked for is judged, whichever parameters are."""
    keywords = {"tolerate": STRAYED_SOLVE, **given}
    if not given.get("baseline"):
        room = round(1 - TARGET.require("target", given.get("target", 0.95)), 12)
        keywords.setdefault("tol", min(_TOL, room, (1 - room) / 2))
    if (params := given.get("params")) is not None:
        keywords["params"] = [*([params] if isinstance(params, str) else params), *patterns_of(quantities)]
    return keywords


def require_patterns_match(keywords: Mapping[str, Any], models: list[StoredModel], quantities: Collection[str]) -> None:
    """Refuse a pattern that matches nothing. It may miss some models, but not all."""
    from ..engine.settings import Settings  # It imports NumPy, which pytest's controller seldom needs.

    settings = Settings.parse(keywords)
    if settings.for_columns([]) != settings and (names := [name for one in models for name in one.parameter_names()]):
        settings.check_patterns([Column.parameter(name) for name in dict.fromkeys([*names, *quantities])], [])


def baseline_by_name(folder: Path, name: str) -> Path:
    return folder / f"{safe_name(name, name)}.txt"


def baseline_by_place(root: Path, model: StoredModel, place: str) -> Path:
    """Name the baseline of a model in a project. `place` is its path from the root, with `::NAME` in a store."""
    assert model.path
    return root / BASELINES / MODEL_BASELINES / f"{safe_name(model.member or model.path.stem, place)}.txt"
