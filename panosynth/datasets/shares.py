"""Holding out a share of the training scenes, for datasets that come without splits."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import isclose
from typing import TypeVar

from ..errors import UserError
from ..source import Record
from .splits import TRAIN, split_name

AnyRecord = TypeVar("AnyRecord", bound=Record)


def hold_out(records: Sequence[AnyRecord], shares: Mapping[str, float]) -> list[AnyRecord]:
    """Each split takes whole scenes from the end of train, as near to its share as they allow.

    Scenes that follow each other may be frames of one walk, so a random choice would put a near
    copy of every held-out one in training.
    """
    wanted = _checked(shares, {record.split for record in records})
    sizes = Counter(record.scene for record in records if record.split == TRAIN)
    if len(sizes) <= len(wanted):
        raise UserError(
            f"Holding out {' and '.join(wanted)} takes at least {len(wanted) + 1} training scenes, "
            f"and there are {len(sizes)}. Name the samples instead, with --split NAME=LIST."
        )
    firsts = {record.scene: _natural(record.id) for record in reversed(records)}
    scenes, total = sorted(sizes, key=firsts.__getitem__), sizes.total()
    split_of = {}
    for position, (split, share) in enumerate(sorted(wanted.items())):
        lacking, spared = share * total, len(wanted) - position
        while len(scenes) > spared:
            split_of[scene := scenes.pop()] = split
            lacking -= sizes[scene]
            if lacking <= sizes[scenes[-1]] / 2:
                break
    return [
        replace(record, split=split_of[record.scene])
        if record.split == TRAIN and record.scene in split_of
        else record
        for record in records
    ]


def _checked(shares: Mapping[str, float], present: set[str]) -> dict[str, float]:
    """Those other than train's, which may be stated but is always what remains."""
    wanted = {split_name(name): share for name, share in shares.items()}
    stated = wanted.pop(TRAIN, None)
    rest = 1 - sum(wanted.values())
    if min([round(rest, 9), *wanted.values()]) <= 0:
        raise UserError("Give each split a share above 0, and under 100% in all, such as val=10%.")
    if stated is not None and not isclose(stated, rest):
        raise UserError(
            f"The other shares leave {rest:.0%} for train, not {stated:.0%}. "
            "Give only what to hold out, such as --split val=10% --split test=10%."
        )
    for split in sorted(present & wanted.keys()):
        raise UserError(f"There is a {split} split already. Leave out its share, or give a list.")
    return wanted


def _natural(name: str) -> list[str | int]:
    """Sorts 9 before 10."""
    return [int(part) if i % 2 else part for i, part in enumerate(re.split(r"(\d+)", name))]
