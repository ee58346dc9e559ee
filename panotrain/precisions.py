"""The precisions that a network can run in. Recipes name them without importing torch."""

from typing import Literal

Precision = Literal["auto", "bf16", "float32"]
"""`auto` is bf16 where the hardware has it."""
