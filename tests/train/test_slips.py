"""The usual slips at the command line get the next step."""

import pytest

from panosynth import UserError
from panotrain import evaluate
from panotrain.training.recipe import RECIPES
from tests.caches import cache_of, random_frames
from tests.commands import panosynth, panotrain


@pytest.fixture(scope="module")
def cache(tmp_path_factory):
    return cache_of(tmp_path_factory.mktemp("slips") / "stanford2d3d", random_frames(2)).path


@pytest.mark.parametrize(
    ("program", "command", "advice"),
    [
        (panosynth, "fit CACHE", "`panotrain fit`"),
        (panotrain, "inspect CACHE", "`panosynth inspect`"),
        (panosynth, "generat", "Did you mean 'generate'?"),
        (panosynth, "generate folder CACHE -o OUT --depth-scale 1,000", "such as 1000"),
        (panosynth, "generate folder CACHE -o OUT --split 0.8", "val=10%"),
        (panosynth, "generate folder CACHE -o OUT --pattern gausian", "Did you mean 'gaussian'?"),
        (panotrain, "evaluate CACHE panofill", "Give the model first"),
        (panotrain, "evaluate linear CACHE", "only train. Give --split"),
        (panotrain, "predict CACHE -o OUT", "is a cache"),
        (panotrain, "sweep mask-mode --caches CACHE -o OUT", "has no split 'test'"),
    ],
)
def test_a_slip_gets_advice(cache, tmp_path, program, command, advice):
    words = [{"CACHE": cache, "OUT": tmp_path / "out"}.get(word, word) for word in command.split()]
    assert advice in program(*words, fails=True).stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("keyword", [{"pixels": "unsen"}, {"weighting": "solid_angle"}])
def test_a_misspelt_protocol_is_refused(cache, keyword):
    with pytest.raises(UserError, match="Did you mean"):
        evaluate("linear", cache, split="train", **keyword)


@pytest.mark.parametrize("program", [panosynth, panotrain])
def test_no_summary_is_cut_short(program):
    assert "..." not in program("--help").stdout.partition("Commands:")[2]


def test_the_help_names_every_recipe():
    described = panotrain("fit", "--help").stdout.partition("--recipe NAME|FILE")[2]
    assert all(name in described.partition("--model")[0] for name in RECIPES.names())
