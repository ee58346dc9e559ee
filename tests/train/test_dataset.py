"""`CacheDataset` gives a cache's very values, whatever a DataLoader does with its memory."""

import multiprocessing

import numpy as np
import pytest
import torch
from torch.utils.data import ConcatDataset, DataLoader, Subset, default_collate

from panosynth.cameras import Camera
from panosynth.errors import UserError
from panotrain import CacheDataset
from tests.caches import cache_of, random_frames

IMAGES = ("rgb", "depth", "sparse")


@pytest.fixture(scope="module", params=["hdf5", "zarr"])
def dataset(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("dataset") / "cache"
    options = {"splits": ["val"] + ["train"] * 41, "patterns": ["grid", "uniform"], "shard_size": 8}
    cache_of(path, random_frames(42), format=request.param, **options)
    return CacheDataset(path, pattern="uniform")


def check(dataset, batch, names=IMAGES):
    for row, sample_id in enumerate(batch["id"]):
        sample = dataset.cache[dataset.cache.index(sample_id)]
        assert all(np.array_equal(batch[name][row], getattr(sample, name)) for name in names)
    return list(batch["id"])


def test_a_sample_is_the_caches(dataset):
    assert len(dataset) == 41 and dataset.cache.pattern == "uniform"
    assert check(dataset, default_collate([dataset[0], dataset[-1]])) == [
        "sample-001",
        "sample-041",
    ]
    assert [dataset[0][name].dtype for name in IMAGES] == [
        torch.uint8,
        torch.float32,
        torch.float32,
    ]
    with pytest.raises(UserError, match="Unknown split 'test'"):
        CacheDataset(dataset.cache.path, split="test")


@pytest.mark.parametrize(
    "start",
    [
        None,
        "fork",
        pytest.param("spawn", marks=pytest.mark.slow),
        pytest.param("forkserver", marks=pytest.mark.slow),
    ],
)
def test_batches_that_are_kept_stay_intact_while_others_are_reused(dataset, start):
    check(dataset, next(iter(DataLoader(dataset, 3))))
    workers = {"num_workers": 1, "multiprocessing_context": start, "persistent_workers": True}
    loader = DataLoader(dataset, 3, shuffle=True, **(workers if start else {}))
    kept = []
    for _ in range(2):
        ids = []
        for number, batch in enumerate(loader):
            ids += check(dataset, batch)
            if number % 3 == 0:
                kept.append({"id": batch["id"][1:], "depth": batch["depth"][1:].numpy()})
        assert sorted(ids) == dataset.cache.ids
    for batch in kept:
        check(dataset, batch, ["depth"])


def test_a_batch_that_a_forked_process_holds_is_not_reused(dataset):
    def check_later(batch):
        all_read.wait(600)
        check(dataset, batch)

    context = multiprocessing.get_context("fork")
    all_read = context.Event()
    batches = iter(DataLoader(dataset, 2, num_workers=1, multiprocessing_context=context))
    holder = context.Process(target=check_later, args=(next(batches),), daemon=True)
    holder.start()
    for batch in batches:
        check(dataset, batch)
    all_read.set()
    holder.join(600)
    assert holder.exitcode == 0


def with_address(rows):
    batch = default_collate(rows)
    batch["address"] = batch["rgb"].data_ptr()
    batch["in_place"] = batch["rgb"].data_ptr() == rows[0]["rgb"].data_ptr()
    return batch


def test_a_worker_reads_in_place_into_a_few_blocks(dataset):
    loader = DataLoader(
        dataset, 2, num_workers=1, collate_fn=with_address, multiprocessing_context="fork"
    )
    noted = [(batch["address"], batch["in_place"]) for batch in loader]
    assert len(set(noted)) <= 6 and all(in_place for _, in_place in noted)


def reversed_rows(rows):
    return default_collate(rows[::-1])


def one_row_replaced(rows):
    rows[0].update(rows[-1])
    return default_collate(rows)


def batch_rearranged(rows):
    batch = default_collate(rows)
    for name in IMAGES:
        batch[name] = batch[name].flip(0)
    batch["id"].reverse()
    return batch


@pytest.mark.parametrize(
    ("collate", "order"),
    [
        (reversed_rows, [2, 1, 0]),
        (one_row_replaced, [2, 1, 2]),
        (batch_rearranged, [2, 1, 0]),
        (list, [0, 1, 2]),
    ],
)
def test_a_collate_function_of_your_own_is_obeyed(dataset, collate, order):
    loader = DataLoader(
        dataset, 3, num_workers=1, collate_fn=collate, multiprocessing_context="fork"
    )
    batches = [default_collate(each) if collate is list else each for each in list(loader)]
    ids = [check(dataset, batch) for batch in batches]
    assert ids[0] == [dataset.cache.ids[row] for row in order]


def test_subclasses_and_wrappers_are_obeyed(dataset):
    class DepthOnly(CacheDataset):
        def __getitem__(self, index):
            return super().__getitem__(index)["depth"]

    assert next(iter(DataLoader(DepthOnly(dataset.cache.path), 4))).shape == (4, 32, 64)
    for wrapper in (
        Subset(dataset, [5, 2]),
        ConcatDataset([Subset(dataset, [5]), Subset(dataset, [2])]),
    ):
        (batch,) = DataLoader(wrapper, 4)
        assert check(dataset, batch) == ["sample-006", "sample-003"]


def test_pinhole_samples_carry_their_intrinsics(tmp_path):
    frames = [random_frames(1, camera=Camera.pinhole(24, 16, f, 21, 11, 7))[0] for f in (20, 30)]
    pinhole = CacheDataset(cache_of(tmp_path / "cache", frames).path)
    (batch,) = DataLoader(pinhole, 2)
    assert batch["intrinsics"].tolist() == [[20, 21, 11, 7], [30, 21, 11, 7]]
    assert pinhole[1]["intrinsics"].equal(batch["intrinsics"][1])


def halve_depth(sample):
    return sample["depth"] / 2, sample["id"]


def test_a_transform_sees_every_sample_of_a_batch(dataset):
    halved = CacheDataset(dataset.cache.path, transform=halve_depth)
    depth, ids = next(iter(DataLoader(halved, batch_size=3)))
    assert len(check(dataset, {"id": ids, "depth": depth * 2}, ["depth"])) == 3
