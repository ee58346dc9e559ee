"""What `generate` says about a dataset before it starts."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence

from ..source import Record
from .splits import TRAIN

NAMED = 20
"""How many of a long run of files are named."""


def some_of(heading: str, names: Sequence[str]) -> str:
    lines = [f"{heading}:", *names[:NAMED]]
    if len(names) > NAMED:
        lines.append(f"and {len(names) - NAMED:,} more")
    return "\n  ".join(lines)


def counts(records: Sequence[Record], expected: Mapping[str, int]) -> str:
    found = Counter(record.split for record in records)
    splits = [
        f"{split} {found[split]:,}" + (f" of {expected[split]:,}" if split in expected else "")
        for split in dict.fromkeys([*expected, *sorted(found)])
    ]
    ending = " expected in the published splits" if expected else ""
    return f"Samples found: {', '.join(splits)}{ending}."


def shared_scenes(records: Sequence[Record]) -> Iterator[str]:
    splits = defaultdict(set)
    for record in records:
        splits[record.scene].add(record.split)
    shared = [
        f"{scene} ({', '.join(sorted(names))})"
        for scene, names in sorted(splits.items())
        if len(names) > 1 and TRAIN in names
    ]
    if shared:
        yield some_of(f"{len(shared):,} training scenes are also in another split", shared)
