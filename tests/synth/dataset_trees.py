"""Miniature datasets in their true layouts and encodings, written without our own code."""

import os
from dataclasses import dataclass, field

import cv2
import h5py
import numpy as np
import OpenEXR

UUID = "0123456789abcdef0123456789abcdef"
KITTI_CALIBRATION = """calib_time: 09-Jan-2012 13:57:47
P_rect_00: 700 0 600 0 0 700 170 0 0 0 1 0
P_rect_02: 7.2e+02 0 6.1e+02 44.8 0 7.2e+02 1.73e+02 0.2 0 0 1 0.002
P_rect_03: 7.1e+02 0 6.1e+02 -339 0 7.1e+02 1.73e+02 2.2 0 0 1 0.002
"""


def scan(width, height, seed=0):
    """Colour, and depth with holes, in eighths of a metre: exact in every dataset's unit."""
    rng = np.random.default_rng(seed)
    depth = rng.integers(4, 60, (height, width)).astype(np.float32) / 8
    depth[rng.random(depth.shape) < 0.1] = 0
    return rng.integers(0, 256, (height, width, 3), np.uint8), depth


def place(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    return path


def picture(path, pixels):
    if pixels.ndim == 3:
        pixels = pixels[..., [2, 1, 0, 3][: pixels.shape[2]]]
    # OpenCV 4 would store three float channels in the lossy LogLuv.
    lossless = [cv2.IMWRITE_TIFF_COMPRESSION, 1] if pixels.dtype == np.float32 else []
    place(path).write_bytes(cv2.imencode(path.suffix.lower(), pixels, lossless)[1].tobytes())
    return path


def depth_png(path, depth, scale, hole=0):
    return picture(path, np.where(depth > 0, np.rint(depth * scale), hole).astype(np.uint16))


def exr(path, **channels):
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    planes = {name: np.ascontiguousarray(plane) for name, plane in channels.items()}
    OpenEXR.File(header, planes).write(str(place(path)))
    return path


def rendered_exr(path, depth):
    stored = np.where(depth > 0, depth, np.float32(1e10))
    return exr(path, R=stored, G=stored, B=stored)


def touch(root, names):
    """Empty files, which are enough to be found."""
    for folder in {os.path.dirname(name) for name in names}:  # noqa: PTH120
        (root / folder).mkdir(parents=True, exist_ok=True)
    for name in names:
        os.close(os.open(root / name, os.O_CREAT, 0o644))


@dataclass
class Tree:
    """What a builder wrote: every sample holds the same pictures."""

    scenes: dict
    """Each scene's split."""
    lower: str
    """A folder further down that still holds whole samples."""
    options: dict = field(default_factory=dict)
    lossy: bool = False


def pano3d(folder, rgb, depth):
    picture(folder / "0_spherical_1_emission_center_0.png", rgb)
    rendered_exr(folder / "0_spherical_1_depth_center_0.exr", depth)
    rendered_exr(folder / "0_spherical_1_normal_map_center_0.exr", depth)


def matterport3d(root, rgb, depth):
    splits = {"17DRP5sb8fy": "train", "2azQ1b91cZZ": "val", "2t7WUuJeko7": "test"}
    for building in splits:
        pano3d(root / "M3D_low" / building, rgb, depth)
    pano3d(root / "GV2_tiny" / "Allensville", rgb, depth)
    scenes = {f"matterport3d/{building}": split for building, split in splits.items()}
    return Tree(scenes, "M3D_low/2t7WUuJeko7")


def matterport3d_stitched(root, rgb, depth):
    picture(root / f"17DRP5sb8fy/pano_skybox_color/{UUID}.jpg", rgb)
    picture(root / f"17DRP5sb8fy/pano_color/{UUID}.jpg", rgb // 2)
    depth_png(root / f"17DRP5sb8fy/pano_depth/{UUID}.png", depth, 4000)
    picture(root / f"2azQ1b91cZZ/{UUID}/color.jpg", rgb)
    np.save(root / f"2azQ1b91cZZ/{UUID}/depth.npy", np.where(depth > 0, depth, 0.01))
    picture(root / "2t7WUuJeko7/view_rgb.png", rgb)
    exr(root / "2t7WUuJeko7/view_depth.exr", Y=depth)
    picture(root / f"5ZKStnWn8Zo/matterport_skybox_images/{UUID}.png", rgb)
    depth_png(root / f"5ZKStnWn8Zo/undistorted_depth_images/{UUID}.png", depth, 4000)
    picture(root / f"8194nk5LbLH/{UUID}_color.png", rgb)
    depth_png(root / f"8194nk5LbLH/{UUID}_depth.png", depth, 4000)
    picture(root / "1LXtFkjw3qL/view_rgb.jpg", rgb)
    header = np.float32(202021.25).tobytes() + np.array(depth.shape[::-1], "<i4").tobytes()
    (root / "1LXtFkjw3qL/view_depth.dpt").write_bytes(header + depth.tobytes())
    splits = {"17DRP5sb8fy": "train", "1LXtFkjw3qL": "train", "2azQ1b91cZZ": "val"}
    splits |= {"8194nk5LbLH": "val", "2t7WUuJeko7": "test", "5ZKStnWn8Zo": "test"}
    scenes = {f"matterport3d/{building}": split for building, split in splits.items()}
    return Tree(scenes, "17DRP5sb8fy", lossy=True)


def stanford_view(colour_folder, depth_folder, room, rgb, depth):
    stem = f"camera_{UUID}_{room}_frame_equirectangular_domain"
    picture(colour_folder / f"{stem}_rgb.png", np.dstack([rgb, np.full(depth.shape, 255, "u1")]))
    depth_png(depth_folder / f"{stem}_depth.png", depth, 512, hole=65535)


def stanford2d3d(root, rgb, depth):
    for area, colour, distance in (
        ("1", "pano/rgb", "pano/depth"),
        ("3", "rgb_", "depth"),
        ("5a", "rgb", "depth"),
        ("5b", "", ""),
    ):
        folder = root / f"area_{area}"
        stanford_view(folder / colour, folder / distance, f"office_{area}", rgb, depth)
    frame = f"camera_{UUID}_office_1_frame_0_domain"
    touch(root / "area_1", [f"data/rgb/{frame}_rgb.png", f"data/depth/{frame}_depth.png"])
    touch(root / "area_1", ["pano/rgb/.gitkeep"])
    splits = {"area_1": "train", "area_3": "train", "area_5": "test"}
    return Tree({f"stanford2d3d/{area}": split for area, split in splits.items()}, "area_1/pano")


def three_d60(root, rgb, depth):
    for stem in (
        "Matterport3D/0_bed1a77d92d64f5cbbaaae4feed64ec11",
        "Matterport3D/0_7812e14df5e746388ff6cfe8b043950a1",
        "Stanford2D3D/area3/0_area_31",
        "Stanford2D3D/area5b/0_area_5b1",
        f"SunCG/{UUID}1",
    ):
        for level, view in (("Center_Left_Down", "Left_Down"), ("Up", "Up")):
            picture(root / level / f"{stem}_color_0_{view}_0.0.png", rgb)
            rendered_exr(root / level / f"{stem}_depth_0_{view}_0.0.exr", depth)
    scenes = {"matterport3d/17DRP5sb8fy": "train", "matterport3d/2azQ1b91cZZ": "val"}
    scenes |= {"stanford2d3d/area_3": "val", "stanford2d3d/area_5": "test"}
    return Tree(scenes, "Center_Left_Down/Stanford2D3D/area3")


def gibson(root, rgb, depth):
    for folder in ("GV2_full/Adrian", "GV2_tiny/McDade", "M3D_low/17DRP5sb8fy"):
        pano3d(root / folder, rgb, depth)
    picture(root / "GV2_tiny_filmic/McDade/0_spherical_1_emission_center_0.png", rgb // 2)
    return Tree({"gibson/Adrian": "train", "gibson/McDade": "test"}, "GV2_tiny")


def gibson_filmic(root, rgb, depth):
    pano3d(root / "low/GV2_tiny/McDade", rgb // 2, depth)
    picture(root / "low/GV2_tiny_filmic/McDade/0_spherical_1_emission_center_0.png", rgb)
    return Tree({"gibson/McDade": "test"}, "low")


def structured3d(root, rgb, depth):
    splits = {2999: "train", 3000: "val", 3249: "val", 3250: "test", 3499: "test"}
    for number in splits:
        part = root / f"Structured3D_panorama_{number // 200}/Structured3D"
        room = part / f"scene_{number:05}/2D_rendering/485142"
        picture(room / "panorama/full/rgb_rawlight.png", rgb)
        depth_png(room / "panorama/full/depth.png", depth, 1000)
        touch(room / "panorama", ["full/rgb_warmlight.png", "empty/depth.png"])
        touch(room / "perspective/full/0", ["rgb_rawlight.png", "depth.png"])
    scenes = {f"structured3d/scene_{number:05}": split for number, split in splits.items()}
    return Tree(scenes, "Structured3D_panorama_14/Structured3D/scene_02999/2D_rendering")


def kitti_drive(root, split, drive, colour_folder, rgb, depth, camera=2):
    name, view = f"2011_09_26_drive_{drive}_sync", f"image_0{camera}"
    picture(root / colour_folder / name / view / "data/0000000005.png", rgb)
    touch(root / colour_folder / name / view, ["data/0000000000.png"])
    for archive, kind in (("annotated", "groundtruth"), ("velodyne", "velodyne_raw")):
        folder = root / f"data_depth_{archive}" / split / name / "proj_depth" / kind / view
        depth_png(folder / "0000000005.png", depth, 256)
    place(root / "raw/2011_09_26/calib_cam_to_cam.txt").write_text(KITTI_CALIBRATION)


def kitti(root, rgb, depth):
    kitti_drive(root, "train", "0001", "raw/2011_09_26", rgb, depth)
    kitti_drive(root, "val", "0002", "data_rgb/val", rgb, depth)
    kitti_drive(root, "train", "0009", "data_depth_annotated/train", rgb, depth)
    matrix = "720 0.0 596.5 0.0 720 149.8 0.0 0.0 1.0 "
    chosen = root / "depth_selection/val_selection_cropped"
    name = "2011_09_26_drive_0005_sync_{}_0000000013_image_03"
    picture(chosen / "image" / f"{name.format('image')}.png", rgb)
    for kind in ("groundtruth_depth", "velodyne_raw"):
        depth_png(chosen / kind / f"{name.format(kind)}.png", depth, 256)
    place(chosen / "intrinsics" / f"{name.format('image')}.txt").write_text(matrix)
    hidden = root / "depth_selection/test_depth_completion_anonymous"
    picture(hidden / "image/0000000000.png", rgb)
    depth_png(hidden / "velodyne_raw/0000000000.png", depth, 256)
    place(hidden / "intrinsics/0000000000.txt").write_text(matrix)
    splits = {"0001": "train", "0009": "train", "0002": "val-full", "0005": "val"}
    scenes = {f"kitti/2011_09_26_drive_{drive}": split for drive, split in splits.items()}
    return Tree(scenes | {"kitti/anonymous": "test"}, "depth_selection")


def nyuv2(root, rgb, depth):
    for name in ("train/kitchen_0001a/00001.h5", "val/official/00001.h5"):
        with h5py.File(place(root / "nyudepthv2" / name), "w") as file:
            file.create_dataset("rgb", data=rgb.transpose(2, 0, 1), compression="gzip")
            file.create_dataset("depth", data=depth, compression="gzip")
    scenes = {"nyuv2/kitchen_0001a": "train", "nyuv2/labelled-0001": "test"}
    return Tree(scenes, "nyudepthv2/val")


def tofdc(root, rgb, depth, phone=None):
    for split, name in (("Train", "20200716_104505"), ("Test", "2020_09_21_695_rgb")):
        folder = root / "TOFDC_split" / split
        picture(folder / f"RGB/{name}_rgb_crop.png", rgb)
        depth_png(folder / f"GT/{name}_tgv_gt_crop.png", depth, 1000)
        measured = depth if phone is None else phone
        depth_png(folder / f"LR_Filled/{name}_depth_crop_fill.png", measured, 1000)
    scenes = {"tofdc/20200716_104505": "train", "tofdc/2020_09_21_695_rgb": "test"}
    return Tree(scenes, "TOFDC_split/Test")


def sunrgbd(root, rgb, depth):
    millimetres = np.rint(depth * 1000).astype(np.uint16)
    stored = (millimetres << 3) | (millimetres >> 13)
    places = ["xtion/sun3ddata/hotel/a/0000001", "xtion/sun3ddata/hotel/b/0000001"]
    for frame in ["kv1/NYUdata/NYU0001", *places]:
        folder = root / "SUNRGBD" / frame
        picture(folder / "image/img.jpg", rgb)
        picture(folder / "depth/img_abs.png", stored)
        picture(folder / "depth_bfx/img_abs.png", stored)
        (folder / "intrinsics.txt").write_text("52 0 32\n0 52 24\n0 0 1\n")
        touch(folder / "fullres", ["img.jpg", "img_abs.png", "intrinsics.txt"])
    scenes = {f"sunrgbd/{frame}": "test" for frame in places} | {"nyuv2/labelled-0001": "train"}
    return Tree(scenes, "SUNRGBD/xtion/sun3ddata", lossy=True)


def folder(root, rgb, depth):
    for scene in ("train/kitchen", "test/hall"):
        picture(root / scene / "rgb/1.png", rgb)
        depth_png(root / scene / "depth/1.png", depth, 1000)
    scenes = {"folder/*/kitchen": "train", "folder/*/hall": "test"}
    return Tree(scenes, "", options={"depth_scale": 1000})


BUILDERS = {
    "matterport3d": matterport3d,
    "matterport3d-stitched": matterport3d_stitched,
    "stanford2d3d": stanford2d3d,
    "3d60": three_d60,
    "gibson": gibson,
    "gibson-filmic": gibson_filmic,
    "structured3d": structured3d,
    "kitti": kitti,
    "nyuv2": nyuv2,
    "tofdc": tofdc,
    "sunrgbd": sunrgbd,
    "folder": folder,
}
