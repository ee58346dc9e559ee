"""Which samples a run sees, in what order, and how they are altered."""

from collections import Counter

import numpy as np
import pytest
import torch

from panosynth.cache import open_cache
from panosynth.cameras import Camera
from panosynth.errors import UserError
from panotrain.distributed import World
from panotrain.training.corpus import Corpus
from panotrain.training.examples import Examples, jitter
from panotrain.training.objectives import Completion
from panotrain.training.recipe import load_recipe
from panotrain.training.stream import Stream
from panotrain.weights import read_weights
from tests.caches import cache_of
from tests.train.training.toys import QUICK, fit_toy, flat, numbered_frames, numbers, toy_cache

PINHOLE = Camera.pinhole(24, 16, fx=20, fy=22, cx=9, cy=6)


def seen(calls):
    return {number for number, _ in flat(calls)}


def stream(caches, **changes):
    recipe = load_recipe(overrides=QUICK | changes)
    pool = Corpus(caches, [], recipe).pools["finetune"]
    return Stream(pool, Examples(recipe, "finetune", Completion()), World(), torch.device("cpu"))


def frames_of(stream, epochs):
    """Number, colour, sparse depth, target and rays of every training frame."""
    for epoch in range(epochs):
        for share in stream.training(epoch):
            rgb, sparse, camera, target = share.problem
            rays = camera.rays.expand_as(rgb).permute(0, 2, 3, 1).numpy()
            images = (rgb.permute(0, 2, 3, 1) * 255).round(), sparse[:, 0], target[:, 0]
            yield from zip(numbers(rgb), *(each.numpy() for each in images), rays, strict=True)


def test_held_out_scenes_are_left_out_of_both_stages(tmp_path, run, capsys):
    scenes = ["a", "a", "b", "t", "v", "t"]
    own = toy_cache(tmp_path / "own", 4, 1, 1, scenes=scenes)
    other = toy_cache(tmp_path / "other", 3, 1, 1, first=11, scenes=["v", "t", "c", "a", "d"])
    toy = fit_toy(own, run, changes={"batch_size": 16}, pretrain_on=[other, own])
    assert [len(call) for call in toy.trained] == [4, 4, 3, 3]
    assert seen(toy.trained[:2]) == {1, 2, 3, 13}
    assert seen(toy.trained[2:]) == {1, 2, 3}
    assert seen(toy.validated) == {5}
    assert read_weights(run).provenance["scenes"] == ["a", "b", "c"]
    said = capsys.readouterr().err
    assert f"Left 1 of 4 samples of {own} out of training" in said
    assert f"Left 2 of 3 samples of {other} out of training" in said and "(t, v)" in said


def test_no_fine_tuning_cache_trains_or_validates_on_anothers_test_scenes(tmp_path, run):
    first = toy_cache(tmp_path / "first", 2, 2, 0, scenes=["a", "t", "t", "v"])
    second = toy_cache(tmp_path / "second", 2, 0, 1, first=11, scenes=["b", "v", "t"])
    toy = fit_toy([first, second], run)
    assert (seen(toy.trained), seen(toy.validated)) == ({1, 11}, {4})


def test_validation_scenes_stay_in_training_only_on_request_and_test_scenes_never(tmp_path):
    most = toy_cache(tmp_path / "most", 4, 1, 0, scenes=["a", "a", "a", "b", "a"])
    assert Corpus([most], [], load_recipe()).trained_scenes() == {"b"}
    listed = toy_cache(tmp_path / "listed", 4, 3, 1, scenes=[*"aabt", *"abt", "t"])
    sharing = load_recipe(overrides={"validation.shares_scenes": True})
    corpus = Corpus([listed], [], sharing)
    assert corpus.trained_scenes() == {"a", "b"}
    assert "flatter" in corpus.notes[0]


def test_validation_frames_drawn_from_all_over_the_training_scenes_are_refused(tmp_path):
    listed = toy_cache(tmp_path / "listed", 11, 2, 0, scenes=[*"aaaaabbbbbc", *"ab"])
    with pytest.raises(UserError, match=r"10 of the 11 .*validation\.shares_scenes=true"):
        Corpus([listed], [], load_recipe())


def test_caches_with_nothing_to_train_on_are_refused(tmp_path, run):
    with pytest.raises(UserError, match="no train split, only val, test"):
        fit_toy(toy_cache(tmp_path / "held", 0, 1, 1), run)
    with pytest.raises(UserError, match="every training scene is also held out"):
        fit_toy(toy_cache(tmp_path / "leaky", 1, 0, 1, scenes=["a", "a"]), run)
    assert not run.exists()


def test_unlike_frames_mix_only_as_crops(cache, tmp_path, run):
    frames = numbered_frames(3, first=21, camera=PINHOLE)
    pinhole = cache_of(tmp_path / "pinhole", frames, splits=["train", "train", "val"]).path
    with pytest.raises(UserError, match=r"32×16 equirectangular and .* 24×16 pinhole"):
        fit_toy([cache, pinhole], run)
    with pytest.raises(UserError, match="28×8 does not fit the 24×16"):
        fit_toy([cache, pinhole], run, changes={"augment.crop": [28, 8]})
    toy = fit_toy([cache, pinhole], run, changes={"augment.crop": [16, 12]})
    assert seen(toy.trained) == {*range(1, 12), 21, 22}
    assert seen(toy.validated) == {12, 13, 14, 23}


def test_each_cache_keeps_its_own_cap(tmp_path):
    near = toy_cache(tmp_path / "near", 2, 0, max_depth=3.0)
    far = toy_cache(tmp_path / "far", 2, 0, first=11, max_depth=None)
    originals = {sample.rgb[0, 0, 0]: sample for at in (near, far) for sample in open_cache(at)}
    for number, _, sparse, target, _ in frames_of(stream([near, far]), 1):
        cap, original = 3 if number < 11 else np.inf, originals[number]
        assert np.array_equal(target, np.where(original.depth > cap, 0, original.depth))
        assert np.array_equal(sparse, np.where(original.sparse > cap, 0, original.sparse))


def test_each_epoch_is_a_new_full_shuffle(cache):
    order = [frame[0] for frame in frames_of(stream([cache]), 2)]
    assert sorted(order[:11]) == sorted(order[11:]) == list(range(1, 12))
    assert order[:11] != order[11:]
    assert order != [frame[0] for frame in frames_of(stream([cache], seed=1), 2)]


def test_a_frame_depends_on_neither_workers_nor_batch_size_nor_its_neighbours(cache, tmp_path):
    def frames(caches, **changes):
        augment = {"flip": True, "yaw": True, "jitter": 0.3, "crop": [20, 12]}
        made = frames_of(stream(caches, augment=augment, **changes), 1)
        return {b"".join(part.tobytes() for part in frame[1:]) for frame in made}

    more = toy_cache(tmp_path / "more", 3, 0, first=40)
    assert frames([cache]) < frames([more, cache], batch_size=3, **{"runtime.workers": 3})


def test_flips_and_turns_move_colour_and_both_depths_alike(cache):
    originals, views = open_cache(cache), set()
    for number, rgb, sparse, target, _ in frames_of(
        stream([cache], augment={"flip": True, "yaw": True}), 3
    ):
        sample = originals[number - 1]
        layers = np.dstack([sample.rgb, sample.sparse, sample.depth])
        (view,) = (
            (step, columns)
            for step in (1, -1)
            for columns in range(32)
            if np.array_equal(
                np.roll(layers[:, ::step], columns, 1), np.dstack([rgb, sparse, target])
            )
        )
        views.add(view)
    assert len(views) > 20 and {step for step, _ in views} == {1, -1}


def test_flipped_and_cropped_pinhole_frames_keep_their_points_in_space(tmp_path):
    cache = cache_of(tmp_path / "pinhole", numbered_frames(4, camera=PINHOLE))
    cropped = stream([cache.path], augment={"flip": True, "yaw": True, "crop": [10, 8]})
    mirrors = set()
    for number, _, _, target, rays in frames_of(cropped, 3):
        cloud = PINHOLE.points(cache[number - 1].depth).reshape(-1, 1, 3)
        points = (rays * target[..., None]).reshape(-1, 3)
        (mirror,) = (
            x for x in (1, -1) if abs(points * [x, 1, 1] - cloud).sum(2).min(0).max() < 1e-5
        )
        mirrors.add(mirror)
    assert mirrors == {1, -1}


def test_crops_of_panoramas_do_not_wrap_but_validation_does(cache):
    cropped = stream([cache], augment={"crop": [16, 8]})
    problem = next(cropped.training(0)).problem
    assert problem.camera.rays.shape == (4, 3, 8, 16) and not problem.camera.wraps
    whole = next(cropped.validation(4))
    assert whole.camera.rays.shape == (1, 3, 16, 32) and whole.camera.wraps


def test_jitter_is_brightness_contrast_and_saturation_of_each_pixel_alone():
    rgb = np.random.default_rng(0).integers(0, 256, (8, 8, 3), np.uint8)
    brightness, contrast, saturation = np.random.default_rng(5).uniform(0.6, 1.4, 3)
    grey = (rgb @ [0.299, 0.587, 0.114])[..., None]
    expected = ((grey + saturation * (rgb - grey)) * brightness - 127.5) * contrast + 127.5
    assert abs(jitter(rgb, 0.4, np.random.default_rng(5)) - expected.clip(0, 255)).max() < 0.6


def test_patterns_are_drawn_by_weight(tmp_path):
    path = toy_cache(tmp_path / "three", 10, 0, patterns=["scanning", "grid", "uniform"])
    cache, drawn = open_cache(path), Counter()
    mixed = stream([path], patterns=["Grid", {"name": "uniform", "weight": 3}])
    for number, _, sparse, _, _ in frames_of(mixed, 20):
        drawn.update(
            p for p in cache.patterns if (cache.read_sparse(number - 1, p) == sparse).all()
        )
    assert drawn["grid"] + drawn["uniform"] == 200 and 30 < drawn["grid"] < 70
    with pytest.raises(UserError, match="Unknown pattern 'lidar'"):
        stream([path], patterns="lidar")


def test_fresh_patterns_change_in_training_alone(cache):
    fresh = stream([cache], patterns="uniform:points=60", augment={"fresh_patterns": True})
    frames = list(frames_of(fresh, 2))
    assert len({(sparse > 0).tobytes() for _, _, sparse, _, _ in frames}) == 22
    assert all((sparse == target)[sparse > 0].all() for _, _, sparse, target, _ in frames)
    assert next(fresh.validation(4)).sparse.equal(next(fresh.validation(4)).sparse)


def test_scan_faults_give_several_crops_of_each_sample(tmp_path):
    cache = cache_of(tmp_path / "large", numbered_frames(3, size=(128, 64))).path
    faults = {"crop": 16, "crops": 3, "at_edges": 0.5, "patterns": {"grid": 1}}
    (share,) = stream([cache], scan_faults=faults).training(0)
    assert share.samples == 3
    assert share.problem.camera.rays.shape == share.problem.rgb.shape == (9, 3, 16, 16)
    assert not share.problem.camera.wraps
