"""The manual's examples run: `sh` and `python` blocks as written, `console` blocks at toy size."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from importlib import import_module
from pathlib import Path

import pytest

from panosynth import open_cache
from panosynth.cache.formats import FORMATS
from panosynth.datasets.catalogue import dataset_names
from panosynth.images import write_colour, write_depth
from panosynth.patterns.pattern import STEPS
from panosynth_cli import synth, train
from panotrain.baselines import BASELINES
from panotrain.networks import NETWORKS
from tests.commands import panosynth, panotrain

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
TOY_RECIPE = "--set width=0.125 --set pretrain.epochs=1 --set finetune.epochs=1"
TOY_SIZES = {
    r"--count \d+": "--count 10",
    r"--nproc-per-node \d+": "--standalone --nproc-per-node 2",
    r"(export .*--size) \S+": r"\1 64x32",
    r"panotrain (fit|sweep) .*": rf"\g<0> {TOY_RECIPE}",
}


def blocks(page, languages="sh|python"):
    fence = rf"^```({languages})\n(.*?)^```"
    return re.findall(fence, page.read_text(), re.DOTALL | re.MULTILINE)


def long_examples():
    """Each `console` block's page and commands. Other tests run the Makefile and job scripts."""
    for page in PAGES:
        for _, code in blocks(page, "console"):
            lines = (line.removeprefix("$ ") for line in code.replace("\\\n", "").splitlines())
            if commands := [line for line in lines if not re.search(r"^make |sbatch ", line)]:
                yield pytest.param(commands, id=page.name)


def needs_a_dataset(example):
    return any("/data/" in command for command in example.values[0])


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("docs") / "cache"
    panosynth("generate", "rooms", "-o", folder, "--count", 10, "--size", "128x64")
    return folder


def execute(language, code, folder):
    program = ["bash", "-euo", "pipefail"] if language == "sh" else [sys.executable]
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    result = subprocess.run(
        [*program, "-c", code],
        cwd=folder,
        env=os.environ | {"PATH": path},
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, f"{code}\n{result.stderr}"


@pytest.mark.slow
@pytest.mark.parametrize("page", list(filter(blocks, PAGES)), ids=lambda page: page.name)
def test_examples_run(page, cache, tmp_path):
    shutil.copytree(cache, tmp_path / "cache")
    sample = open_cache(cache)[0]
    write_colour(tmp_path / "colour.jpg", sample.rgb)
    write_depth(tmp_path / "depth.png", sample.sparse, scale=1000)
    for language, code in blocks(page):
        execute(language, code, tmp_path)


@pytest.mark.slow
@pytest.mark.parametrize("commands", [e for e in long_examples() if not needs_a_dataset(e)])
def test_long_examples_run_at_toy_size(commands, cache, tmp_path):
    code = "\n".join(commands)
    for name in ("cache", "stanford", "matterport", "3d60"):
        (tmp_path / name).symlink_to(cache)
    if re.search(r"(evaluate|export) run ", code):
        panotrain("fit", cache, "-o", tmp_path / "run", *TOY_RECIPE.split())
    for pattern, toy in TOY_SIZES.items():
        code = re.sub(pattern, toy, code)
    execute("sh", code, tmp_path)


@pytest.mark.parametrize("commands", list(filter(needs_a_dataset, long_examples())))
def test_examples_that_need_a_dataset_parse(commands):
    for program, name, *arguments in (shlex.split(line, comments=True) for line in commands):
        command = {"panosynth": synth, "panotrain": train}[program].main.get_command(None, name)
        assert any(command.make_context(name, arguments).params.values())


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


def test_the_benchmark_page_has_a_row_for_everything_that_users_call():
    page = (ROOT / "docs/benchmarks.md").read_text()
    subjects = re.findall(r"^\| (.*?) \|.*× as ", page, re.MULTILINE)
    timed = set(re.findall(r"[\w-]+", " ".join(subjects)))
    commands = [*synth.main.list_commands(None), *train.main.list_commands(None)]
    public = [*import_module("panosynth").__all__, *import_module("panotrain").__all__]
    registered = [*dataset_names(), *STEPS, *FORMATS, *NETWORKS, *BASELINES]
    assert {*commands, *public, *registered} - timed == {"UserError"}
