"""Labelled pictures of colour and depth side by side."""

from collections.abc import Mapping
from math import ceil, floor, log10
from pathlib import Path

import cv2
import numpy as np

from ..files import write_whole
from ..images import png
from .painting import DEPTH_COLOURS, MISSING, Scale, depth_scale, paint_depth, shrunk

BACKGROUND = (22, 24, 29)
INK = (232, 234, 238)
FAINT_INK = (150, 157, 170)
FONT = cv2.FONT_HERSHEY_SIMPLEX
MOST_TICKS = 10
WIDTH = 1800
"""Small panels are enlarged by a whole factor until a sheet is about this wide."""


def sheet(panels: Mapping[str, np.ndarray], title: str = "", unit: str = "m") -> np.ndarray:
    """An H×W×3 uint8 picture of `panels` under their labels.

    A panel is H×W×3 colour, an H×W boolean mask, or H×W depth. All depth shares one colour bar.
    """
    panels = {label: shrunk(panel) for label, panel in panels.items()}
    scale = depth_scale(panel for panel in panels.values() if _is_depth(panel))
    height, width = np.max([panel.shape[:2] for panel in panels.values()], axis=0).tolist()
    columns = _columns(len(panels), width / height)
    zoom = max(1, round(WIDTH / columns / width))
    height, width = height * zoom, width * zoom
    line = max(16, round(columns * width / 56))  # the height of a line of text
    gap = line // 2
    top = gap + (2 * line if title else 0)
    across, down = width + gap, height + line + gap
    bottom = top + ceil(len(panels) / columns) * down
    canvas = np.empty((bottom + 2 * line, gap + columns * across, 3), np.uint8)
    canvas[:] = np.full(canvas.shape[1:], BACKGROUND, np.uint8)
    _write(canvas, title, gap, gap + line, 1.25 * line, INK, columns * across - gap)
    for index, (label, panel) in enumerate(panels.items()):
        x, y = gap + index % columns * across, top + index // columns * down + line
        _write(canvas, label, x, y - line // 3, line, INK, width)
        picture = cv2.resize(
            _painted(panel, scale), None, fx=zoom, fy=zoom, interpolation=cv2.INTER_NEAREST
        )
        canvas[y : y + picture.shape[0], x : x + picture.shape[1]] = picture
    _colour_bar(canvas[bottom:, gap:-gap], scale, unit, line)
    return canvas


def write_png(path: Path, picture: np.ndarray) -> None:
    write_whole(path, png.encode(picture))


def _is_depth(panel: np.ndarray) -> bool:
    return panel.ndim == 2 and panel.dtype != bool


def _columns(count: int, aspect: float) -> int:
    if aspect > 3 or count == 1:
        return 1
    return 3 if count % 3 == 0 or count > 6 else 2


def _painted(panel: np.ndarray, scale: Scale) -> np.ndarray:
    if _is_depth(panel):
        return paint_depth(panel, scale)
    if panel.ndim == 2:
        return np.array([MISSING, INK], np.uint8).take(panel.view(np.uint8), axis=0)
    return panel


def _write(
    canvas: np.ndarray, text: str, x: int, y: int, line: float, ink: tuple, room: int
) -> None:
    """Text with its baseline starting at (x, y), made smaller if it is wider than `room`."""
    text = "".join(letter if letter.isprintable() else "?" for letter in text)
    size = line / 44
    size *= min(1, room / max(cv2.getTextSize(text, FONT, size, 1)[0][0], 1))
    cv2.putText(canvas, text, (x, y), FONT, size, ink, 1, cv2.LINE_AA)


def _colour_bar(canvas: np.ndarray, scale: Scale, unit: str, line: int) -> None:
    width, thickness = canvas.shape[1], line // 2
    canvas[:thickness] = DEPTH_COLOURS[np.linspace(0, 255, width).round().astype(int)]
    for value in _ticks(scale):
        x = round((value - scale.low) / (scale.high - scale.low) * (width - 1))
        canvas[thickness : thickness + line // 4, x] = FAINT_INK
        room = width // (MOST_TICKS + 1)
        label = f"{value:g} {unit}"
        left = min(max(x - line // 2, 0), width - len(label) * line * 2 // 5)
        _write(canvas, label, left, thickness + line, line, FAINT_INK, room)


def _ticks(scale: Scale) -> np.ndarray:
    """Round values on the scale."""
    least = (scale.high - scale.low) / MOST_TICKS
    unit = 10.0 ** floor(log10(least))
    step = next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= least)
    return np.arange(ceil(scale.low / step), floor(scale.high / step) + 1) * step
