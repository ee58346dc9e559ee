"""Safetensors files with one JSON document in their header. Nothing in them can name code."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from panosynth.errors import UserError, refuse_newer
from panosynth.files import replacing


def snapshot(tensors: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Copies as safetensors takes them: contiguous, on the CPU, and sharing no memory."""
    return {
        name: tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in tensors.items()
    }


@dataclass(frozen=True)
class TensorFormat:
    key: str
    """The metadata entry that holds the document, and so tells the formats apart."""
    version: int
    if_unreadable: str
    """The rest of a sentence that starts with the file's name."""

    def write(self, path: Path, document: Mapping[str, Any], tensors: dict[str, Tensor]) -> None:
        """Write a `snapshot`, whole or not at all."""
        header = json.dumps({"format_version": self.version, **document})
        try:
            with replacing(path) as temporary:
                temporary.touch()
                usual = temporary.stat().st_mode
                save_file(tensors, temporary, {self.key: header})
                temporary.chmod(usual)  # safetensors makes files that only their owner can read.
        except SafetensorError as error:
            raise UserError(
                f"Cannot write {path}: {error}. Free some space, then repeat the command: "
                "a run resumes from its last checkpoint."
            ) from None

    @contextmanager
    def reading(self, path: Path) -> Iterator[tuple[dict[str, Any], dict[str, Tensor]]]:
        """The document and the tensors. A field that the block finds missing is damage too."""
        try:
            with safe_open(path, framework="pt") as file:
                document = json.loads((file.metadata() or {})[self.key])
                refuse_newer(path, document["format_version"], self.version)
                yield document, {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
        except UserError:
            raise
        except (SafetensorError, KeyError, TypeError, ValueError):
            raise UserError(f"{path} {self.if_unreadable}") from None
