"""Dataset entries as text for people."""

from collections.abc import Sequence

from .catalogue import ROOMS, dataset_names, load_entry
from .entry import ROLES, Entry

ROOMS_ABOUT = "Procedural indoor scenes with exact depth"
ROOMS_ADVICE = "Nothing to download: give --count N."


def entries(datasets: Sequence[str]) -> list[tuple[str, Entry]]:
    """The given datasets, or all."""
    rooms = ROOMS, Entry(about=ROOMS_ABOUT, advice=ROOMS_ADVICE)
    return [
        rooms if dataset.lower() == ROOMS else load_entry(dataset)
        for dataset in datasets or dataset_names()
    ]


def describe(name: str, entry: Entry, every_layout: bool) -> str:
    rows = []
    for layout in entry.layouts if every_layout else entry.layouts[:1]:
        rows += [(role, text) for role in ROLES for text in getattr(layout, role)]
    if len(entry.layouts) > 1 and not every_layout:
        rows.append(("", f"(more layouts: panosynth datasets {name})"))
    size = entry.default_size
    facts = [
        entry.camera or (entry.intrinsics and "pinhole"),
        size and f"{size[0]}×{size[1]}",
        entry.max_depth and f"scored up to {entry.max_depth:g} m",
    ]
    rows += [
        ("frames", ", ".join(str(fact) for fact in facts if fact)),
        ("expected", ", ".join(f"{split} {count:,}" for split, count in entry.expected.items())),
        ("get it", entry.url),
        ("note", entry.advice),
    ]
    lines = [f"  {label:<11}{text}" for label, text in rows if text]
    return "\n".join([f"{name}: {entry.about}".removesuffix(": "), *lines])
