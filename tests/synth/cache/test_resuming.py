"""What counts as the same cache, and what a second run does."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest

from panosynth import UserError, open_cache
from panosynth.cache.verify import verify
from panosynth.generate import Part, generate
from tests.caches import cache_of, random_frames, source_of
from tests.synth.cache.scans import (
    COUNT,
    SHARDS,
    contents,
    each_format,
    files_of,
    flip_bit,
    load_scan,
    make,
)


def spoil(root, *numbers):
    """Returns a function that repairs the files."""
    saved = {(path := root / f"scan{i:02d}.npz"): path.read_bytes() for i in numbers}
    for path in saved:
        path.write_text("half a download")
    return lambda: [path.write_bytes(content) for path, content in saved.items()]


@each_format
@pytest.mark.parametrize(("workers", "shard_size"), [(1, 1), (2, 2), (3, 4), (2, 100), (2, None)])
def test_contents_depend_on_neither_workers_shards_nor_format(
    root, cache, clean, format, workers, shard_size
):
    make(root, cache, format=format, workers=workers, shard_size=shard_size)
    assert contents(cache) == clean


@each_format
def test_files_are_byte_for_byte_repeatable(root, tmp_path, format):
    make(root, tmp_path / "a", format=format)
    make(root, tmp_path / "b", format=format, workers=2)
    first, second = ({k: v[1] for k, v in files_of(tmp_path / name).items()} for name in "ab")
    assert first == second


def test_the_fingerprint_follows_every_part_of_the_contents(tmp_path):
    (frame,) = random_frames(1)
    variants = [
        (frame, {}),
        (replace(frame, rgb=frame.rgb ^ 1), {}),
        (replace(frame, depth=np.nextafter(frame.depth, 0)), {}),
        (frame, {"splits": "test"}),
        (frame, {"scenes": ["elsewhere"]}),
        (frame, {"patterns": ["grid"]}),
        (frame, {"max_depth": 5.0}),
    ]
    fingerprints = {
        cache_of(tmp_path / str(i), [each], **options).fingerprint
        for i, (each, options) in enumerate(variants)
    }
    assert len(fingerprints) == len(variants)


@pytest.mark.parametrize("numbers", [(2, 3, 1), (0, 1, 2)])
def test_the_last_part_completes_the_cache(root, cache, clean, numbers):
    *early, last = numbers
    for number in early:
        assert make(root, cache, part=Part(number, 3)).manifest is None
        for call in (open_cache, verify):
            with pytest.raises(UserError, match="unfinished"):
                call(cache)
    assert make(root, cache, part=Part(last, 3)).missing == 0
    assert contents(cache) == clean


def test_another_division_of_the_work_does_only_what_is_missing(root, cache, clean):
    assert make(root, cache, part=Part(9, 9)).written == 0
    assert make(root, cache, part=Part(1, 2)).written == 2
    assert make(root, cache, workers=2, skip_bad=True, shard_size=None).written == SHARDS - 2
    assert contents(cache) == clean


def test_a_finished_cache_is_not_touched_even_from_a_copied_dataset(root, cache, tmp_path):
    make(root, cache)
    before = files_of(cache)
    moved = shutil.copytree(root, tmp_path / "moved", copy_function=shutil.copyfile)
    for place in (root, moved):
        assert make(place, cache, load=None).written == 0
    assert files_of(cache) == before


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        ({"seed": 3}, "seed: was 0, now 3"),
        ({"format": "zarr"}, "format: was 'hdf5', now 'zarr'"),
        ({"patterns": ["uniform", "scanning"]}, r"patterns: was \['scanning', 'uniform'\]"),
        ({"shard_size": 5}, "shard_size: was 3, now 5"),
    ],
)
@pytest.mark.parametrize("part", [Part(1, 1), Part(1, 2)])
def test_other_settings_are_refused_with_the_difference(root, cache, change, shown, part):
    make(root, cache, part=part)
    before = files_of(cache)
    with pytest.raises(UserError, match=shown):
        make(root, cache, **change)
    assert files_of(cache) == before


def edit_in_disguise(path):
    before = path.stat()
    flip_bit(path, 1000)
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize(
    ("change", "shown"),
    [
        (edit_in_disguise, "scan04.npz has changed"),
        (lambda path: path.unlink(), "scan04: is gone"),
        (lambda path: shutil.copy(path, path.with_stem("scan99")), "scan99: is new"),
    ],
)
@pytest.mark.parametrize("shard_lost", [False, True])
def test_changed_sources_are_refused_by_name(root, cache, change, shown, shard_lost):
    make(root, cache)
    if shard_lost:
        shutil.rmtree(cache / "shards/00001")
    before = files_of(cache)
    change(root / "scan04.npz")
    with pytest.raises(UserError, match=shown):
        make(root, cache)
    assert files_of(cache) == before


def test_a_scene_whose_mark_has_changed_is_rewritten_in_every_shard(cache, tmp_path):
    frames, other = random_frames(3), "folder/cccc/hall"
    before, after = (
        source_of(frames, scenes=[*[f"folder/{mark}/kitchen"] * 2, other]) for mark in "ab"
    )
    generate(before, cache, workers=1, shard_size=1)
    assert generate(after, cache, workers=1, part=Part(1, 3)).missing == 1
    with pytest.raises(UserError, match="unfinished"):
        open_cache(cache)
    assert generate(after, cache, workers=1).written == 1
    generate(after, tmp_path / "clean", workers=1)
    assert contents(cache) == contents(tmp_path / "clean")


def test_a_sample_that_moved_to_another_scene_is_refused(cache):
    frames = random_frames(1)
    cache_of(cache, frames, scenes=["folder/home/kitchen"])
    with pytest.raises(UserError, match="folder/home/hall"):
        cache_of(cache, frames, scenes=["folder/home/hall"])


def test_a_sample_that_moved_to_another_split_is_refused(cache):
    cache_of(cache, random_frames(2))
    with pytest.raises(UserError, match=r"sample-001: scene and split .*'train'.*'test'"):
        cache_of(cache, random_frames(2), splits=["train", "test"])


@pytest.mark.parametrize("name", ["thesis.tex", "manifest.json", "shards/plan.json", "shards/a"])
def test_a_folder_that_is_not_a_cache_is_left_alone(root, cache, name):
    (cache / name).parent.mkdir(parents=True)
    (cache / name).write_text('{"mine": true}')
    before = files_of(cache)
    with pytest.raises(UserError, match="not a cache"):
        make(root, cache)
    with pytest.raises(UserError, match="is a file"):
        make(root, cache / name)
    assert files_of(cache) == before


@each_format
def test_bad_files_are_all_listed_and_can_be_skipped_or_repaired(root, cache, clean, format):
    repair = spoil(root, 1, 9, 10)
    with pytest.raises(UserError, match=r"(?s)3 samples.*01.npz.*09.npz.*10.npz.*--skip-bad"):
        make(root, cache, format=format, workers=2)
    with pytest.raises(UserError, match="unfinished"):
        open_cache(cache)

    assert make(root, cache, format=format, skip_bad=True).written == 0
    opened = open_cache(cache)
    assert [bad["id"] for bad in opened.skipped] == ["scan01", "scan09", "scan10"]
    assert len(opened.statistics()["thumbnail"]) == len(opened) == COUNT - 3
    assert opened[1].rgb.tobytes() == clean[1][2][-1]
    verify(cache)

    repair()
    assert make(root, cache, format=format).written == 2
    assert contents(cache) == clean
    assert open_cache(cache).skipped == []


def test_a_bad_file_may_be_deleted(root, cache):
    spoil(root, 4)
    with pytest.raises(UserError, match="scan04"):
        make(root, cache)
    (root / "scan04.npz").unlink()
    make(root, cache, skip_bad=True)
    shutil.rmtree(cache / "shards/00001")
    assert [bad["id"] for bad in make(root, cache, skip_bad=True).skipped] == ["scan04"]
    assert len(open_cache(cache)) == COUNT - 1


def test_the_last_part_does_not_pass_over_the_bad_files_of_another(root, cache):
    spoil(root, 0)
    for number in (1, 2):
        with pytest.raises(UserError, match="scan00"):
            make(root, cache, part=Part(number, 2))
    assert not (cache / "manifest.json").exists()


def test_a_run_that_stores_nothing_does_not_block_its_correction(root, cache, clean):
    def misread(record):
        raise UserError("wrong unit")

    with pytest.raises(UserError, match="No sample could be stored"):
        make(root, cache, load=misread, seed=9, skip_bad=True)
    make(root, cache, load=load_scan)
    assert contents(cache) == clean


def test_a_pattern_needs_its_kind_of_depth(tmp_path):
    dense, other = random_frames(2)
    source = source_of([dense, replace(other, depth=None, measured=other.depth)])
    with pytest.raises(UserError, match="sample-001: It has no dense depth"):
        generate(source, tmp_path / "a", ["grid"])
    with pytest.raises(UserError, match="sample-000: It has no measured"):
        generate(source, tmp_path / "b", ["measured"])


def test_repeated_ids_are_refused(cache):
    source = source_of(random_frames(2), ids=["same", "same"])
    with pytest.raises(UserError, match="2 samples have the id 'same'"):
        generate(source, cache)
    assert not cache.exists()
