import pytest

from panosynth.errors import UserError
from panotrain.networks import NETWORKS
from panotrain.training.recipe import RECIPES, load_recipe


@pytest.mark.parametrize("name", RECIPES.names())
def test_each_built_in_recipe_names_a_network_and_reads_back_as_saved(name, tmp_path):
    recipe = load_recipe(name)
    assert recipe.model in NETWORKS
    (tmp_path / "saved.yaml").write_text(recipe.to_yaml())
    assert load_recipe(tmp_path / "saved.yaml") == recipe


def test_the_default_is_the_papers():
    recipe = load_recipe()
    assert (recipe.batch_size, recipe.pretrain.epochs, recipe.finetune.epochs) == (92, 300, 100)
    assert (recipe.mask.mode, recipe.mask.patch, recipe.mask.ratio) == ("shared", 16, 0.75)
    assert tuple(recipe.optimiser.model_dump().values()) == ("adamw", (0.9, 0.999), 0.01, None)
    assert not any(recipe.augment.model_dump().values())
    assert recipe.pretrain.average == recipe.finetune.average == 0


def test_a_recipe_extends_a_name_or_a_file_beside_it(tmp_path):
    (tmp_path / "base.yaml").write_text("extends: tpvd\nseed: 3\nfinetune: {milestones: [5]}")
    (tmp_path / "mine.yaml").write_text("extends: base.yaml\nfinetune:\n  epochs: 9")
    recipe = load_recipe(tmp_path / "mine.yaml")
    assert (recipe.model, recipe.seed, recipe.mask.patch) == ("tpvd", 3, 16)
    assert (recipe.finetune.epochs, recipe.finetune.milestones) == (9, (5,))


def test_overrides_work_as_typed():
    typed = ["pretrain.learning_rate=3e-4", " augment.crop = [64, 32]", "colour_only=True"]
    recipe = load_recipe("Demo", [*typed, "patterns=lidar:beams=16,fov=30", "optimiser.clip=null"])
    assert recipe.pretrain.learning_rate == 3e-4
    assert (recipe.augment.crop, recipe.colour_only) == ((64, 32), True)
    assert [choice.name for choice in recipe.patterns] == ["lidar:beams=16,fov=30"]
    assert recipe.optimiser.clip is None
    assert recipe.pretrain.epochs == load_recipe("demo").pretrain.epochs


def test_a_file_saved_on_windows_is_the_same_recipe(tmp_path):
    text = "\n# mine\n\nextends: demo\nmask:\n  ratio: 5e-1  \n".replace("\n", "\r\n")
    (tmp_path / "mine.YAML").write_bytes(text.encode("utf-8-sig"))
    assert load_recipe(tmp_path / "mine.YAML") == load_recipe("demo", {"mask.ratio": 0.5})


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("mask:\n  ration: 0.5", "mask.ration: unknown key"),
        ("mask:\n  ratio: 75", "mask.ratio: .* less than 1"),
        ("mask:\n  ratio: 0,5", "mask.ratio: .*'0,5'"),
        ("validation: {metric: rmse}", "Choose from: .*rmse_mm"),
        ("pretrain: {epochs: 0}\nfinetune: {epochs: 0}", "both stages have 0 epochs"),
        ("pretrain: {learning_rate: 1e-6}", "final_rate .* above learning_rate"),
        ("extends: mine.yaml", "extends itself"),
        ("extends: m3tp", "Did you mean 'm3pt'"),
        ("seed: !!python/object/apply:os.getpid []", "line 1"),
        ("extends:", "Correct `extends` in"),
        ("just words", "is not a recipe"),
    ],
)
def test_a_mistake_is_named(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(UserError, match=message):
        load_recipe(tmp_path / "mine.yaml")
