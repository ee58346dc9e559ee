"""Full-size runs take days, so these tests write the records that such runs leave."""

import json

import pytest

from panotrain.experiments.published import paper
from panotrain.experiments.sweep_file import expand_sweep
from panotrain.metrics import METRICS
from panotrain.training.recipe import load_recipe
from tests.commands import panotrain

COUNTS = {"matterport3d": (5636, 1527), "stanford2d3d": (1040, 373), "3d60": (6669, 1831)}


def frames(dataset):
    return {"dataset": dataset, "fingerprint": dataset, "size": [512, 256], "max_depth": 10.0}


def compared(folder, recipe, train, extra=(), test=None, cache=(), score=(), init=None):
    patterns = [choice.name for choice in recipe.patterns] or ["scanning"]
    caches = [
        frames(name)
        | {"path": name, "patterns": patterns, "finetune": name == train}
        | {"samples": {"finetune" if name == train else "pretrain": {"train": COUNTS[name][0]}}}
        | dict(cache)
        for name in (train, *extra)
    ]
    record = {"recipe": recipe.model_dump(mode="json"), "caches": caches, "init": init}
    record |= {"format_version": 1, "architecture": "", "result": {}}
    ones = dict.fromkeys(METRICS, 1.0)
    summary = frames(test or train) | ones | {"linear": ones, "samples": COUNTS[test or train][1]}
    summary |= {"split": "test", "pattern": patterns[0], "pixels": "valid", "weighting": "pixel"}
    summary |= {"averaging": "per image", "denoise": False, "warnings": []} | dict(score)
    (folder / "run.json").write_text(json.dumps(record))
    (folder / "scores.json").write_text(json.dumps({"format_version": 1, "scores": [summary]}))
    return panotrain("compare", folder).stdout


def test_the_papers_recipe_gets_its_figures_whatever_the_seed_and_hardware(tmp_path):
    recipe = load_recipe("m3pt", {"seed": 3, "runtime.workers": 2})
    lines = compared(tmp_path, recipe, "stanford2d3d").splitlines()
    assert "Table 2, Table 3, Figure 5, Table 4" in lines[3]
    assert [line.split()[-1] for line in lines[3:5]] == ["167.6", "167.7"]
    text = compared(tmp_path, recipe, "3d60", ["stanford2d3d", "matterport3d"])
    assert text.splitlines()[3].split()[-5:] == ["0.0144", "34.1", "127.2", "0.0165", "0.9944"]


def test_every_figure_is_reached_by_its_sweep(tmp_path):
    for table in paper()["tables"]:
        runs = {run.name: run for run in expand_sweep(table["sweep"])}
        for name, dataset, *values in table["rows"]:
            run = runs[name]
            assert dataset in [test.cache for test in run.tests]
            text = compared(tmp_path, run.recipe, *run.train, run.pretrain_on, dataset)
            rmse = dict(zip(table["metrics"], values, strict=True))["rmse_mm"]
            assert any(table["source"] in line and str(rmse) in line for line in text.split("\n"))


@pytest.mark.parametrize(
    "change",
    [
        {"set": {"width": 0.5}},
        {"set": {"model": "guidenet-small"}},
        {"set": {"finetune.epochs": 99}},
        {"set": {"augment.flip": True}},
        {"set": {"patterns": "grid"}},
        {"cache": {"size": [1024, 512]}},
        {"cache": {"max_depth": 8.0}},
        {"cache": {"dataset": "rooms"}},
        {"cache": {"patterns": ["scanning:footprint=point"]}},
        {"cache": {"samples": {"finetune": {"train": 1000}}}},
        {"score": {"samples": 372}},
        {"score": {"pattern": "grid"}},
        {"score": {"split": "val"}},
        {"extra": ["3d60"]},
        {"init": "0123"},
    ],
    ids=str,
)
def test_any_other_protocol_gets_none(tmp_path, change):
    others = {key: value for key, value in change.items() if key != "set"}
    text = compared(tmp_path, load_recipe("m3pt", change.get("set", {})), "stanford2d3d", **others)
    assert "linear" in text
    assert "M3PT" not in text
