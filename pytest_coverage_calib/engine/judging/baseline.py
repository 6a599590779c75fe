"""A stored run, and the guards that make sure it is compared on the same data."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import NotRequired, TypedDict, cast

import numpy as np

from ...stats.paired import Fits, Usual
from ...text import listed
from ...values import CalibError, NotReproduced, Spelling
from ..column import Column
from ..recording.batch import ROUNDING, Batch
from ..recording.fingerprint import Fingerprint, difference, fingerprint_of, how_heads_moved, rounded
from ..recording.record import NO_NOTE, Note, Record
from ..recording.replicate import DETAILED
from ..settings import Settings
from ..versions import main_versions
from .table import Table

# Stored with the samples of twins. Those of a baseline without it ignored weights, and trusted the noise model.
_TWIN_RECIPE = 2
_WHY_HEADS_MOVE = (
    "Either Pastas now simulates otherwise, or the model's stresses, times or fixed parameters were edited."
)


class Sample(TypedDict):
    """The truths and the summaries of the data of one of the first few replicates."""

    truth: dict[str, float]
    data: list[Fingerprint]
    twin_recipe: NotRequired[int]
    twin_noise: NotRequired[str]


@dataclass(frozen=True)
class Baseline:
    check: str
    seed: int
    level: float
    versions: dict[str, str]
    columns: list[Column]
    samples: list[Sample]
    fits: Fits
    converted: bool = False

    @classmethod
    def of(cls, check: str, table: Table, settings: Settings) -> Baseline:
        samples = [_sample(table, index) for index in range(min(DETAILED, table.size))]
        for sample in samples:
            if "twin_recipe" in sample:
                sample["twin_noise"] = settings.twin_noise
        # Most checks simulate the same heads in every replicate, and need their shape only once.
        for earlier, later in reversed([*pairwise(samples)]):
            for first, again in zip(earlier["data"], later["data"], strict=False):
                if first.get("shape") == again.get("shape"):
                    again.pop("shape", None)
        fits = table.fits(slice(None), slice(None))
        return cls(check, settings.seed, settings.target, main_versions(), table.layout.columns, samples, fits)

    @property
    def runs(self) -> int:
        return len(self.fits.error)

    @property
    def twin_noise(self) -> str:
        """The kind of noise that its twins got by default. Older baselines do not say, and had only one."""
        return next((sample["twin_noise"] for sample in self.samples if "twin_noise" in sample), "gaussian")

    @cached_property
    def positions(self) -> dict[str, int]:
        return {column.name: position for position, column in enumerate(self.columns)}

    def under_current_names(self, renamings: list[tuple[str, str, float]]) -> Baseline:
        """Convert this baseline to the names and scales of the installed Pastas."""
        then, now = (versions.get("pastas", "") for versions in (self.versions, main_versions()))
        if self.converted or not (then and now) or then.startswith("1.") == now.startswith("1."):
            return self
        if then.startswith("1."):
            return self._renamed({in_1: (in_2, factor) for in_1, in_2, factor in renamings})
        return self._renamed({in_2: (in_1, 1 / factor) for in_1, in_2, factor in renamings})

    def version_changes(self, now: dict[str, str] | None = None) -> dict[str, list[str]]:
        now = main_versions() if now is None else now
        return {name: [old, now[name]] for name, old in self.versions.items() if now.get(name, old) != old}

    def name_changes(self, table: Table, settings: Settings) -> tuple[list[str], list[str]]:
        """List the judged names that appeared, and those that vanished."""
        now = {column.name for column in table.layout.columns}
        return (
            [c.name for c in table.layout.columns if settings.judges(c) and c.name not in self.positions],
            [c.name for c in self.columns if settings.judges(c) and c.name not in now],
        )

    def as_table(self) -> Table:
        """Give the stored runs as a check would have them, around a truth of 0."""
        (error, width, covered), table = self.fits, Table()
        values = error, 0.0, width, error - width / 2, error + width / 2, covered, np.isnan(error), 0.0
        batch = Batch.of(0, self.columns, Record(*np.broadcast_arrays(*values)))
        assert batch.layout
        table.start(batch.layout, self.runs)
        table.add(batch)
        return table

    def is_repeated_by(self, table: Table, settings: Settings) -> bool:
        """Tell whether the table's runs are the stored ones but for rounding."""
        judged = {p: column.name for p, column in enumerate(table.layout.columns) if settings.judges(column)}
        if not judged or any(self.name_changes(table, settings)):
            return False
        stored = self.fits.take((slice(None), [self.positions[name] for name in judged.values()]))
        rows = slice(min(table.size, self.runs))
        old, new = stored.take(rows), table.fits(rows, list(judged))
        # The second term is for the digits that the file leaves out.
        tolerance = ROUNDING * np.nan_to_num(old.width + (old.width + Usual.of(stored).sd))
        return bool(
            np.isclose(new[:2], old[:2], rtol=0, atol=tolerance, equal_nan=True).all()
            and np.allclose(new.covered, old.covered, rtol=0, atol=ROUNDING)
        )

    def require_comparable(self, settings: Settings) -> None:
        if self.level != settings.target:
            raise CalibError(
                f"The baseline is of the level {self.level:g}, but target={settings.target:g}. "
                + how_to_accept(settings.spelling)
            )
        levels = tuple(sorted({column.level for column in self.columns if column.kind == "level"}))
        has_pairs = any(column.kind == "pair" for column in self.columns)
        if levels != settings.levels or has_pairs > settings.joint:
            raise CalibError(
                f"The baseline was saved with levels={levels} and joint={has_pairs}, but the check has "
                f"levels={settings.levels} and joint={settings.joint}. {how_to_accept(settings.spelling)}"
            )
        if settings.runs and settings.runs > self.runs:
            raise CalibError(
                f"runs={settings.runs}, but the baseline has only {self.runs}. Lower it, or store more with "
                f"{settings.spelling.save}."
            )

    def require_same_data(self, table: Table, index: int, settings: Settings) -> None:
        if index >= len(self.samples) or not table.layout.columns:
            return
        then, now = self.samples[index], _sample(table, index)
        if not (then["truth"] and now["truth"]):
            return  # A fit that raised may not have drawn everything.
        note = table.notes.get(index, NO_NOTE)
        revisions = note.twin_revisions if "twin_recipe" not in then else None
        heads_moved = how_heads_moved(then["data"], now["data"], of_twins=bool(note.twins))
        for name, old, new in self.moved_truths(index, now):
            column = self.columns[self.positions[name]]
            if heads_moved and _follows_the_heads(column, note):
                continue
            moved = f"the truth of {name} went from {old:.6g} to {new:.6g}"
            if revisions and (column.nuisance or column.kind == "band"):
                raise _outdated(moved, revisions, settings.spelling)
            if note.twins:
                raise Recalibrated(
                    f"The model was recalibrated or changed since its baseline: {moved}. Its twins are other "
                    f"data now, so they cannot be compared.{self._plain_changes(table, index)} Check it against "
                    f"the target, and then store a new baseline with {settings.spelling.save}.{self._upgrades()}"
                )
            why = " If Pastas computes that curve, it may now do so otherwise." if column.kind == "band" else ""
            raise (PastasDiffers if why else CalibError)(
                f"The baseline is of another experiment: {moved}.{why}{self._upgrades()} "
                + how_to_accept(settings.spelling)
            )
        if heads_moved:
            raise PastasDiffers(
                f"The {heads_moved}, although the true parameters are the same. {_WHY_HEADS_MOVE}{self._upgrades()} "
                + how_to_accept(settings.spelling)
            )
        if cause := difference(then["data"], now["data"]):
            if revisions:
                raise _outdated(cause, revisions, settings.spelling)
            raise CalibError(
                f"The synthetic data are no longer those of the baseline: {cause}.{self._upgrades()} "
                + how_to_accept(settings.spelling)
            )

    def moved_truths(self, index: int, now: Sample) -> list[tuple[str, float, float]]:
        """List the names whose truth in one of its samples is another now, each with both values."""
        widths, moved = np.nan_to_num(self.fits.width[index]), []
        for name, old in self.samples[index]["truth"].items():
            position, new = self.positions[name], now["truth"].get(name, old)
            # A computed truth moves in its last digits, and a band's with the version that simulates it.
            share = 0.02 if self.columns[position].kind == "band" else 1e-3
            if not math.isclose(old, new, rel_tol=1e-9, abs_tol=share * widths[position]):
                moved.append((name, old, new))
        return moved

    def explained(self, refusal: NotReproduced, spelling: Spelling) -> CalibError:
        """Say why a model that was reproduced when this was saved no longer is, if it is the same model."""
        then = next((sample for sample in self.samples if sample["truth"] and sample["data"]), None)
        if not then or then["data"][0]["points"] != len(refusal.clean):
            return refusal
        truths = ((self.columns[self.positions[name]], value) for name, value in then["truth"].items())
        pairs = [(value, refusal.optimum.get(column.short_name)) for column, value in truths if not column.nuisance]
        if not (known := [(old, new) for old, new in pairs if new is not None]) or not np.allclose(
            *np.transpose(known)
        ):
            return refusal
        now = fingerprint_of(refusal.clean, np.zeros(len(refusal.clean)), with_shape=True)
        if moved := how_heads_moved(then["data"], [now], of_twins=True):
            cause = f"Its {moved}. {_WHY_HEADS_MOVE}"
        elif "shape" in then["data"][0]:
            cause = "Its noise-free heads are as they were, so Pastas now fits otherwise, or solve= has changed."
        else:
            cause = "So Pastas now simulates or fits otherwise, or solve= has changed."
        return PastasDiffers(
            f"{refusal.symptom} It was reproduced when its baseline was saved, with the same parameters. {cause}"
            f"{self._upgrades()} If that is meant, solve and save the model again, and store a new baseline with "
            f"{spelling.save}."
        )

    def _renamed(self, changes: dict[str, tuple[str, float]]) -> Baseline:
        """Rename and rescale parameters. `changes` has the new name of a parameter, and the factor on its values."""
        columns, factors = list(self.columns), np.ones(len(self.columns))
        for position, column in enumerate(self.columns):
            if column.short_name in changes and column.kind == "parameter":
                short_name, factors[position] = changes[column.short_name]
                columns[position] = column._replace(name=column.group + short_name, short_name=short_name)
        for position, column in enumerate(self.columns):
            if sources := [self.positions[name] for name in column.of]:
                is_sum = column == Column.view([self.columns[source] for source in sources], column.level)
                renamed = [columns[source] for source in sources]
                columns[position] = Column.view(renamed, column.level, "+" if is_sum else "-")
                if column.kind == "level":  # A pair has no unit.
                    factors[position] = factors[sources[0]]

        def truths(sample: Sample) -> dict[str, float]:
            placed = ((self.positions[name], value) for name, value in sample["truth"].items())
            return {columns[position].name: float(value * factors[position]) for position, value in placed}

        samples: list[Sample] = [{**sample, "truth": truths(sample)} for sample in self.samples]
        fits = self.fits._replace(error=self.fits.error * factors, width=self.fits.width * factors)
        return replace(self, columns=columns, samples=samples, fits=fits, converted=True)

    def _plain_changes(self, table: Table, index: int) -> str:
        """Say what differs plainly enough for one replicate to show it, although its data are other data."""
        names = [column.name for column in table.layout.columns]
        lost = [name for name in self.positions if name not in names]
        told = f" It no longer has {listed(lost)}." if lost else ""
        for name, width in zip(names, table.fits(slice(index, index + 1), slice(None)).width[0], strict=True):
            stored = self.fits.width[:, self.positions[name]] if name in self.positions else np.empty(0)
            stored = stored[stored > 0]
            if len(stored) and (width < stored.min() or width > stored.max()):
                size = "narrower" if width < stored.min() else "wider"
                ratio = width / np.median(stored)
                return (
                    f"{told} Its interval of {name} is {size} than any in the baseline: {ratio:.2g} times their median."
                )
        return told

    def _upgrades(self) -> str:
        return "".join(f" {name} went from {old} to {new}." for name, (old, new) in self.version_changes().items())


class Recalibrated(CalibError):
    """A stored model has other parameters than when its baseline was saved."""


class PastasDiffers(CalibError):
    """The same parameters give other heads, or the same heads another fit, than when the baseline was saved."""


def _follows_the_heads(column: Column, note: Note) -> bool:
    """Tell whether a truth is computed from the heads, and so moves when they do."""
    return column.kind == "band" or bool(note.stated and (column.nuisance or column.short_name not in note.stated))


def how_to_accept(spelling: Spelling) -> str:
    return f"If that is meant, accept it with {spelling.save}."


def _outdated(difference: str, revisions: list[str], spelling: Spelling) -> CalibError:
    return CalibError(
        f"The twins are not those of the baseline: {difference}. An earlier pytest-coverage-calib saved it, and "
        f"since then {', and '.join(revisions)}. This does not say that the fit got worse. To upgrade, run once "
        f"with {spelling.save} on code that you trust, and commit the new baseline."
    )


def _sample(table: Table, index: int) -> Sample:
    truths = zip(table.layout.columns, table.records.truth[index].tolist(), table.records.failed[index], strict=True)
    note = table.notes.get(index, NO_NOTE)
    sample = Sample(
        # A band's mean truth is over the points that it has.
        truth={c.name: rounded(t) for c, t, lacking in truths if not (math.isnan(t) or (c.kind == "band" and lacking))},
        data=[cast(Fingerprint, {name: rounded(value) for name, value in draw.items()}) for draw in note.data],
    )
    return {**sample, "twin_recipe": _TWIN_RECIPE} if note.twins else sample
