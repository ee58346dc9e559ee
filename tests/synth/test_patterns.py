import pickle
import zlib

import cv2
import numpy as np
import py360convert
import pytest

from panosynth import Camera, UserError, sparsify
from panosynth.patterns import STEPS, parse_pattern
from panosynth.seeding import generator

PANORAMA = Camera.equirectangular(512, 256)
PINHOLE = Camera.pinhole(304, 228, 259.4, 259.7, 154.5, 120.6)
PAPER = ["scanning", "grid", "uniform", "gaussian"]


def rough_depth(camera, seed=0, holes=0.2):
    random = np.random.default_rng(seed)
    depth = random.uniform(0.5, 9, (camera.height, camera.width)).astype(np.float32)
    return depth * (random.random(depth.shape) >= holes)


def flat_depth(camera, metres=2):
    return np.full((camera.height, camera.width), metres, np.float32)


def cube_mask(text, camera, seed=0):
    return parse_pattern(text).stages(flat_depth(camera), camera, seed, "")["sampled cube"] > 0


def chain(depth, mask):
    cube = py360convert.e2c(depth, len(mask), mode="nearest", cube_format="horizon")
    binary = (cube * mask > 0).astype(np.float32)
    return py360convert.c2e(binary, *depth.shape, mode="nearest", cube_format="horizon") * depth


def lattice(face, rows, columns):
    mask = np.zeros((face, face), bool)
    mask[::rows, ::columns] = True
    return np.tile(mask, 6)


@pytest.mark.parametrize("height", [16, 36, 100, 256, 512])
@pytest.mark.parametrize("name", PAPER)
def test_equals_the_chain_on_py360convert(name, height):
    camera = Camera.equirectangular(2 * height, height)
    depth = rough_depth(camera, seed=height)
    steps = {"scanning": (2, 8), "grid": (4, 4)}.get(name)
    mask = lattice(height // 2, *steps) if steps else cube_mask(name, camera, seed=3)
    assert sparsify(depth, name, seed=3).tobytes() == chain(depth, mask).tobytes()


@pytest.mark.parametrize(
    ("name", "density", "face", "steps"),
    [("scanning", 1 / 36, 50, (3, 12)), ("grid", 1 / 49, 200, (7, 7)), ("scanning", 1, 9, (1, 1))],
)
def test_density_and_face_size_follow_the_chain(name, density, face, steps):
    depth = rough_depth(PANORAMA)
    sparse = sparsify(depth, name, density=density, face_size=face)
    np.testing.assert_array_equal(sparse, chain(depth, lattice(face, *steps)))


@pytest.mark.parametrize(
    ("text", "pixels"), [("scanning", 9292), ("grid", 8909), ("scanning:footprint=point", 6115)]
)
def test_counts_at_the_papers_size(text, pixels):
    sampled = parse_pattern(text).apply(flat_depth(PANORAMA), PANORAMA, 0, "")
    assert (sampled.cube_points, np.count_nonzero(sampled.depth)) == (6144, pixels)


def test_point_footprint_keeps_the_values_that_e2c_read():
    depth = np.arange(1, 512 * 256 + 1, dtype=np.float32).reshape(256, 512)
    cube = py360convert.e2c(depth, 128, mode="nearest", cube_format="horizon")
    sparse = sparsify(depth, "grid", footprint="point")
    assert set(sparse[sparse > 0]) == set(cube[::4, ::4].ravel())


@pytest.mark.parametrize(("name", "deviation"), [("uniform", 36.95), ("gaussian", 28.15)])
def test_random_patterns_have_their_count_and_spread(name, deviation):
    """128/√12, and 32 × 0.8796 for a normal cut at two deviations."""
    faces = cube_mask(name, PANORAMA).reshape(128, 6, 128)
    assert faces.sum(axis=(0, 2)).tolist() == [1024] * 6
    assert (faces[:, 0] != faces[:, 1]).any()
    rows, _, columns = np.nonzero(faces)
    for coordinate in (rows, columns):
        assert coordinate.mean() == pytest.approx(63.5, abs=1.5)
        assert coordinate.std() == pytest.approx(deviation, abs=1)
    assert abs(np.corrcoef(rows, columns)[0, 1]) < 0.05


@pytest.mark.parametrize("name", ["uniform", "gaussian"])
def test_any_count_can_be_drawn(name):
    small = Camera.equirectangular(64, 32)
    assert cube_mask(f"{name}:points=500", small).sum() == 500
    assert cube_mask(f"{name}:density=1", small).all()


@pytest.mark.parametrize(("name", "checksum"), [("uniform", 2823853214), ("gaussian", 3608453428)])
def test_a_seed_draws_the_points_that_it_drew_in_the_first_release(name, checksum):
    depth = np.arange(256 * 512, dtype=np.float32).reshape(256, 512) % 1013 // 97
    assert zlib.crc32(sparsify(depth, name, seed=5)) == checksum


@pytest.mark.parametrize("text", ["uniform", "gaussian", "holes", "noise"])
def test_randomness_follows_seed_and_id(text):
    depth = rough_depth(PANORAMA)
    first = sparsify(depth, text, seed=1, sample_id="a")
    np.testing.assert_array_equal(first, sparsify(depth, text, seed=1, sample_id="a"))
    assert (first != sparsify(depth, text, seed=2, sample_id="a")).any()
    assert (first != sparsify(depth, text, seed=1, sample_id="b")).any()


@pytest.mark.parametrize("camera", [PANORAMA, PINHOLE], ids=lambda camera: camera.kind)
@pytest.mark.parametrize("text", [*STEPS, "holes+scanning", "lowres+holes"])
def test_contract(text, camera):
    clean = rough_depth(camera)
    depth = clean.copy()
    depth[clean == 0] = np.resize([np.nan, np.inf, -1, -np.inf, 0], (clean == 0).sum())
    clean.flags.writeable = False
    before = depth.copy()
    pattern = pickle.loads(pickle.dumps(parse_pattern(text)))
    sparse = pattern.apply(depth, camera, 0, "id").depth

    np.testing.assert_array_equal(depth, before)
    assert sparse.dtype == np.float32
    assert sparse.any()
    assert not sparse[clean == 0].any()
    if text != "noise":
        np.testing.assert_array_equal(sparse[sparse != 0], clean[sparse != 0])
    stages = pattern.stages(clean, camera, 0, "id")
    np.testing.assert_array_equal(stages["sparse depth"], sparse)
    assert not pattern.apply(0 * clean, camera, 0, "id").depth.any()


def test_stages_show_the_chain():
    depth = rough_depth(PANORAMA)
    stages = parse_pattern("gaussian").stages(depth, PANORAMA, 0, "")
    cube = py360convert.e2c(depth, 128, mode="nearest", cube_format="horizon")
    np.testing.assert_array_equal(stages["cube"], cube)
    np.testing.assert_array_equal(stages["binary panorama"] * depth, stages["sparse depth"])


def test_layout_and_type_of_the_input_do_not_matter():
    depth = rough_depth(PANORAMA)
    np.testing.assert_array_equal(sparsify(np.asfortranarray(depth, float)), sparsify(depth))


def test_pinhole_patterns_lie_on_the_image_plane():
    depth = rough_depth(PINHOLE)
    expected = np.zeros_like(depth)
    expected[::2, ::8] = depth[::2, ::8]
    np.testing.assert_array_equal(sparsify(depth, camera=PINHOLE), expected)
    assert np.count_nonzero(sparsify(depth, "uniform:points=500", camera=PINHOLE)) == 500


def test_lidar_beams_lie_at_their_elevations():
    camera = Camera.equirectangular(360, 180)
    sparse = sparsify(flat_depth(camera), "lidar:beams=3,fov=40,tilt=-10.5,step=3")
    rows, columns = np.nonzero(sparse)
    assert set(rows) == {80, 100, 120}
    assert set(columns) == set(range(1, 360, 3))


def test_lidar_beams_are_cones_in_a_pinhole_frame():
    sparse = sparsify(flat_depth(PINHOLE), "lidar:beams=1,tilt=-15", camera=PINHOLE)
    x, y, z = PINHOLE.points(sparse)[sparse > 0].T
    assert len(x) == 61  # One a degree, over the frame's 60.7°.
    np.testing.assert_allclose(np.degrees(np.arctan2(y, np.hypot(x, z))), 15, atol=0.15)


def test_holes_drop_poles_far_range_and_edges():
    depth = flat_depth(PANORAMA)
    depth[:, :100] = 4
    depth[100:120, 200:300] = 11
    kept = sparsify(depth, "holes:poles=45,glossy=0,edges=1") > 0
    expected = np.zeros_like(kept)
    expected[64:192] = True
    expected[:, [0, 99, 100, 511]] = False
    expected[99:121, 200:300] = expected[100:120, 199:301] = False
    np.testing.assert_array_equal(kept, expected)


def test_a_pinhole_frame_has_no_seam_and_a_hole_is_no_edge():
    depth = flat_depth(PINHOLE)
    depth[:, :100] = 4
    depth[50, 200], depth[60, 200] = np.inf, -1
    expected = np.isfinite(depth) & (depth > 0)
    expected[:, [99, 100]] = False
    kept = sparsify(depth, "holes:glossy=0,edges=1", camera=PINHOLE) > 0
    np.testing.assert_array_equal(kept, expected)


def test_glossy_holes_are_patches_of_about_their_share():
    text = "holes:poles=0,glossy=0.1"
    lost = np.array([sparsify(flat_depth(PANORAMA), text, seed) == 0 for seed in range(20)])
    assert lost.mean() == pytest.approx(0.1, abs=0.015)
    assert (lost[..., 1:] & lost[..., :-1]).sum() > 0.8 * lost.sum()


def test_holes_resemble_a_real_matterport_panorama(samples):
    [path] = (samples / "matterport3d_stitched_depth_only").iterdir()
    real = cv2.imread(str(path), cv2.IMREAD_UNCHANGED) > 0
    dense = cv2.imread(str(samples / "stanford2d3d_depth_only/area1_depth.png"), -1)[::2, ::2]
    ours = sparsify(np.where(dense == 65535, 0, dense / 512), "holes") > 0
    assert ours.mean() == pytest.approx(real.mean(), abs=0.03)
    assert np.abs(ours.mean(axis=1) - real.mean(axis=1)).mean() < 0.05


def test_lowres_keeps_the_middle_of_each_square():
    rows, columns = np.nonzero(sparsify(np.ones((6, 12)), "lowres:factor=3"))
    assert (set(rows), set(columns), len(rows)) == ({1, 4}, {1, 4, 7, 10}, 8)


@pytest.mark.parametrize(("metres", "deviation"), [(1, 0.002), (5, 0.05)])
def test_noise_grows_with_range(metres, deviation):
    noisy = sparsify(flat_depth(PANORAMA, metres), "noise:sigma=0.002,power=2")
    assert noisy.mean() == pytest.approx(metres, abs=deviation / 50)
    assert noisy.std() == pytest.approx(deviation, rel=0.02)


def test_noise_is_one_stream_over_the_points_in_row_order():
    depth = rough_depth(PANORAMA)
    values = depth[depth > 0]
    errors = generator(3, "a", "noise").standard_normal(len(values), np.float32)
    noisy = sparsify(depth, "noise", seed=3, sample_id="a")
    np.testing.assert_array_equal(noisy[depth > 0], values + errors * (0.01 * values))


def test_noise_leaves_the_points_where_they_were():
    depth = rough_depth(PANORAMA)
    noisy = sparsify(depth, "uniform+noise:sigma=1")
    np.testing.assert_array_equal(noisy > 0, sparsify(depth, "uniform") > 0)


@pytest.mark.parametrize(
    ("text", "name"),
    [
        (" Scanning ", "scanning"),
        ("grid:density=0.0625", "grid"),
        ("grid: face-size = 64,", "grid:face_size=64"),
        ("noise + lidar:fov=45.0,beams=64 + holes", "holes+lidar:beams=64,fov=45+noise"),
        ("noise:sigma=1e-5+holes:range=1e+16", "holes:range=1e+16+noise:sigma=1e-05"),
    ],
)
def test_names_are_canonical(text, name):
    assert parse_pattern(text).name == name
    assert parse_pattern(name) == parse_pattern(text)


def test_shared_options_yield_to_a_patterns_own():
    assert parse_pattern("holes+grid", 0.5).name == "holes+grid:density=0.5"
    assert parse_pattern("grid:density=0.1", 0.5).name == "grid:density=0.1"
    assert parse_pattern("uniform:points=9", 0.5).name == "uniform:points=9"


@pytest.mark.parametrize(
    ("shape", "text", "message"),
    [
        ((32, 64), "scaning", "Did you mean 'scanning'"),
        ((32, 64), "lidar:beam=3", "Did you mean 'beams'"),
        ((32, 64), "lidar:64", "Cannot read '64'"),
        ((32, 64), "lidar:fov=180,tilt=5", "pass a pole"),
        ((32, 64), "grid:density=5", "density"),
        ((32, 64), "grid+grid", "twice"),
        ((32, 64), "uniform:points=5,density=0.1", "not both"),
        ((32, 64), "uniform:points=99999", "fewer points"),
        ((48, 64), "grid", "intrinsics"),
        ((30, 60), "grid", "multiple of 8"),
        ((32, 64, 3), "grid", "one channel"),
    ],
)
def test_mistakes_are_named(shape, text, message):
    with pytest.raises(UserError, match=message):
        sparsify(np.ones(shape), text)
