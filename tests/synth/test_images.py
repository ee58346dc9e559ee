"""Image files against OpenCV, Pillow and values worked out by hand."""

import struct
import sys
import zlib
from threading import Thread

import cv2
import numpy as np
import OpenEXR
import pytest
from PIL import Image

from panosynth import UserError, images
from panosynth.images.decoding import decode_pixels, read_size
from panosynth.images.muting import muted
from panosynth.images.reading import read_stored_depth
from panosynth.images.writing import write_stored_depth
from tests.synth.dataset_trees import exr, picture, scan

RGB, DEPTH = scan(24, 12)


def png_bytes(width, height, bits, colour_type, rows):
    def chunk(kind, body):
        return (
            struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        )

    header = struct.pack(">IIBBBBB", width, height, bits, colour_type, 0, 0, 0)
    stream = zlib.compress(rows)
    chunks = [(b"IHDR", header), (b"IDAT", stream[:9]), (b"IDAT", stream[9:]), (b"IEND", b"")]
    return b"\x89PNG\r\n\x1a\n" + b"".join(chunk(*each) for each in chunks)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("colour_type", "from_opencv"), [(0, [0]), (2, [2, 1, 0]), (4, [0, 3]), (6, [2, 1, 0, 3])]
)
def test_png_equals_libpng_under_every_filter(tmp_path, bits, colour_type, from_opencv):
    rng = np.random.default_rng(bits + colour_type)
    for width, levels in ((1, 256), (37, 256), (64, 3)):  # Few levels make Paeth's ties common.
        rows = rng.integers(0, levels, (60, 1 + width * len(from_opencv) * bits // 8), np.uint8)
        rows[:, 0] = rng.integers(0, 5, 60)
        (path := tmp_path / "a.png").write_bytes(
            png_bytes(width, 60, bits, colour_type, rows.tobytes())
        )
        expected = np.atleast_3d(cv2.imread(str(path), cv2.IMREAD_UNCHANGED))[..., from_opencv]
        np.testing.assert_array_equal(decode_pixels(path, ""), expected)


@pytest.mark.parametrize("suffix", [".png", ".TIF"])
def test_colour_of_every_kind_is_rgb(tmp_path, suffix):
    grey, path = RGB[..., 0], tmp_path / f"é深{suffix}"
    for stored, expected in (
        (RGB, RGB),
        (np.dstack([RGB, np.full_like(grey, 255)]), RGB),
        (RGB.astype(np.uint16) * 257, RGB),
        (grey, np.dstack([grey] * 3)),
    ):
        np.testing.assert_array_equal(
            images.read_colour(picture(path, stored)), expected, strict=True
        )


@pytest.mark.parametrize(
    ("mode", "kind"), [("P", "PNG"), ("1", "PNG"), ("LA", "PNG"), ("RGB", "BMP"), ("RGB", "WEBP")]
)
def test_colour_equals_pillow_s_whatever_the_suffix(tmp_path, mode, kind):
    image = Image.fromarray(RGB).convert(mode)
    image.save(tmp_path / "a.jpg", kind, lossless=True)
    np.testing.assert_array_equal(images.read_colour(tmp_path / "a.jpg"), image.convert("RGB"))


def test_exif_orientation_turns_nothing(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.fromarray(RGB).save(tmp_path / "plain.jpg")
    Image.fromarray(RGB).save(tmp_path / "tagged.jpg", exif=exif)
    plain, tagged = (images.read_colour(tmp_path / name) for name in ("plain.jpg", "tagged.jpg"))
    np.testing.assert_array_equal(tagged, plain)


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_s_orientation_turns_nothing(tmp_path, orientation):
    for stored, read in ((RGB, images.read_colour), (DEPTH, images.read_depth)):
        Image.fromarray(stored).save(tmp_path / "a.tif", tiffinfo={0x0112: orientation})
        np.testing.assert_array_equal(read(tmp_path / "a.tif"), stored)


@pytest.mark.parametrize("orientation", [1, 6])
def test_a_big_endian_bigtiff_is_read(tmp_path, orientation):
    pixels = (DEPTH * 1000).astype(">u2")
    shorts = {257: 12, 258: 16, 262: 1, 274: orientation}
    longs = {256: 24, 273: 16, 279: pixels.nbytes}
    tags = [struct.pack(">HHQH6x", tag, 3, 1, value) for tag, value in shorts.items()]
    tags += [struct.pack(">HHQI4x", tag, 4, 1, value) for tag, value in longs.items()]
    start = b"MM\0+" + struct.pack(">HHQ", 8, 0, 16 + pixels.nbytes) + pixels.tobytes()
    data = b"".join([start, len(tags).to_bytes(8), *sorted(tags), bytes(8)])
    (path := tmp_path / "a.tif").write_bytes(data)
    assert read_size(path, "depth") == (24, 12)
    np.testing.assert_array_equal(read_stored_depth(path), pixels)
    for damaged in (data[:100], data[:-30], data[:8] + b"\xff" * 8 + data[16:]):
        path.write_bytes(damaged)
        with pytest.raises(UserError, match="is damaged"):
            read_size(path, "depth")


@pytest.mark.parametrize(
    ("header", "kind", "channels"),
    [
        (b"Pf\n24 12\n1.0\n", ">f4", 1),
        (b"Pf\r\n24 12 \r\n-1.0\r\n", "<f4", 1),
        (b"PF 24 12 -0.5\n", "<f4", 3),
    ],
)
def test_pfm_headers_of_every_form(tmp_path, header, kind, channels):
    (tmp_path / "a.pfm").write_bytes(header + DEPTH[::-1].repeat(channels).astype(kind).tobytes())
    np.testing.assert_array_equal(images.read_depth(tmp_path / "a.pfm"), DEPTH)


@pytest.mark.parametrize(("bits", "rows"), [(16, 3), (12, 4), (32, 4)])
def test_a_png_that_belies_its_header_is_damaged(tmp_path, bits, rows):
    (tmp_path / "a.png").write_bytes(png_bytes(8, 4, bits, 0, bytes(rows * (1 + bits // 8 * 8))))
    with pytest.raises(UserError, match=r"is damaged.*cut short"):
        images.read_depth(tmp_path / "a.png", 1000)


def test_a_large_jpeg_is_decoded_no_smaller_than_asked(tmp_path):
    path = picture(tmp_path / "a.jpg", scan(96, 48)[0])
    widths = [images.read_colour(path, (width, width // 2)).shape[1] for width in (8, 20, 50, 200)]
    assert widths == [12, 24, 96, 96]


@pytest.mark.parametrize("suffix", images.DEPTH_SUFFIXES)
def test_depth_survives_a_round_trip(tmp_path, suffix):
    images.write_depth(path := tmp_path / f"é{suffix.upper()}", DEPTH, 1000)
    scale = 1000 if suffix == ".png" else None
    np.testing.assert_array_equal(images.read_depth(path, scale), DEPTH, strict=True)
    assert list(tmp_path.iterdir()) == [path]


@pytest.mark.parametrize("kind", ["u2", "i2", "u4", "i4", "f4", "f8"])
def test_a_tiff_keeps_its_type(tmp_path, kind):
    write_stored_depth(tmp_path / "a.tif", stored := (DEPTH * 1000).astype(kind))
    if kind == "u4" and cv2.getVersionMajor() < 5:
        stored = stored.astype(np.float32)
    np.testing.assert_array_equal(read_stored_depth(tmp_path / "a.tif"), stored, strict=True)


@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (7, 1), (300, 251)])
def test_libpng_and_pillow_read_the_pngs_that_we_write(tmp_path, shape):
    rng, path = np.random.default_rng(0), tmp_path / "a.png"
    rgb = rng.integers(0, 256, (*shape, 3), np.uint8)[::-1]
    images.write_colour(path, rgb)
    with Image.open(path) as written:
        written.verify()  # Every chunk's checksum.
    np.testing.assert_array_equal(cv2.imread(str(path))[..., ::-1], rgb)
    units = rng.integers(0, 65535, shape, np.uint16)
    images.write_depth(path, units / 512, 512)
    np.testing.assert_array_equal(cv2.imread(str(path), cv2.IMREAD_UNCHANGED), units, strict=True)


@pytest.mark.parametrize("suffix", images.DEPTH_SUFFIXES)
def test_depth_may_come_as_one_channel(tmp_path, suffix):
    path, metres = tmp_path / f"a{suffix}", np.arange(1, 13, dtype=np.float32).reshape(3, 4)
    scale = 1000 if suffix == ".png" else None
    images.write_depth(path, metres[..., None], scale)
    np.testing.assert_allclose(images.read_depth(path, scale), metres, strict=True)


def test_other_formats_keep_the_order_of_colours(tmp_path):
    images.write_colour(tmp_path / "a.bmp", RGB)
    with Image.open(tmp_path / "a.bmp") as written:
        np.testing.assert_array_equal(written, RGB)


@pytest.mark.parametrize(
    ("write", "array"),
    [
        (images.write_colour, RGB / 255),
        (images.write_colour, RGB[..., 0]),
        (images.write_colour, RGB[:0]),
        (images.write_depth, RGB),
    ],
)
def test_an_array_that_is_no_such_image_is_not_written(tmp_path, write, array):
    with pytest.raises(UserError, match="Give H×W"):
        write(tmp_path / "a.png", array)
    assert not list(tmp_path.iterdir())


def test_sixteen_bits_neither_wrap_nor_lose_near_points(tmp_path):
    images.write_depth(tmp_path / "a.png", np.array([[1e-5, 0, np.nan, 65.534]]), 1000)
    assert cv2.imread(str(tmp_path / "a.png"), cv2.IMREAD_UNCHANGED).tolist() == [[1, 0, 0, 65534]]
    with pytest.raises(UserError, match=r"70\.0 m"):
        images.write_depth(tmp_path / "b.png", np.array([[70.0]]), 1000)


@pytest.mark.parametrize("names", ["Y", "Z", "R", "V", "RGB", "RGBA", ["View.Depth.Z"]])
@pytest.mark.parametrize("kind", [np.float16, np.float32])
def test_exr_depth_is_found_under_any_name(tmp_path, names, kind):
    channels = {
        name: (np.ones_like(DEPTH) if name == "A" else DEPTH).astype(kind) for name in names
    }
    np.testing.assert_array_equal(images.read_depth(exr(tmp_path / "a.exr", **channels)), DEPTH)


def test_exr_depth_is_told_from_colour_beside_it(tmp_path):
    colour = {name: RGB[..., index].astype(np.float32) for index, name in enumerate("RGB")}
    path = exr(tmp_path / "a.exr", Z=DEPTH, **colour)
    np.testing.assert_array_equal(images.read_depth(path), DEPTH)
    with pytest.raises(UserError, match="channels that differ"):
        images.read_depth(exr(path, **colour))


def test_exr_depth_may_fill_the_red_channel_alone(tmp_path):
    path = exr(tmp_path / "a.exr", R=DEPTH, G=0 * DEPTH, B=0 * DEPTH)
    np.testing.assert_array_equal(images.read_depth(path), DEPTH)


@pytest.mark.parametrize("names", [("mist", "depth"), ("depth", "mist")])
def test_no_other_part_of_an_exr_passes_for_depth(tmp_path, capsys, names):
    planes, path = {"depth": DEPTH, "mist": 2 * DEPTH}, tmp_path / "a.exr"
    OpenEXR.File([OpenEXR.Part({}, {"Y": planes[name]}, name) for name in names]).write(str(path))
    np.testing.assert_array_equal(images.read_depth(path), DEPTH)
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(UserError, match="damaged"):
        images.read_depth(path)
    assert capsys.readouterr().out == ""


@pytest.mark.parametrize("tiled", [False, True])
def test_half_an_exr_is_refused_in_silence(tmp_path, capfd, tiled):
    depth, path = scan(128, 128)[1], tmp_path / "a.exr"
    header = {"type": OpenEXR.tiledimage, "tiles": OpenEXR.TileDescription()} if tiled else {}
    OpenEXR.File(header, {"Z": depth}).write(str(path))
    np.testing.assert_array_equal(images.read_depth(path), depth)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(UserError, match="cut short"):
        images.read_depth(path)
    assert capfd.readouterr() == ("", "")


def test_muting_spares_other_threads(capsys):
    stream, other = sys.stdout, Thread(target=print, args=["kept"])
    with muted():
        print("dropped")
        other.start()
        other.join()
    assert sys.stdout is stream and capsys.readouterr().out == "kept\n"


@pytest.mark.parametrize(("kind", "code"), [("i4", 65535), ("f4", 65535), ("f2", 65504)])
def test_hole_codes_are_missing_in_any_unit(tmp_path, kind, code):
    np.save(tmp_path / "a.npy", np.array([[2000, code]], kind))
    assert images.read_depth(tmp_path / "a.npy", 1000).tolist() == [[2, 0]]


def test_arrays_of_any_ordinary_form_are_depth(tmp_path):
    for stored in (DEPTH[None], DEPTH[..., None], DEPTH.astype(">f8"), np.asfortranarray(DEPTH)):
        np.save(tmp_path / "a.npy", stored)
        np.testing.assert_array_equal(images.read_depth(tmp_path / "a.npy"), DEPTH)
    repeated = np.dstack([DEPTH] * 3)
    for name, stored in (("a.png", (repeated * 8).astype(np.uint16)), ("a.tif", repeated * 8)):
        np.testing.assert_array_equal(images.read_depth(picture(tmp_path / name, stored), 8), DEPTH)


def test_hole_codes_are_missing(tmp_path):
    np.save(tmp_path / "a.npy", [[2, np.nan, np.inf, -np.inf, -1, 1e10, 65504, 1e300]])
    assert images.read_depth(tmp_path / "a.npy").tolist() == [[2] + [0] * 7]
    np.save(tmp_path / "a.npy", np.full((4, 8), 1e10))
    assert not images.read_depth(tmp_path / "a.npy").any()


@pytest.mark.parametrize(
    ("stored", "cause"),
    [
        (RGB[..., 0], "8-bit"),
        (DEPTH.astype(np.uint16), "--depth-scale"),
        (DEPTH * 1000, "implausible"),
        (DEPTH * 1e6, "implausible"),
        (np.zeros((5, 8, 8)), "shape"),
        (np.array([[print]]), "a.npy"),
    ],
)
def test_what_is_not_depth_is_refused(tmp_path, stored, cause):
    np.save(tmp_path / "a.npy", stored)
    with pytest.raises(UserError, match=cause):
        images.read_depth(tmp_path / "a.npy")


def test_the_size_limit_is_checked_before_decoding(tmp_path):
    (tmp_path / "a.png").write_bytes(png_bytes(40000, 20000, 8, 2, b""))
    (tmp_path / "a.pfm").write_bytes(b"Pf\n40000 20000\n-1\n")
    jpeg = picture(tmp_path / "a.jpg", RGB).read_bytes()
    (tmp_path / "a.jpg").write_bytes(
        jpeg.replace(struct.pack(">BHH", 8, 12, 24), struct.pack(">BHH", 8, 20000, 40000))
    )
    window = exr(tmp_path / "a.exr", Y=DEPTH).read_bytes()
    (tmp_path / "a.exr").write_bytes(
        window.replace(struct.pack("<4i", 0, 0, 23, 11), struct.pack("<4i", 0, 0, 39999, 19999))
        + bytes(20000)
    )
    for path in tmp_path.iterdir():
        with pytest.raises(UserError, match="40000×20000, past the limit"):
            images.read_depth(path)


@pytest.mark.filterwarnings("error")
def test_a_survey_scanner_s_jpeg_is_within_the_limit(tmp_path):
    cv2.imwrite(tmp_path / "a.jpg", np.full((10240, 20480), 90, np.uint8))
    assert read_size(tmp_path / "a.jpg", "rgb") == (20480, 10240)
    assert (images.read_colour(tmp_path / "a.jpg", at_least=(512, 256)) == 90).all()


@pytest.mark.parametrize("suffix", [*images.DEPTH_SUFFIXES, ".jpg"])
def test_a_file_cut_short_is_named(tmp_path, suffix):
    path = tmp_path / f"cut{suffix}"
    read = images.read_colour if suffix == ".jpg" else images.read_depth
    with pytest.raises(UserError, match="No such file"):
        read(path)
    rgb, depth = scan(64, 32)
    picture(path, rgb) if suffix == ".jpg" else images.write_depth(path, depth, 1000)
    whole = path.read_bytes()
    for length in (0, 3, 20, 100, len(whole) // 2, len(whole) - 40):
        path.write_bytes(whole[:length])
        with pytest.raises(UserError, match=f"cut{suffix} is damaged"):
            read(path)


def test_a_flipped_bit_in_a_png_is_never_served(tmp_path):
    whole = picture(path := tmp_path / "a.png", RGB).read_bytes()
    for position in range(0, len(whole), 7):
        path.write_bytes(whole[:position] + bytes([whole[position] ^ 4]) + whole[position + 1 :])
        try:
            np.testing.assert_array_equal(images.read_colour(path), RGB)
        except UserError as error:
            assert "damaged" in str(error)
