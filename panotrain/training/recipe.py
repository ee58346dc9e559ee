"""Recipes: every setting of a run, as validated YAML. `recipes/m3pt.yaml` holds the defaults."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import Field, PositiveFloat, PositiveInt, field_validator, model_validator

from panosynth.config import Settings, parse_yaml, read_yaml, validate
from panosynth.errors import UserError, unknown_name

from ..precisions import Precision
from ..presets import Presets

RECIPES = Presets("recipe", Path(__file__).parents[1] / "recipes")
BASE = "m3pt"
FOR_TRAINED_WEIGHTS = "adapt"
Fraction = Annotated[float, Field(ge=0, lt=1)]
Chance = Annotated[float, Field(ge=0, le=1)]


class Stage(Settings):
    epochs: int = Field(ge=0, le=1_000_000)
    learning_rate: float = Field(gt=0)
    schedule: Literal["cyclic", "steps", "cosine", "linear"]
    """`cyclic` and `steps` change with each epoch; `cosine` and `linear` fall once, by batch."""
    final_rate: float = Field(0, ge=0)
    """The lowest rate of every schedule but `steps`."""
    half_cycle: PositiveInt | None = None
    """The epochs in which `cyclic` falls to its lowest rate; by default, the whole stage."""
    milestones: tuple[PositiveInt, ...] = ()
    """The epochs after which `steps` multiplies the rate by `gamma`."""
    gamma: float = Field(0.5, gt=0, le=1)
    warmup: Fraction = 0
    """The share of the stage over which the rate rises from zero."""
    average: Fraction = 0
    """The decay of a moving average of the weights, which is then validated and kept."""

    @model_validator(mode="after")
    def _falls(self) -> Self:
        if self.schedule != "steps" and self.final_rate > self.learning_rate:
            raise ValueError(f"final_rate ({self.final_rate:g}) is above learning_rate; lower it")
        return self


class Optimiser(Settings):
    name: Literal["adamw", "adam", "muon"]
    betas: tuple[Fraction, Fraction]
    weight_decay: float = Field(ge=0)
    clip: float | None = Field(gt=0)
    """The largest norm of the gradient."""


class Mask(Settings):
    mode: Literal["shared", "independent", "colour", "depth"]
    patch: PositiveInt
    ratio: float = Field(gt=0, lt=1)


class PatternChoice(Settings):
    """One of the patterns that a sample's input is drawn from. Plain text stands for its name."""

    name: str
    weight: float = Field(default=1, gt=0)

    @model_validator(mode="before")
    @classmethod
    def _from_name(cls, value: Any) -> Any:
        return {"name": value} if isinstance(value, str) else value


class Augment(Settings):
    flip: bool = False
    yaw: bool = False
    jitter: Fraction = 0
    """Brightness, contrast and saturation each change by up to this share."""
    crop: tuple[PositiveInt, PositiveInt] | None = None
    """Width and height."""
    fresh_patterns: bool = False
    """Sample the patterns anew from dense depth in each epoch, instead of reading them."""


class ScanFaults(Settings):
    """Fine-tune on crops that have the faults of real scans, in place of `Augment`."""

    crop: PositiveInt
    """Each crop's side, in pixels."""
    crops: PositiveInt
    """From each sample."""
    at_edges: Chance
    """The share of crops that are centred on depth edges."""
    patterns: dict[str, PositiveFloat] = Field(min_length=1)
    """Each pattern's text, and its weight."""


class Validation(Settings):
    every: PositiveInt
    limit: PositiveInt | None
    metric: str
    shares_scenes: bool = False
    """Keep training on a scene that the same cache validates on, as some published lists do."""

    @field_validator("metric")
    @classmethod
    def _known(cls, name: str) -> str:
        from ..metrics import METRICS

        if name not in METRICS:
            raise unknown_name("metric", name, METRICS)
        return name


class Runtime(Settings):
    """How the work is done. These may change when a run resumes."""

    device: str
    precision: Precision
    compile: bool | Literal["auto"]
    workers: Annotated[int, Field(ge=0, le=256)] | Literal["auto"]
    micro_batch: PositiveInt | Literal["auto"]
    checkpoint_minutes: float = Field(ge=0)
    tensorboard: bool


class Recipe(Settings):
    model: str
    width: float
    colour_only: bool
    seed: int = Field(ge=0)
    batch_size: PositiveInt
    patterns: tuple[PatternChoice, ...]
    optimiser: Optimiser
    mask: Mask
    pretrain: Stage
    finetune: Stage
    augment: Augment = Field(default_factory=Augment)
    scan_faults: ScanFaults | None = None
    validation: Validation
    runtime: Runtime

    @field_validator("patterns", mode="before")
    @classmethod
    def _one_pattern(cls, value: Any) -> Any:
        return [value] if isinstance(value, str | dict) else value

    @model_validator(mode="after")
    def _trains(self) -> Self:
        if not (self.pretrain.epochs or self.finetune.epochs):
            raise ValueError("both stages have 0 epochs; give at least one of them some")
        return self

    def to_yaml(self) -> str:
        return yaml.safe_dump(self.model_dump(mode="json"), sort_keys=False, allow_unicode=True)


def load_recipe(
    recipe: str | Path | Recipe = BASE, overrides: Mapping[str, Any] | Iterable[str] = ()
) -> Recipe:
    """A built-in recipe or a file, changed by `{"mask.ratio": 0.5}` or `["mask.ratio=0.5"]`."""
    if isinstance(recipe, Recipe):
        values, origin = recipe.model_dump(), "the recipe"
    else:
        values, origin = _read(RECIPES.locate(recipe), ()), f"the recipe {recipe}"
    changes = overrides if isinstance(overrides, Mapping) else parse_overrides(overrides)
    for key, value in changes.items():
        for part in reversed(key.split(".")):
            value = {part: value}
        values = _merge(values, value)
    return validate(Recipe, values, f"{origin} or its overrides" if changes else origin)


def parse_overrides(assignments: Iterable[str]) -> dict[str, Any]:
    """`KEY=VALUE` texts, in which the value is YAML."""
    changes = {}
    for assignment in assignments:
        key, equals, text = (part.strip() for part in assignment.partition("="))
        if not (key and equals and text):
            raise UserError(f"Write the setting {assignment!r} as KEY=VALUE, like mask.ratio=0.5.")
        changes[key] = parse_yaml(text, f"The value of {key}")
    return changes


def _read(path: Path, heirs: tuple[Path, ...]) -> dict[str, Any]:
    """A file's values, laid over those of the recipe that it extends."""
    path = path.resolve()
    if path in heirs:
        raise UserError(f"The recipe {path} extends itself. Correct `extends` in {heirs[-1]}.")
    values = read_yaml(path)
    if not isinstance(values, dict):
        raise UserError(f"{path} is not a recipe. It should hold lines such as `batch_size: 16`.")
    if path.samefile(RECIPES.locate(BASE)):
        return values
    try:
        parent = RECIPES.locate(str(values.pop("extends", BASE) or ""), path.parent)
    except UserError as error:
        raise UserError(f"Correct `extends` in {path}. {error}") from None
    return _merge(_read(parent, (*heirs, path)), values)


def _merge(base: Any, changes: Any) -> Any:
    """Sections merge key by key. Lists and choices of patterns are replaced whole."""
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return base | {
        key: value if key == "patterns" else _merge(base.get(key), value)
        for key, value in changes.items()
    }
