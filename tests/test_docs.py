"""Every `sh` and `python` block of the manual runs, in order, beside a small cache and a scan."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from panosynth import open_cache
from panosynth.images import write_colour, write_depth
from tests.commands import panosynth

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page):
    return re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE)


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "cache"
    panosynth("generate", "rooms", "-o", folder, "--count", 10, "--size", "128x64")
    return folder


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, cache, tmp_path):
    shutil.copytree(cache, tmp_path / "cache")
    sample = open_cache(cache)[0]
    write_colour(tmp_path / "colour.jpg", sample.rgb)
    write_depth(tmp_path / "depth.png", sample.sparse, scale=1000)
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for language, code in blocks(page):
        program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
        result = subprocess.run(
            [*program, "-c", code],
            cwd=tmp_path,
            env=os.environ | {"PATH": path},
            capture_output=True,
            text=True,
        )
        assert result.returncode == 0, f"{code}\n{result.stderr}"


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#\s]*)#?([^)\s]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []
