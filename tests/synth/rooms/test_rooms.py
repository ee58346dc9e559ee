import json
import pickle
import subprocess
import sys
from collections import Counter
from hashlib import sha256

import numpy as np
import pytest

from panosynth.cameras import Camera
from panosynth.errors import UserError
from panosynth.rooms import render, rooms_source
from panosynth.rooms.building import View
from panosynth.rooms.furniture import PIECES
from panosynth.rooms.lighting import occlusion, shadow_map, unshadowed
from panosynth.rooms.scene import Scene
from panosynth.rooms.walls import slab

SMALL = Camera.equirectangular(64, 32)


@pytest.fixture(scope="module")
def frames():
    return [render(seed, Camera.equirectangular(256, 128)) for seed in range(40)]


@pytest.mark.parametrize(
    "camera",
    [
        SMALL,
        Camera.equirectangular(2, 1),
        Camera.pinhole(1, 1, 1, 1, 0, 0),
        Camera.pinhole(76, 22, 45, 45, 38, 11),
        Camera.pinhole(20, 30, 1e30, 1e30, 10, 15),
    ],
)
def test_any_camera_gets_colour_and_dense_depth(camera):
    frame = render(3, camera)
    assert frame.camera == camera
    assert (frame.rgb.shape, frame.rgb.dtype) == ((camera.height, camera.width, 3), np.uint8)
    assert (frame.depth.shape, frame.depth.dtype) == ((camera.height, camera.width), np.float32)
    assert ((frame.depth > 0) & (frame.depth < 100)).all()


def test_another_process_renders_the_same_bytes():
    script = (
        "import hashlib; from panosynth.rooms import render; from panosynth import Camera;"
        "f = render(7, Camera(64, 32));"
        "print(hashlib.sha256(f.rgb.tobytes() + f.depth.tobytes()).hexdigest())"
    )
    render(8, SMALL)
    frame = render(7, SMALL)
    printed = subprocess.check_output([sys.executable, "-c", script], text=True)
    assert printed.strip() == sha256(frame.rgb.tobytes() + frame.depth.tobytes()).hexdigest()


def test_a_room_is_the_same_at_every_size():
    tripled = render(5, Camera.equirectangular(192, 96))
    np.testing.assert_allclose(tripled.depth[1::3, 1::3], render(5, SMALL).depth, rtol=1e-5)


def test_rooms_vary_in_size_brightness_and_clutter(frames):
    assert len({frame.depth.tobytes() for frame in frames}) == len(frames)
    far = [np.percentile(frame.depth, 99) for frame in frames]
    assert min(far) < 4.5 < 9 < max(far)
    assert min(frame.depth.min() for frame in frames) < 0.4
    assert np.ptp([frame.rgb.mean() for frame in frames]) > 50
    edges = [np.mean(np.abs(np.diff(np.log(frame.depth))) > 0.2) for frame in frames]
    assert max(edges) > 3 * min(edges) > 0


def test_colour_edges_hint_at_depth_edges_without_giving_them_away(frames):
    jump = np.abs(np.diff(np.log([frame.depth for frame in frames])))
    contrast = np.abs(np.diff([frame.rgb.mean(axis=-1) for frame in frames]))
    assert np.median(contrast[jump > 0.2]) > 4 * np.median(contrast[jump < 0.02])
    assert np.mean(contrast[jump > 0.2] < 8) > 0.1
    assert np.mean(jump[contrast > 20] < 0.03) > 0.25


def test_the_ceiling_is_up(frames):
    below = np.median([frame.depth[-1] for frame in frames])
    assert 1.2 < below < 1.7
    furniture = np.mean([np.abs(np.diff(np.log(frame.depth))) > 0.1 for frame in frames], (0, 2))
    assert furniture[64:].sum() > 1.3 * furniture[:64].sum()


@pytest.mark.parametrize("name", PIECES)
def test_furniture_stays_near_its_footprint(name):
    piece = PIECES[name]
    for seed in range(10):
        scene = Scene(seed)
        piece.build(scene.origin(), piece.width[1], piece.depth[1])
        solids = scene.solids()
        x, y, z = solids["centre"].T
        assert np.abs(x).max() < piece.width[1] / 2 + 0.6
        assert np.abs(y).max() < piece.depth[1] / 2 + 0.7
        assert -0.7 < z.min() < 1.3
        assert solids["material"].max() < len(scene.palette.table())


def test_a_board_shadows_the_floor_under_it_and_not_itself():
    scene = Scene(0)
    slab(scene.origin(), 0, (-9, 9), (-9, 9), (-2.1, -2))
    slab(scene.origin(), 0, (0, 0.5), (-0.5, 0.5), (-1.05, -1))
    shadows = shadow_map(View(scene.solids(), None, None, lamp=np.zeros(3)), side=128)
    for point, lit in ((0.5, 0.0, -2.0), 0), ((-0.5, 0.0, -2.0), 1), ((0.25, 0.0, -1.0), 1):
        share = unshadowed(shadows, point, np.linalg.norm(point), (0.0, 0.0, 1.0))
        assert share == pytest.approx(lit)


def test_near_neighbours_darken_across_the_seam_but_far_ones_leave_no_halo():
    surface = np.zeros((6, 1, 8), np.float32)
    surface[0], surface[5] = np.arange(8) * 0.01, 1
    surface[2, 0, 0], surface[2, 0, 4] = 0.1, 3
    dark = occlusion(surface, np.array([[0, 1]]), True)[0]
    assert dark[7] > 0.5
    assert dark[:7].max() < 0.03
    assert occlusion(surface, np.array([[0, 1]]), False)[0, 7] == 0


def test_splits_are_eighty_ten_ten_and_all_present_from_three_rooms():
    assert {record.split for record in rooms_source(3).records} == {"train", "val", "test"}
    counts = Counter(record.split for record in rooms_source(200).records)
    assert counts == {"train": 160, "val": 20, "test": 20}


def test_a_room_keeps_its_split_and_contents_whatever_the_count():
    few, many = rooms_source(7, (64, 32)), rooms_source(50, (64, 32))
    assert few.records == many.records[:7]
    loaded = pickle.loads(pickle.dumps(many.load))(many.records[6])
    assert np.array_equal(few.load(few.records[6]).rgb, loaded.rgb)


def test_seeds_share_neither_scenes_nor_rooms():
    sources = [rooms_source(12, (16, 8), seed) for seed in (0, 1, 11, -1)]
    assert len({record.scene for source in sources for record in source.records}) == 48
    depths = {
        source.load(record).depth.tobytes() for source in sources for record in source.records
    }
    assert len(depths) == 48


def test_intrinsics_give_pinhole_frames():
    source = rooms_source(1, (40, 30), intrinsics=(35, 35, 19.5, 14.5))
    assert not source.panoramic
    assert source.load(source.records[0]).camera == Camera.pinhole(40, 30, 35, 35, 19.5, 14.5)
    assert json.loads(json.dumps(source.settings)) == source.settings


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"count": 0}, "--count"),
        ({"count": 10**9}, "--count"),
        ({"count": 3, "size": (0, 0)}, "--size"),
        ({"count": 3, "size": (200_000, 100_000)}, "--size"),
        ({"count": 3, "size": (64, 48)}, "intrinsics"),
    ],
)
def test_impossible_requests_are_refused(options, message):
    with pytest.raises(UserError, match=message):
        rooms_source(**options)
