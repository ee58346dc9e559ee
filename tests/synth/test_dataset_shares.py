"""`--split NAME=SHARE`."""

from collections import Counter

import numpy as np
import pytest

from panosynth import UserError, open_cache
from panosynth.datasets.shares import hold_out
from panosynth.source import Record
from tests.commands import panosynth
from tests.synth import dataset_trees as trees


def records_of(sizes, split="train"):
    return [
        Record(f"{scene}/{view}", f"scene-{scene}", split)
        for scene, size in enumerate(sizes)
        for view in range(size)
    ]


def test_the_last_frames_are_held_out_in_their_numbers_order(tmp_path):
    rgb, depth = trees.scan(16, 8)
    for frame in range(1, 11):
        trees.picture(tmp_path / f"in/{frame}_rgb.png", rgb)
        trees.exr(tmp_path / f"in/{frame}_depth.exr", Z=depth)
    shares = ("--split=test=10%", "--split=Validation=0.2", "--split=train=70%")
    panosynth("generate", "folder", tmp_path / "in", "-o", tmp_path / "out", "--workers=1", *shares)
    assert open_cache(tmp_path / "out", "test").ids == ["10"]
    assert open_cache(tmp_path / "out", "val").ids == ["8", "9"]
    assert len(open_cache(tmp_path / "out", "train")) == 7


@pytest.mark.parametrize("seed", range(30))
def test_scenes_stay_whole_and_every_split_gets_some(seed):
    rng = np.random.default_rng(seed)
    sizes = rng.integers(1, 9, rng.integers(3, 40))
    shares = dict(zip(("val", "test"), rng.uniform(0.01, 0.3, 2), strict=True))
    records = hold_out(records_of(sizes), shares)
    assert len({(record.scene, record.split) for record in records}) == len(sizes)
    counts = Counter(record.split for record in records)
    assert counts.keys() == {"train", "val", "test"}
    for split, share in shares.items():
        assert abs(counts[split] - share * sizes.sum()) <= sizes.max()


def test_other_splits_stay():
    records = [*records_of([1] * 4), Record("9", "scene-3", "test")]
    splits = [record.split for record in hold_out(records, {"val": 0.25})]
    assert splits == ["train", "train", "train", "val", "test"]


@pytest.mark.parametrize(
    ("shares", "cause"),
    [
        ({"val": 10}, "under 100%"),
        ({"val": 0}, "above 0"),
        ({"train": 0.8}, "leave 100% for train"),
        ({"test": 0.1}, "test split already"),
        ({"val": 0.1, "extra": 0.1}, "at least 3 training scenes"),
    ],
)
def test_impossible_shares_are_refused(shares, cause):
    with pytest.raises(UserError, match=cause):
        hold_out([*records_of([5, 5]), Record("x", "x", "test")], shares)
