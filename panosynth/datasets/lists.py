"""Finding the samples that a list file names."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import accumulate
from pathlib import Path
from typing import Protocol

from ..errors import UserError
from .entry import DEPTH, RGB, SPARSE
from .found import FoundSample, folded
from .list_files import cells, read_rows
from .notes import some_of
from .splits import SceneRule

Index = dict[str, list[FoundSample]]


class Naming(Protocol):
    """What a dataset's paths mean."""

    def skips(self, path: str) -> bool: ...

    def listed(self, path: str) -> Iterator[FoundSample]: ...


@dataclass
class Listed:
    samples: dict[str, FoundSample] = field(default_factory=dict)
    """By id."""
    notes: list[str] = field(default_factory=list)


class ListReader:
    """A row names a sample by its id or a file, or names a whole scene."""

    def __init__(self, samples: Sequence[FoundSample], naming: Naming, rule: SceneRule) -> None:
        self._samples, self._naming, self._rule = samples, naming, rule
        self._by_id = {folded(sample.id): sample for sample in samples}

    def read(self, path: Path, split: str | None = None) -> Listed:
        listed, absent, skipped, understood = Listed(), [], 0, False
        rows = read_rows(path, split, self._by_id)
        for row in rows:
            columns = cells(row)
            if columns and self._is_skipped(columns[0]):
                skipped += 1
                continue
            samples = self._named(row, columns, path)
            understood |= samples is not None
            listed.samples.update((sample.id, sample) for sample in samples or ())
            is_title = not understood and (" " in row or not re.search(r"\d", row))
            if not (samples or is_title):
                absent.append(columns[0] if columns else row)
        if not understood and (rows or split):
            first = f"Its first row is {rows[0][:200]!r}" if rows else "It is empty"
            raise UserError(
                f"{path} names no sample of this dataset. {first}. "
                f"List files, scenes or ids such as {self._samples[0].id!r}, one to a row."
            )
        if skipped:
            listed.notes.append(f"{path}: {skipped:,} rows are not part of this dataset.")
        if absent:
            listed.notes.append(some_of(f"{path}: {len(absent):,} rows are not on disk", absent))
        return listed

    def _is_skipped(self, path: str) -> bool:
        return any(map(self._naming.skips, _prefixes(path)))

    def _named(self, row: str, columns: list[str], path: Path) -> list[FoundSample] | None:
        """Empty for samples that are not on disk, and None for a row that means nothing."""
        files = []
        for column in columns:
            for meant in self._naming.listed(column):
                if sample := self._by_id.get(folded(meant.id)):
                    # A copy that has lost its scenes' folders gets them back from the list.
                    sample.scene = sample.scene or meant.scene
                    return [sample]
                files.append(column)
        if files:
            return self._only(files, row, path)
        words = [word for column in columns for word in column.split()]
        # A number among words is a title's or a count, and must not pass for a numeric id.
        names = [*columns, *words[:1], *(word for word in words if not word.isdigit())]
        groups = (self._by_group.get(folded(name)) for name in ("/".join(words), "/".join(columns)))
        return (
            self._only([row], row, path)
            or next(filter(None, groups), None)
            or self._only(names, row, path)
            or None
        )

    def _only(self, names: list[str], row: str, path: Path) -> list[FoundSample]:
        """The one sample, if any, that has one of `names` as its id or as a file."""
        fitting = {}
        for name in map(folded, names):
            exact = self._by_id.get(name)
            for sample in [exact] if exact else self._by_file.get(name.lstrip("./"), ()):
                fitting[sample.id] = sample
        if len(fitting) > 1:
            first, second, *_ = fitting
            raise UserError(
                f"The row {row!r} of {path} fits both {first} and {second}. "
                "Name one sample in each row, with its folder."
            )
        return list(fitting.values())

    @cached_property
    def _by_file(self) -> Index:
        """By the end of a file's path, with or without its suffix and its last word."""

        def names(sample: FoundSample) -> Iterator[str]:
            for role in (RGB, DEPTH, SPARSE):
                parts = folded(sample.files.get(role, "")).split("/")[:-5:-1]
                for end in accumulate(parts, lambda end, folder: f"{folder}/{end}"):
                    stem = end.rpartition(".")[0]
                    yield from (end, stem)
                yield parts[0].rpartition("_")[0]

        return _index(self._samples, names)

    @cached_property
    def _by_group(self) -> Index:
        """By scene, and by the start of an id."""

        def names(sample: FoundSample) -> Iterator[str]:
            yield from _prefixes(folded(sample.id))
            for scene in (sample.scene, self._rule.scene(sample.scene)) if sample.scene else ():
                yield from (folded(scene), folded(scene).rpartition("/")[2])

        return _index(self._samples, names)


def _prefixes(path: str) -> Iterator[str]:
    return accumulate(path.split("/"), lambda start, name: f"{start}/{name}")


def _index(samples: Iterable[FoundSample], names: Callable[[FoundSample], Iterable[str]]) -> Index:
    index = defaultdict(list)
    for sample in samples:
        for name in set(names(sample)) - {""}:
            index[name].append(sample)
    return index
