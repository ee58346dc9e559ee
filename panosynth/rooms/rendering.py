"""The steps from a seed to a frame."""

import numpy as np

from ..cameras import Camera
from ..seeding import derive_seed
from ..source import Frame
from .building import build_view
from .dice import Dice
from .lighting import choose_lights, occlusion, shadow_map
from .shading import develop, shade, smooth_edges, surfaces
from .textures import texture_bank
from .tracing import trace

_WHITE = 3.0
"""The exposed radiance at the end of the tone curve."""
_LEVELS = np.linspace(0, _WHITE, 8192)
_TONE_CURVE = np.rint(255 * np.sqrt(np.tanh(_LEVELS))).astype(np.uint8)


def render_room(seed: int, camera: Camera) -> Frame:
    view, rays = build_view(seed, camera.panoramic), camera.rays()
    depth, owner = trace(view.solids, rays)

    dice = Dice(derive_seed("light", seed))
    lights = choose_lights(dice, view)
    pixel_angle = _pixel_angle(camera)
    shadows = shadow_map(view, side=min(max(camera.height // 2, 16), 256))
    surface = surfaces(view.solids, rays, depth, owner)
    occluded = occlusion(surface, _spiral(pixel_angle), camera.panoramic)
    radiance = shade(
        view.solids,
        view.materials,
        texture_bank(),
        lights,
        shadows,
        owner,
        surface,
        occluded,
        pixel_angle,
    )
    rgb = smooth_edges(view.solids, rays, owner, _expose(dice, radiance), camera.panoramic)
    return Frame(camera, rgb, depth)


def _pixel_angle(camera: Camera) -> float:
    """About how many radians one pixel spans."""
    if camera.intrinsics is None:
        return np.pi / camera.height
    return max(1 / camera.intrinsics.fy, 1e-6)


def _spiral(pixel_angle: float) -> np.ndarray:
    """Row and column offsets of the neighbours that ambient occlusion looks at."""
    radius = np.geomspace(0.02, 0.2, 14) / pixel_angle
    angle = np.arange(len(radius)) * np.pi * (3 - np.sqrt(5))
    return np.rint(np.stack([radius * np.sin(angle), radius * np.cos(angle)], 1)).astype(np.int64)


def _expose(dice: Dice, radiance: np.ndarray) -> np.ndarray:
    """Automatic exposure and white balance, both a little off."""
    metered = float(np.sqrt(radiance[::4, ::4]).mean())
    gain = (dice.between(0.36, 0.68) / metered) ** 2 * len(_TONE_CURVE) / _WHITE
    warmth, green = dice.between(-0.12, 0.18), dice.within(0.04)
    gains = gain * (1 + warmth), gain * (1 + green), gain * (1 - warmth)
    return develop(radiance, gains, _TONE_CURVE)
