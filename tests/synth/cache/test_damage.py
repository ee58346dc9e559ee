"""Damage is never served as data, `verify` finds it, and `generate` repairs only that."""

import shutil

import numpy as np
import pytest

from panosynth import UserError, open_cache
from panosynth.cache.arrays import image_arrays
from panosynth.cache.formats import FORMATS
from panosynth.cache.verify import verify
from tests.synth.cache.scans import (
    PATTERNS,
    contents,
    each_format,
    files_of,
    flip_bit,
    leftovers,
    make,
)


def chunk_of(shard, format, row, position):
    array = image_arrays((64, 32), PATTERNS)[position]
    offset, length, _ = np.load(shard / "index.npy")["chunks"][row, position].tolist()
    return shard / FORMATS[format].file_of(array), offset, length


def flip_chunk(position):
    def hurt(shard, format):
        path, offset, length = chunk_of(shard, format, 1, position)
        flip_bit(path, offset + length // 2)

    return hurt


def truncate(shard, format):
    path, offset, length = chunk_of(shard, format, 2, 1)
    path.write_bytes(path.read_bytes()[: offset + length - 1])


def zero(shard, format):
    path = chunk_of(shard, format, 0, 1)[0]
    path.write_bytes(bytes(path.stat().st_size))


def swap(shard, format):
    shutil.rmtree(shard)
    shutil.copytree(shard.with_name("00002"), shard)


HARMS = {
    "colour bit": flip_chunk(0),
    "depth bit": flip_chunk(1),
    "sparse bit": flip_chunk(3),
    "truncated": truncate,
    "zeroed": zero,
    "file missing": lambda shard, format: chunk_of(shard, format, 0, 2)[0].unlink(),
    "shard missing": lambda shard, format: shutil.rmtree(shard),
    "another shard": swap,
    "index bit": lambda shard, format: flip_bit(shard / "index.npy", 300),
    "statistics bit": lambda shard, format: flip_bit(shard / "statistics.npz", 300),
}


@each_format
@pytest.mark.parametrize("harm", HARMS)
def test_a_damaged_shard_is_named_and_alone_rewritten(root, cache, clean, format, harm):
    make(root, cache, format=format)
    others = files_of(cache / "shards/00002")
    HARMS[harm](cache / "shards/00001", format)
    for call in (contents, verify):
        with pytest.raises(UserError, match=r"(?s)shards/00001.*panosynth generate"):
            call(cache)
    assert make(root, cache, format=format).written == 1
    assert contents(cache) == clean
    assert verify(cache).fingerprint == clean[0]
    assert files_of(cache / "shards/00002") == others
    assert not leftovers(cache)


@each_format
def test_any_flipped_bit_is_found_and_never_served(root, cache, clean, format):
    make(root, cache, format=format)
    rng = np.random.default_rng(0)
    names = [name for name in files_of(cache) if "/0000" not in name or "/00003/" in name]
    for name in names:
        path = cache / name
        flip_bit(path, int(rng.integers(path.stat().st_size)), int(rng.integers(8)))
        try:
            served = contents(cache)
        except UserError:
            served = clean
        assert served == clean, name
        with pytest.raises(UserError, match=path.name):
            verify(cache)
        assert make(root, cache, format=format).written == ("/00003/" in name)
    assert contents(cache) == clean


@each_format
def test_a_reader_meets_later_damage_and_outlives_its_repair(root, cache, format):
    make(root, cache, format=format)
    opened = open_cache(cache)
    expected = opened[5].depth
    truncate(cache / "shards/00001", format)
    with pytest.raises(UserError, match=r"00001.*depth\[2\]"):
        opened.read_depth(5, out=expected.copy())
    make(root, cache, format=format)
    np.testing.assert_array_equal(opened[5].depth, expected)


@pytest.mark.parametrize(
    "lost", [["manifest.json"], ["shards/plan.json"], ["manifest.json", "shards/plan.json"]]
)
@pytest.mark.parametrize("harm", ["unlink", "empty"])
def test_lost_documents_are_restored_only_by_the_same_command(root, cache, clean, lost, harm):
    make(root, cache)
    for name in lost:
        (cache / name).unlink() if harm == "unlink" else (cache / name).write_text("")
    with pytest.raises(UserError, match=r"manifest\.json|plan\.json"):
        verify(cache)
    with pytest.raises(UserError, match="other settings"):
        make(root, cache, seed=1)
    assert make(root, cache).written == 0
    assert contents(cache) == clean
    verify(cache)


def test_verify_lists_every_damaged_shard(root, cache):
    make(root, cache)
    flip_chunk(0)(cache / "shards/00000", "hdf5")
    shutil.rmtree(cache / "shards/00003")
    with pytest.raises(UserError) as raised:
        verify(cache)
    assert str(raised.value).splitlines()[1:-1] == [
        f"  {cache}/shards/00000/data.h5 does not match its checksum",
        f"  {cache}/shards/00003 is missing",
    ]
