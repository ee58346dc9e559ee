import json

import cv2
import numpy as np
import pytest
from plyfile import PlyData

from panosynth.cameras import Camera
from panosynth.report import samples
from panosynth.report.painting import DEPTH_COLOURS, MISSING, Scale, paint_depth, shrunk
from panosynth.report.sheets import sheet
from panosynth.source import Frame
from tests.caches import cache_of, random_frames
from tests.commands import panosynth

# Each wall of a box: its axis, its signed distance, and the red that it is painted in.
WALLS = [(0, 2.0, 10), (0, -1.0, 20), (1, 1.5, 30), (1, -1.2, 40), (2, 3.0, 50), (2, -2.5, 60)]


def box_room(camera):
    """Drawn from first principles: x grows to the right of the picture, and y down it."""
    rows, columns = np.mgrid[: camera.height, : camera.width]
    if camera.panoramic:
        turn = 2 * np.pi * (columns + 0.5) / camera.width - np.pi
        polar = np.pi * (rows + 0.5) / camera.height
        rays = [np.sin(polar) * np.sin(turn), -np.cos(polar), np.sin(polar) * np.cos(turn)]
    else:
        fx, fy, cx, cy = camera.intrinsics
        rays = [(columns - cx) / fx, (rows - cy) / fy, np.ones(rows.shape)]
    hits = np.array([distance / rays[axis] for axis, distance, _ in WALLS])
    hits[hits < 0] = np.inf
    rgb = np.zeros((*rows.shape, 3), np.uint8)
    rgb[..., 0] = np.array([red for *_, red in WALLS])[hits.argmin(axis=0)]
    depth = hits.min(axis=0).astype(np.float32)
    depth[3:6, 3:6] = 0
    return Frame(camera, rgb, depth)


@pytest.mark.parametrize(
    ("camera", "walls"),
    [(Camera(128, 64), WALLS), (Camera.pinhole(90, 60, 30, 35, 40.5, 31.5), WALLS[:5])],
)
def test_an_exported_room_has_flat_walls_on_their_own_sides(tmp_path, camera, walls):
    cache = cache_of(tmp_path / "cache", [box_room(camera)])
    panosynth("export", cache.path, "--sample", "sample-000", "-o", tmp_path / "room.ply")
    ply = PlyData.read(tmp_path / "room.ply")
    points = ply["vertex"].data
    assert not ply.text
    assert len(points) == camera.width * camera.height - 9
    for axis, distance, red in walls:
        wall = points[points["red"] == red]["xyz"[axis]]
        assert len(wall) > 100
        assert np.abs(wall - distance).max() < 1e-5


def test_a_pattern_exports_only_its_points(tmp_path):
    cache = cache_of(tmp_path / "cache", random_frames(1), patterns=["scanning", "grid"])
    panosynth("export", cache.path, "--pattern", "grid", "-o", tmp_path / "grid.ply")
    points, sparse = PlyData.read(tmp_path / "grid.ply")["vertex"], cache.read_sparse(0, "grid")
    distances = np.linalg.norm([points[axis] for axis in "xyz"], axis=0)
    assert distances == pytest.approx(sparse[sparse > 0], rel=1e-6)


@pytest.mark.parametrize(("times", "scale"), [(1, 1000), (20, 256)])
def test_image_files_hold_the_sample(tmp_path, times, scale):
    (frame,) = random_frames(1)
    cache = cache_of(tmp_path / "cache", [Frame(frame.camera, frame.rgb, frame.depth * times)])
    panosynth("export", cache.path, "-o", tmp_path / "png")
    panosynth("export", cache.path, "-o", tmp_path / "npy", "--depth-format", "npy")
    assert json.loads((tmp_path / "png/sample.json").read_text())["depth_scale"] == scale
    assert np.array_equal(cv2.imread(tmp_path / "png/rgb.png")[..., ::-1], frame.rgb)
    stored = cv2.imread(tmp_path / "png/depth.png", cv2.IMREAD_UNCHANGED)
    assert np.abs(stored - cache[0].depth * scale).max() <= 0.5
    assert np.array_equal(np.load(tmp_path / "npy/sparse_scanning.npy"), cache[0].sparse)
    assert "FILE.ply" in panosynth("export", cache.path, "-o", "a.obj", fails=True).output


def test_export_replaces_only_its_own_files(tmp_path):
    cache, folder = cache_of(tmp_path / "cache", random_frames(2)), tmp_path / "capture"
    folder.mkdir()
    (folder / "rgb.png").write_text("mine")
    assert "new folder" in panosynth("export", cache.path, "-o", folder, fails=True).output
    assert [path.read_text() for path in folder.iterdir()] == ["mine"]
    for sample, fails in (("sample-000", False), ("sample-000", False), ("sample-001", True)):
        panosynth("export", cache.path, "--sample", sample, "-o", tmp_path / "new", fails=fails)


def test_the_papers_density_is_drawn_with_enlarged_points():
    sparse = np.zeros((256, 512), np.float32)
    sparse[1::4, 1::4] = 2
    assert sparse.size - area_of(paint_depth(sparse, Scale(1, 3)), MISSING) == sparse.size / 4


def area_of(picture, colour):
    return np.count_nonzero((picture == colour).all(axis=2))


def test_a_sheet_paints_every_map_on_one_scale():
    near, far = np.full((2, 50, 100), [[[1]], [[5]]], np.float32)
    picture = sheet({"near": near, "far": far, "middle": (near + far) / 2})
    areas = [area_of(picture, DEPTH_COLOURS[level]) for level in (0, 128, 255)]
    assert areas == pytest.approx([600 * 300] * 3, rel=0.01)


def test_lone_points_are_enlarged_and_survive_shrinking():
    sparse = np.zeros((1024, 2048), np.float32)
    sparse[101::200, 101::200] = 2
    small = shrunk(sparse)
    assert small.shape == (512, 1024)
    assert np.count_nonzero(small) == 50
    assert small.size - area_of(paint_depth(small, Scale(1, 3)), MISSING) >= 50 * 25


def test_the_stages_end_in_the_stored_map(tmp_path, monkeypatch):
    cache = cache_of(tmp_path / "cache", random_frames(2), patterns=["grid", "uniform"], seed=5)
    drawn = {}
    monkeypatch.setattr(samples, "sheet", lambda panels, _: drawn.update(panels) or sheet(panels))
    options = ["--sample", "sample-001", "--stages", "--pattern", "uniform"]
    panosynth("inspect", cache.path, *options, "--png", tmp_path / "stages.png")
    assert [label.partition(":")[0] for label in drawn] == [
        *("colour", "ground truth", "cube", "sampled cube", "binary panorama", "sparse depth")
    ]
    assert np.array_equal(list(drawn.values())[-1], cache.read_sparse(1, "uniform"))
    assert cv2.imread(tmp_path / "stages.png").shape[1] > 1000


def test_a_sample_shows_itself_in_a_notebook(tmp_path):
    sample = cache_of(tmp_path / "cache", [box_room(Camera(128, 64))])[0]
    picture = cv2.imdecode(np.frombuffer(sample._repr_png_(), np.uint8), cv2.IMREAD_COLOR)
    assert area_of(picture[..., ::-1], (50, 0, 0)) >= area_of(sample.rgb, (50, 0, 0))
