"""One sample of a cache."""

from dataclasses import dataclass, field

import numpy as np

from .cameras import Camera


@dataclass(frozen=True, eq=False)
class Sample:
    id: str
    scene: str
    split: str
    camera: Camera
    rgb: np.ndarray = field(repr=False)
    """H×W×3 uint8."""
    depth: np.ndarray | None = field(repr=False)
    """H×W float32 metres, 0 where missing; None for a capture without ground truth."""
    sparse: np.ndarray = field(repr=False)
    """H×W float32 metres, 0 where missing."""

    def _repr_png_(self) -> bytes:
        """How notebooks show a sample."""
        from .images import png
        from .report.sheets import sheet

        panels = {"colour": self.rgb, "dense depth": self.depth, "sparse depth": self.sparse}
        present = {label: panel for label, panel in panels.items() if panel is not None}
        return png.encode(sheet(present, f"{self.id} ({self.split})"))
