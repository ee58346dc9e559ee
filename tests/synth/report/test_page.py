import json
import re
import shutil
from dataclasses import replace
from importlib.resources import files

import cv2
import numpy as np
import pytest

from panosynth.cameras import Camera
from panosynth.report import page
from panosynth.report.predictions import Prediction, Scored, write_predictions_page
from tests.caches import cache_of, random_frames
from tests.commands import panosynth

MARKUP = '</script><img src=x onerror="document.title=1"><!--<b>$samples'


def data_on(path, name):
    text = path.read_text(encoding="utf-8")
    return json.loads(re.search(f'id="{name}-data"[^>]*>(.*?)</script>', text, re.DOTALL)[1])


def test_a_full_page_keeps_the_suspicious_and_every_split(tmp_path, monkeypatch):
    frames = random_frames(60)
    frames[40] = replace(frames[40], rgb=frames[40].rgb * 0)
    cache = cache_of(tmp_path / "cache", frames, splits=["train"] * 58 + ["val", "test"])
    monkeypatch.setattr(page, "MOST_BYTES", 750_000)
    panosynth("inspect", cache.path, "--html", tmp_path / "a.html", "--sample", "sample-017")
    shown = data_on(tmp_path / "a.html", "sample")
    assert (tmp_path / "a.html").stat().st_size < 755_000
    assert 5 < len(shown) < 60
    assert [sample["id"] for sample in shown[:2]] == ["sample-017", "sample-040"]
    assert {sample["split"] for sample in shown} == {"train", "val", "test"}


def test_the_share_of_samples_within_an_error_is_a_count(tmp_path):
    (frame,) = random_frames(1)
    write_predictions_page(
        tmp_path / "a.html",
        title="model",
        facts={},
        scores={"model": {"rmse_mm": 55}},
        results=[Scored(str(error), "", "", {"rmse_mm": error}) for error in (10, 100)],
        load=lambda _: Prediction(frame.camera, frame.rgb, frame.depth, frame.depth, frame.depth),
    )
    errors, shares = np.array(
        data_on(tmp_path / "a.html", "overview")["charts"][1]["series"]["model"]
    )
    assert shares[errors <= 99].max() == 50


def test_the_bundle_has_every_name_that_the_page_uses():
    assets = files("panosynth.report") / "assets"
    bundle = (assets / "three.min.js").read_text(encoding="utf-8")
    names = re.findall(r"THREE\.(\w+)", (assets / "scenes.js").read_text(encoding="utf-8"))
    assert names
    assert [name for name in names if f"{name}:()=>" not in bundle] == []


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    flags = ["--enable-unsafe-swiftshader", "--disable-quic", "--disable-background-networking"]
    flags += ["--disable-component-update", "--disable-sync"]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=flags)


@pytest.fixture
def visit(browser):
    """Opens a file, and afterwards fails on any console error or request for anything else."""
    tab, faults, requests = browser.new_page(viewport={"width": 1200, "height": 900}), [], []
    tab.set_default_timeout(180_000)
    tab.on("pageerror", faults.append)
    tab.on("console", lambda message: message.type == "error" and faults.append(message.text))
    tab.on("request", lambda request: requests.append(request.url))

    def open_file(path):
        tab.goto(path.as_uri())
        return settled(tab)

    yield open_file
    assert faults == []
    assert [url for url in requests if not url.startswith("data:")] == [tab.url]
    tab.close()


def settled(tab):
    tab.wait_for_selector("#viewer[aria-busy=false]")
    return tab


def readings(tab, x, y, size):
    canvas = tab.locator("#maps canvas").first
    box = canvas.bounding_box()
    zoom = box["width"] / size[0]
    canvas.hover(position={"x": (x + 0.5) * zoom, "y": (y + 0.5) * zoom})
    return tab.locator("#maps output").all_text_contents()[1:]


def picture(locator):
    return cv2.imdecode(np.frombuffer(locator.screenshot(), np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def assert_views_respond(tab):
    for name in ("#look", "#cloud"):
        view = tab.locator(name)
        before = picture(view)
        box = view.bounding_box()
        tab.mouse.move(box["x"] + 200, box["y"] + 200)
        tab.mouse.down()
        tab.mouse.move(box["x"] + 300, box["y"] + 220)
        tab.mouse.up()
        assert (before.max(axis=2) > 80).mean() > 0.01
        assert (picture(view) != before).any(axis=2).mean() > 0.01


@pytest.mark.slow
def test_the_cache_page_works_and_keeps_names_as_text(tmp_path, visit):
    frames = random_frames(4, (128, 64))
    frames[3] = replace(frames[3], depth=frames[3].depth * 100)
    cache = cache_of(
        tmp_path / "cache",
        frames,
        ids=["a", "b", "c", MARKUP],
        scenes=["hall", "attic", "attic", MARKUP],
        splits=["train", "train", "train", "test"],
        patterns=["grid", "grid+noise"],
    )
    panosynth("inspect", cache.path, "--html", tmp_path / "a.html")
    tab = visit(tmp_path / "a.html")
    listed = tab.locator("#gallery button:visible .id").all_text_contents

    assert listed() == [MARKUP, "a", "b", "c"]
    assert tab.text_content("#sample-id") == tab.text_content("#tables a") == MARKUP
    assert tab.locator("img[src=x]").count() == 0
    assert "median depth" in tab.text_content("#warnings")
    assert tab.locator("#charts polyline").count() == 2 + 2 + 3

    tab.select_option("#split", "train")
    assert listed() == ["a", "b", "c"]
    tab.select_option("#scene", "attic")
    assert listed() == ["b", "c"]
    assert settled(tab).text_content("#sample-id") == "b"

    maps = [cache.read_depth(1), *(cache.read_sparse(1, name) for name in cache.patterns)]
    y, x = np.argwhere(np.all(maps, axis=0))[200]
    shown = [float(text.removesuffix(" m")) for text in readings(tab, x, y, cache.size)]
    assert shown == pytest.approx([each[y, x] for each in maps], abs=0.00051)
    y, x = np.argwhere(maps[0] == 0)[50]
    assert readings(tab, x, y, cache.size)[0].startswith("missing")

    plain = picture(tab.locator("#maps canvas").first)
    assert_views_respond(tab)
    tab.select_option("#split", "")
    tab.fill("#search", "MEDIAN")
    tab.select_option("#scene", "")
    assert listed() == [MARKUP]
    assert (picture(settled(tab).locator("#maps canvas").first) != plain).any()


@pytest.mark.slow
@pytest.mark.parametrize("camera", [Camera(128, 64), Camera.pinhole(128, 64, 70, 70, 63.5, 31.5)])
def test_predictions_come_worst_first_and_unmirrored(tmp_path, visit, camera):
    rgb = np.zeros((64, 128, 3), np.uint8)
    rgb[:, 64:, 0] = rgb[:32, :, 1] = rgb[..., 2] = 255  # red to the right, green above
    truth = np.full((64, 128), 2, np.float32)
    truth[:, 90:] = 3
    errors = [0.01, 0.25, 0.1]
    write_predictions_page(
        tmp_path / "a.html",
        title=MARKUP,
        facts={"cap": 10},
        scores={"model": {"rmse_mm": 120}, "linear": {"rmse_mm": 200}},
        results=[Scored(f"{e}", "hall", "test", {"rmse_mm": 1000 * e}) for e in errors],
        load=lambda i: Prediction(camera, rgb, truth * 0, truth, truth + errors[i]),
    )
    tab = visit(tmp_path / "a.html")
    assert tab.title() == MARKUP
    assert tab.locator("#gallery .id").all_text_contents() == ["0.25", "0.1", "0.01"]
    assert readings(tab, 10, 10, (128, 64)) == ["2.000 m", "missing", "2.250 m", "0.250 m"]
    assert tab.locator("#charts .wide td").all_text_contents() == [
        "model",
        "120.0",
        "linear",
        "200.0",
    ]
    assert tab.input_value("#cloud-layer") == "prediction"

    look = picture(tab.locator("#look"))
    y, x = len(look) // 2, look.shape[1] // 2
    assert (look[y - 50, x + 50] > 128).tolist() == [True, True, True]
    assert (look[y + 50, x - 50] > 128).tolist() == [False, False, True]
    for cloud in np.array_split(picture(tab.locator("#cloud")), 2, axis=1):
        assert (cloud[..., 2] > 128).mean() > 0.01
    assert_views_respond(tab)

    plain = picture(tab.locator("#maps canvas").first)
    tab.check("#show-edges")
    changed = (picture(tab.locator("#maps canvas").first) != plain).any(axis=(0, 2))
    assert np.flatnonzero(changed).mean() / len(changed) == pytest.approx(89.5 / 128, abs=0.01)


@pytest.mark.slow
def test_one_completed_scan_fills_the_page_and_a_click_shows_its_exact_points(tmp_path, visit):
    (frame,) = random_frames(1, (256, 128))
    sparse = np.zeros((128, 256), np.float32)
    sparse[4::8, 4::8] = 2
    write_predictions_page(
        tmp_path / "a.html",
        title="completed",
        facts={},
        scores={},
        results=[Scored("scan", "", "", {})],
        load=lambda _: Prediction(frame.camera, frame.rgb, sparse, None, frame.depth),
    )
    tab = visit(tmp_path / "a.html")
    assert not tab.is_visible("#gallery")
    canvas = tab.locator("#maps canvas").last
    lit = """(canvas) => canvas.getContext("2d").getImageData(0, 0, 256, 128).data
        .filter((blue, i) => i % 4 === 2 && blue !== 10).length"""
    assert canvas.evaluate(lit) == 4 * 512
    canvas.click()
    assert canvas.evaluate(lit) == 512
