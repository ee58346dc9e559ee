import json
from dataclasses import replace

import cv2
import numpy as np
import pytest

from panosynth import open_cache
from panosynth.cache import Cache
from panosynth.cameras import Camera
from panosynth.source import Frame
from tests.caches import cache_of, random_frames
from tests.commands import panosynth


def summary(path):
    return json.loads(panosynth("inspect", path, "--json").stdout)


def findings(path):
    return {(each["id"], each["kind"]): each["reason"] for each in summary(path)["suspicious"]}


def test_the_summary_matches_the_samples_without_reading_them(tmp_path, monkeypatch):
    frames = [replace(frame, depth=frame.depth + 1) for frame in random_frames(5, (512, 256))]
    cache = cache_of(
        tmp_path / "cache",
        frames,
        patterns=["scanning", "holes"],
        splits=["train", "train", "train", "val", "test"],
        scenes=list("aabcd"),
    )
    holes = np.mean([np.count_nonzero(cache.read_sparse(i, "holes")) for i in range(5)])
    for name in ("read_rgb", "read_depth", "read_sparse"):
        monkeypatch.delattr(Cache, name)

    found = summary(cache.path)

    assert found["splits"]["train"] == {"samples": 3, "scenes": 2, "with_dense_depth": 3}
    assert found["patterns"]["scanning"] == {
        "cube_points": 6144,
        "cube_density": 1 / 16,
        "points": 9292,
        "density": 9292 / (512 * 256),
    }
    assert found["patterns"]["holes"]["points"] == holes
    assert found["patterns"]["holes"]["cube_points"] is None
    depths = np.array([frame.depth for frame in frames])
    assert found["depth"]["metres"]["p50"] == pytest.approx(np.median(depths), rel=0.01)
    assert found["depth"]["metres"]["max"] == pytest.approx(depths.max())
    text = panosynth("inspect", cache.path).stdout
    assert "6,144 (6.25%)" in text
    assert "9,292 (7.09%)" in text


def test_density_on_the_cube_is_of_the_last_cube_that_was_sampled(tmp_path):
    frames = [replace(frame, depth=frame.depth + 1) for frame in random_frames(1)]
    pattern = "scanning:density=1+grid:face_size=8"
    found = summary(cache_of(tmp_path, frames, patterns=[pattern]).path)["patterns"][pattern]
    assert (found["cube_points"], found["cube_density"]) == (6 * 2 * 2, 1 / 16)


def with_faults(frames):
    """Six faults in the first six frames, and a copy of the last."""
    a, b, c, d, e, f, *rest = frames
    emptied = a.depth.copy()
    emptied[8:] = 0
    return [
        replace(a, depth=emptied),
        replace(b, depth=b.depth * 4),
        replace(c, rgb=np.full_like(c.rgb, 90)),
        replace(d, rgb=np.roll(d.rgb, 6, axis=1)),
        replace(e, rgb=np.roll(e.rgb, -128, axis=1)),
        replace(f, depth=f.depth / 1000),
        *rest,
        rest[-1],
    ]


def assert_faults_are_named(path, frames):
    ids = [f"s{i}" for i in range(len(frames) + 1)]
    cache_of(path, with_faults(frames), ids=ids, splits=["train"] * len(frames) + ["test"])
    found = findings(path)
    assert set(found) == {
        ("s0", "empty_depth"),
        ("s1", "far_median"),
        ("s2", "blank_colour"),
        ("s3", "shifted_colour"),
        ("s4", "shifted_colour"),
        ("s5", "far_median"),
        (ids[-2], "duplicate"),
        (ids[-1], "duplicate"),
    }
    assert "shifted 6 px right" in found["s3", "shifted_colour"]
    assert "shifted 128 px left" in found["s4", "shifted_colour"]
    assert f"{ids[-2]} in train" in found[ids[-1], "duplicate"]


def test_each_fault_in_rooms_is_named_and_nothing_else(tmp_path, rooms):
    level = [replace(room, depth=room.depth * 2 / np.median(room.depth)) for room in rooms]
    assert_faults_are_named(tmp_path / "cache", level)
    text = panosynth("inspect", tmp_path / "cache", "--suspicious", tmp_path / "ids.txt").stdout
    assert "Suspicious samples: 8" in text
    assert set((tmp_path / "ids.txt").read_text().split()) == {
        f"s{i}" for i in (0, 1, 2, 3, 4, 5, 11, 12)
    }


def test_real_scans_raise_no_alarm_and_their_faults_are_named(tmp_path, samples):
    panosynth("generate", "3d60", samples / "3d60", "-o", tmp_path / "real", "--workers", 1)
    assert findings(tmp_path / "real") == {}
    frames = [Frame(each.camera, each.rgb, each.depth) for each in open_cache(tmp_path / "real")]
    turned = [Frame(f.camera, np.roll(f.rgb, 99, 1), np.roll(f.depth, 99, 1)) for f in frames]
    assert_faults_are_named(tmp_path / "faulty", frames + turned)


@pytest.mark.parametrize("few_pairs", [0, 100], ids=["by a tree", "by every pair"])
def test_mirrored_colour_and_a_recompressed_copy_are_named(tmp_path, rooms, monkeypatch, few_pairs):
    monkeypatch.setattr("panosynth.report.suspects.FEW_PAIRS", few_pairs)
    mirrored = replace(rooms[0], rgb=rooms[0].rgb[:, ::-1].copy())
    jpeg = cv2.imdecode(cv2.imencode(".jpg", rooms[1].rgb, [cv2.IMWRITE_JPEG_QUALITY, 80])[1], 1)
    copy = Frame(rooms[1].camera, jpeg, rooms[1].depth.round(3))
    frames = [mirrored, rooms[1], copy, rooms[2], rooms[2]]
    splits = ["train", "train", "val", "train", "train"]
    cache_of(tmp_path / "cache", frames, ids=list("abcde"), splits=splits)
    assert findings(tmp_path / "cache") == {
        ("a", "shifted_colour"): "colour mirrored against depth",
        ("b", "duplicate"): "duplicate: the same colour as c in val",
        ("c", "duplicate"): "duplicate: the same colour as b in train",
    }


def test_a_turned_or_mirrored_copy_in_another_split_is_named(tmp_path, rooms):
    a, b, c = rooms[:3]
    turned = Frame(a.camera, np.roll(a.rgb, 128, 1), np.roll(a.depth, 128, 1))
    mirrored = Frame(b.camera, b.rgb[:, ::-1].copy(), b.depth[:, ::-1].copy())
    splits = ["train", "train", "train", "val", "test"]
    cache_of(tmp_path / "cache", [a, b, c, turned, mirrored], ids=list("abcde"), splits=splits)
    found = findings(tmp_path / "cache")
    assert set(found) == {(each, "duplicate") for each in "abde"}
    assert "turned or mirrored, as a in train" in found["d", "duplicate"]


@pytest.mark.parametrize(
    ("factors", "named"),
    [
        ([1, 1, 1.1, 1.3 / 4, 0.95, 0.9], "d"),
        ([1, 0.1, 1.1, 1.3, 0.95 * 4, 0.9], "be"),
        ([1, 1, 1.1, 2.6, 0.95, 0.9], ""),
    ],
)
def test_a_unit_off_by_four_is_named_but_a_hall_is_not(tmp_path, factors, named):
    frames = [
        replace(frame, depth=frame.depth * np.float32(factor / np.median(frame.depth)))
        for frame, factor in zip(random_frames(6), factors, strict=True)
    ]
    cache_of(tmp_path / "cache", frames, ids=list("abcdef"))
    assert set(findings(tmp_path / "cache")) == {(each, "far_median") for each in named}


def test_nearly_empty_depth_is_named_when_it_is_the_rule(tmp_path):
    keep = np.arange(64) < 2
    frames = [replace(frame, depth=frame.depth * keep) for frame in random_frames(2, (64, 32))]
    cache_of(tmp_path / "cache", frames, ids=["a", "b"])
    assert set(findings(tmp_path / "cache")) == {("a", "empty_depth"), ("b", "empty_depth")}


def test_the_list_of_suspects_does_not_replace_another_kind_of_file(tmp_path):
    cache = cache_of(tmp_path / "cache", random_frames(1))
    panosynth("inspect", cache.path, "--suspicious", cache.path / "manifest.json", fails=True)
    assert len(open_cache(cache.path)) == 1


def test_raw_captures_are_judged_by_their_measured_depth(tmp_path):
    frames = random_frames(5, camera=Camera.pinhole(60, 40, 50, 50, 30, 20))
    keep = np.arange(60) % 20 == 0
    frames = [replace(frame, measured=frame.depth * keep) for frame in frames]
    frames[2:] = [replace(frame, depth=None) for frame in frames[2:]]
    for index in (0, 4):
        frames[index] = replace(frames[index], measured=np.zeros((40, 60), np.float32))
    cache = cache_of(tmp_path / "cache", frames, ids=list("abcde"))
    assert set(findings(cache.path)) == {("a", "empty_sparse"), ("e", "empty_depth")}
    assert summary(cache.path)["splits"]["train"]["with_dense_depth"] == 2
    shown = ["--png", tmp_path / "a.png", "--sample", "e"]
    panosynth("inspect", cache.path, *shown, "--html", tmp_path / "a.html")
    assert (
        "has no stages" in panosynth("inspect", cache.path, *shown, "--stages", fails=True).output
    )


def test_a_cache_with_no_depth_at_all_is_still_shown(tmp_path):
    frames = [replace(frame, depth=frame.depth * 0) for frame in random_frames(2)]
    cache = cache_of(tmp_path / "cache", frames, ids=["a", "b\x1b[2J"])
    result = panosynth("inspect", cache.path, "--html", tmp_path / "a.html")
    assert result.stdout.count("nearly empty depth") == 2
    assert "b\\x1b[2J" in result.stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--stages"], "Add --png"),
        (["--sample", "sample-000"], "Add --png"),
        (["--png", "a.jpg"], "End its name with .png"),
        (["--sample", "nobody", "--png", "a.png"], "no sample 'nobody'"),
    ],
)
def test_mistakes_name_the_next_step(tmp_path, options, message):
    cache = cache_of(tmp_path / "cache", random_frames(1))
    assert message in panosynth("inspect", cache.path, *options, fails=True).output
