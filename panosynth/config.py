"""Reading users' text and YAML files into validated settings."""

from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from .errors import UserError


class Settings(BaseModel):
    """Immutable, and strict about keys, so that a misspelt one is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True, allow_inf_nan=False)


Model = TypeVar("Model", bound=BaseModel)


def read_text(path: Path) -> str:
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text. Save it again as UTF-8.") from None
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}. Check the path.") from None


class _Loader(getattr(yaml, "CSafeLoader", yaml.SafeLoader)):  # type: ignore[misc]
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict:
        """PyYAML would let a repeated key silently replace the first."""
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    problem = f"the key {key.value!r} appears twice"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


def parse_yaml(text: str, origin: object) -> Any:
    """Plain data only: no tag can run code. `origin` names the text in errors."""
    try:
        return yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = error.problem_mark.line + 1 if error.problem_mark else 1
        raise UserError(
            f"{origin}, line {line}: {error.problem}. Correct the YAML, and indent with spaces."
        ) from None
    except yaml.YAMLError as error:
        raise UserError(f"{origin} is not YAML ({error}). Save it as plain UTF-8 text.") from None


def read_yaml(path: Path) -> Any:
    return parse_yaml(read_text(path), path)


def validate(model: type[Model], values: Any, origin: object) -> Model:
    """Build `model`, or raise one error that names `origin` and each wrong key."""
    try:
        return model.model_validate(values)
    except ValidationError as error:
        lines = []
        for problem in error.errors():
            key = ".".join(map(str, problem["loc"])) or "settings"
            cause = problem["msg"].removeprefix("Value error, ")
            if problem["type"] == "extra_forbidden":
                cause = "unknown key; check its spelling and indentation"
            elif not isinstance(problem["input"], dict):
                cause += f" (got {problem['input']!r})"
            lines.append(f"  {key}: {cause}")
        raise UserError("\n".join([f"Correct these in {origin}:", *lines])) from None
