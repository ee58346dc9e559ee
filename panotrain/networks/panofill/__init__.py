"""PanoFill: interpolate first, then let a small U-Net choose among the nearby surfaces."""

from .network import PanoFill

__all__ = ["PanoFill"]
