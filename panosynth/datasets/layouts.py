"""Pairing files by an entry's layouts."""

import os
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from .entry import DEPTH, RGB, ROLES, SPARSE, Entry, Layout
from .found import Found, FoundSample, absolute, folded, refuse_rivals, walk
from .templates import FIELD, Fields, Template


@dataclass
class _Slot:
    """One template of one role, with the files that match it."""

    layout: Layout
    role: str
    template: Template
    files: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    partners: list["_Slot"] = field(default_factory=list)

    def key(self, fields: Fields) -> str:
        return folded("/".join([fields[name] for name in self.template.fields]))

    def outdoes(self, other: "_Slot") -> bool:
        """A file that fits both `{name}_depth.png` and `{name}.png` is only the former."""
        rivals = self.layout is other.layout and self.role != other.role
        return rivals and self.template.fixed_length > other.template.fixed_length


class LayoutFinder:
    def __init__(self, name: str, entry: Entry) -> None:
        self._name, self._entry = name, entry
        self._skipped = [Template(text, entry.fields) for text in entry.skip]

    def skips(self, path: str) -> bool:
        return any(template.match(path) is not None for template in self._skipped)

    def find(self, root: Path) -> Found:
        slots = self._slots()
        colours = list(self._sort_files(root, slots))
        found, used = Found(), set()
        by_id: dict[str, FoundSample] = {}
        for slot, fields, path in colours:
            files = {RGB: path}
            for partner in slot.partners:
                if partner.role not in files and (paths := partner.files.get(partner.key(fields))):
                    files[partner.role] = _nearest(path, paths, partner.role)
                    used.update(paths)
            if DEPTH not in files and SPARSE not in files:
                found.lone_colour.append(path)
                continue
            sample = self._sample(slot.layout, fields, files)
            if (first := by_id.setdefault(folded(sample.id), sample)) is not sample:
                refuse_rivals(first.files[RGB], path, "colour")
        found.samples = list(by_id.values())
        depths = (slot.files.values() for slot in slots if slot.role in (DEPTH, SPARSE))
        found.lone_depth = sorted(
            {path for group in depths for paths in group for path in paths} - used
        )
        return found

    def listed(self, path: str) -> Iterator[FoundSample]:
        """The samples that a list's path may mean, whether or not they are on disk."""
        for slot in self._naming_slots:
            if (fields := slot.template.match(path)) is not None:
                yield self._sample(slot.layout, fields, {})
                return

    @cached_property
    def _naming_slots(self) -> list[_Slot]:
        """Those whose paths tell all that the colour file's would."""
        return [
            slot
            for slot in self._slots()
            if set(slot.template.fields) >= set(FIELD.findall(slot.layout.rgb[0]))
        ]

    def _slots(self) -> list[_Slot]:
        slots = []
        for layout in self._entry.layouts:
            own = [
                _Slot(layout, role, Template(text, self._entry.fields))
                for role in ROLES
                for text in getattr(layout, role)
            ]
            for slot in own[: len(layout.rgb)]:
                slot.partners = own[len(layout.rgb) :]
            slots += own
        return slots

    def _sort_files(self, root: Path, slots: list[_Slot]) -> Iterator[tuple[_Slot, Fields, str]]:
        """Yield each colour file with the first slot that it fits, and put the rest in theirs."""
        for folder, names in walk(absolute(root), self.skips):
            here = [
                (slot, placed)
                for slot in slots
                if (placed := slot.template.match_folder(folder)) is not None
            ]
            for name in names if here else ():
                fitting = [
                    (slot, placed | named)
                    for slot, placed in here
                    if (named := slot.template.match_name(name)) is not None
                ]
                colour = None
                for slot, fields in fitting:
                    if len(fitting) > 1 and any(other.outdoes(slot) for other, _ in fitting):
                        continue
                    if slot.role != RGB:
                        slot.files[slot.key(fields)].append(folder + name)
                    elif colour is None:
                        colour = slot, fields, folder + name
                if colour:
                    yield colour

    def _sample(self, layout: Layout, fields: Fields, files: dict[str, str]) -> FoundSample:
        scene = layout.scene.format_map(fields) if layout.scene else fields.get("scene")
        if scene and "/" not in (layout.scene or ""):
            scene = f"{self._name}/{scene}"
        return FoundSample(
            id=layout.id.format_map(fields) if layout.id else "/".join(fields.values()),
            files=files,
            scene=scene,
            split=layout.split.format_map(fields) if layout.split else fields.get("split"),
            encoding=layout.encoding,
            intrinsics_key=layout.intrinsics_key and layout.intrinsics_key.format_map(fields),
        )


def _nearest(colour: str, paths: list[str], role: str) -> str:
    """Of the files that fit one colour file, the one that shares most folders with it."""
    if len(paths) == 1:
        return paths[0]
    shared = {path: len(os.path.commonpath([colour, path])) for path in paths}
    best, *others = sorted(paths, key=lambda path: -shared[path])
    for other in others:
        if shared[other] == shared[best]:
            refuse_rivals(best, other, role)
    return best
