"""A dataset's name, folder and options, made into a source that `generate` can read."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..errors import UserError
from ..seeding import evenly
from ..source import DEFAULT_PATTERN, MEASURED, Record, Source
from .catalogue import ROOMS, load_entry
from .entry import DEPTH, INTRINSICS, SPARSE, Entry
from .folder import FolderFinder
from .found import FoundSample
from .layouts import LayoutFinder
from .lists import ListReader
from .marks import with_marked_scenes
from .missing import nothing_found
from .notes import counts, shared_scenes, some_of
from .options import SourceOptions
from .records import complete_samples, listed_splits, make_records
from .shares import hold_out
from .splits import TRAIN, SceneRule


def find_source(dataset: str, root: Path | None, options: SourceOptions | None = None) -> Source:
    """`dataset` is `rooms`, the name of a bundled entry, or a YAML file with a user's own."""
    options = options or SourceOptions()
    if dataset.lower() == ROOMS:
        return _rooms(root, options)
    name, entry = load_entry(dataset)
    if root is None:
        raise UserError(f"{name} is read from files. Give their folder after the dataset's name.")
    return _files(name, entry, Path(root), options)


def _files(name: str, entry: Entry, root: Path, options: SourceOptions) -> Source:
    from .planning import plan_loader  # Brings in OpenCV.

    layouts, rule = LayoutFinder(name, entry), SceneRule(entry)
    finder = layouts if entry.layouts else FolderFinder(layouts.skips)
    found = finder.find(root)
    if not found.samples:
        raise nothing_found(name, entry, root, found)
    notes = []
    if unpaired := found.lone_depth if entry.spare_colour else found.unpaired:
        notes.append(some_of(f"Left out {len(unpaired):,} with no partner", unpaired))

    samples = every_sample = sorted(found.samples, key=lambda sample: sample.id)
    intrinsics = options.intrinsics or entry.intrinsics
    for sample in samples if options.depth_is_sparse else ():
        if SPARSE not in sample.files:
            sample.files[SPARSE] = sample.files.pop(DEPTH)
    if options.intrinsics and entry.camera == "equirectangular":
        raise UserError(f"{name} holds panoramas, which have no intrinsics. Leave those out.")
    calibrated = any(INTRINSICS in sample.files for sample in samples)
    panoramic = entry.camera != "pinhole" and not (intrinsics or calibrated)
    reader = ListReader(samples, finder, rule)
    listed = listed_splits(reader, options.splits, notes)
    excluded = _excluded(reader, options.exclude, notes)
    samples = [sample for sample in samples if sample.id not in excluded]
    samples = complete_samples(samples, not (panoramic or intrinsics), notes)
    records = make_records(name, entry, samples, listed, options, notes)
    _require_some(records, notes)
    if options.shares:
        records = hold_out(records, options.shares)
    elif not entry.splits and all(record.split == TRAIN for record in records):
        notes.append("All are for training; --split val=10% --split test=10% holds some out.")
    notes = [counts(records, entry.expected), *notes]
    if options.count and options.count < len(records):
        splits = {record.split for record in records}
        records = evenly(records, options.count)
        notes.append(f"Taking {options.count:,} of them.")
        if lost := sorted(splits - {record.split for record in records}):
            notes.append(f"That leaves none for {' or '.join(lost)}. To get some, raise --count.")
    if not entry.layouts:
        records = with_marked_scenes(records, every_sample, rule)
    notes += shared_scenes(records)

    loader = plan_loader(entry, records, panoramic, options, notes)
    patterns = [each for each in entry.patterns if each != MEASURED or SPARSE in records[0].roles]
    encodings = dict.fromkeys(record.encoding for record in records)
    return Source(
        name=name,
        records=records,
        load=loader,
        size=loader.size,
        panoramic=panoramic,
        max_depth=options.max_depth or entry.max_depth,
        default_patterns=tuple(patterns or [DEFAULT_PATTERN]),
        settings={
            "encodings": [each.model_dump(exclude={"plausible"}) for each in encodings],
            "depth_is_sparse": options.depth_is_sparse,
            **loader.settings,
            "excluded": sorted(excluded),
        },
        notes=tuple(notes),
    )


def _rooms(root: Path | None, options: SourceOptions) -> Source:
    from ..rooms import rooms_source

    for_files = {
        "folder": root,
        "--split": options.splits or options.shares,
        "--depth-scale": options.depth_scale,
        "--depth-is-sparse": options.depth_is_sparse,
    }
    if given := [option for option, value in for_files.items() if value]:
        raise UserError(f"{ROOMS} is rendered, so it takes no {given[0]}. Leave that out.")
    if options.count is None:
        raise UserError("Say how many rooms to render, such as --count 100.")
    source = rooms_source(options.count, options.size, options.seed, options.intrinsics)
    source = replace(source, max_depth=options.max_depth or source.max_depth)
    if options.exclude is None:
        return source
    samples = [FoundSample(record.id, {}, record.scene) for record in source.records]
    reader = ListReader(samples, LayoutFinder(ROOMS, Entry()), SceneRule(Entry()))
    notes = list(source.notes)
    excluded = _excluded(reader, options.exclude, notes)
    records = [record for record in source.records if record.id not in excluded]
    _require_some(records, notes)
    settings = source.settings | {"excluded": sorted(excluded)}
    return replace(source, records=records, settings=settings, notes=tuple(notes))


def _excluded(reader: ListReader, path: Path | None, notes: list[str]) -> set[str]:
    if path is None:
        return set()
    listed = reader.read(path)
    notes += [*listed.notes, f"Left out {len(listed.samples):,} that {path} names."]
    return set(listed.samples)


def _require_some(records: Sequence[Record], notes: list[str]) -> None:
    if not records:
        raise UserError("\n".join([*notes, "No sample is left. Check the lists and the folder."]))
