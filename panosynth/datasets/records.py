"""From the samples found on disk to the records that are read: splits, lists and exclusions."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path

from ..errors import UserError
from ..images.encoding import Encoding
from ..source import Record
from .entry import DEPTH, INTRINSICS, RGB, ROLES, SPARSE, Entry
from .found import FoundSample
from .lists import ListReader
from .notes import some_of
from .options import SourceOptions
from .splits import TRAIN, SceneRule, split_name


@dataclass(frozen=True, slots=True)
class FileRecord(Record):
    roles: tuple[str, ...] = ()
    """What each of `files` is."""
    encoding: Encoding = field(default_factory=Encoding)
    intrinsics_key: str = ""

    @property
    def by_role(self) -> dict[str, Path]:
        return dict(zip(self.roles, self.files, strict=True))


def complete_samples(
    samples: list[FoundSample], needs_intrinsics: bool, notes: list[str]
) -> list[FoundSample]:
    """Those with all that a cache needs. One may lack dense depth, but not what others measured."""
    needed = [INTRINSICS] if needs_intrinsics else []
    if any(SPARSE in sample.files for sample in samples):
        needed.append(SPARSE)
    for role in needed:
        lacking = [sample.files[RGB] for sample in samples if role not in sample.files]
        if lacking and len(lacking) == len(samples):
            raise UserError(
                f"Found no intrinsics file for any frame, such as {lacking[0]}. Put the dataset's "
                "calibration files in place, or give --intrinsics fx,fy,cx,cy."
            )
        if lacking:
            notes.append(some_of(f"Left out {len(lacking):,} with no {role} file", lacking))
            samples = [sample for sample in samples if role in sample.files]
    raw = [sample.id for sample in samples if DEPTH not in sample.files]
    if 0 < len(raw) < len(samples):
        notes.append(some_of(f"{len(raw):,} have no dense depth to train on or score", raw))
    return samples


def listed_splits(
    reader: ListReader, lists: Mapping[str, Sequence[Path]], notes: list[str]
) -> dict[str, str]:
    """The split of each id that the lists name."""
    chosen: dict[str, tuple[str, Path]] = {}
    for name, paths in lists.items():
        for path in paths:
            listed = reader.read(path, split := split_name(name))
            notes += listed.notes
            for sample_id in listed.samples:
                earlier, origin = chosen.setdefault(sample_id, (split, path))
                if earlier != split:
                    raise UserError(
                        f"{sample_id} is listed for {earlier} in {origin} and for {split} in "
                        f"{path}. A sample belongs to one split: remove it from one list."
                    )
    return {sample_id: split for sample_id, (split, _) in chosen.items()}


def make_records(
    name: str,
    entry: Entry,
    samples: list[FoundSample],
    listed: Mapping[str, str],
    options: SourceOptions,
    notes: list[str],
) -> list[FileRecord]:
    """A split with a list holds only what is listed. The others follow the entry's rule."""
    rule, closed = SceneRule(entry), set(map(split_name, options.splits))
    encodings = {
        own: _adjusted(own or entry.encoding, options)
        for own in (None, *(layout.encoding for layout in entry.layouts))
    }
    records, unplaced = [], 0
    for sample in samples:
        scene = sample.scene and rule.scene(sample.scene)
        unplaced += scene is None and bool(entry.splits)
        if (split := listed.get(sample.id)) is None:
            if sample.split:
                split = split_name(sample.split)
            elif scene:
                split = rule.split(scene)
            elif not entry.splits:
                split = TRAIN
            elif not closed:
                raise UserError(
                    f"The path {sample.files[RGB]} does not say which scene it shows, and the "
                    "splits go by scene. Put the files in their scenes' folders, or give the "
                    "lists with --split NAME=LIST."
                )
            if split is None or split in closed:
                continue
        roles = tuple([role for role in ROLES if role in sample.files])
        records.append(
            FileRecord(
                sample.id,
                scene or f"{name}/{sample.id}",
                split,
                tuple([_path(sample.files[role]) for role in roles]),
                roles,
                encodings[sample.encoding],
                sample.intrinsics_key,
            )
        )
    if len(records) < len(samples):
        notes.append(f"Left out {len(samples) - len(records):,} that their split's list omits.")
    if unplaced and records:
        notes.append(
            f"The scenes of {unplaced:,} are unknown, so overlap with other datasets is not seen."
        )
    return records


def _path(text: str) -> Path:
    """Parsing every path whole would take longer than finding the files."""
    folder, slash, name = text.rpartition("/")
    return _folder(folder + slash) / name


_folder = lru_cache(maxsize=64)(Path)


def _adjusted(encoding: Encoding, options: SourceOptions) -> Encoding:
    low, high = encoding.plausible
    changes = {
        "scale": options.depth_scale or encoding.scale,
        "plausible": (low, max(high, options.max_depth or 0)),
    }
    return encoding.model_copy(update=changes)
