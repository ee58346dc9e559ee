import subprocess
import sys
from math import log, log10, sqrt

import numpy as np
import pytest
import torch

from panotrain.metrics import METRICS, maximised, per_image


def scores(prediction, target, weight=None):
    weight = None if weight is None else torch.tensor(weight)
    row = per_image(torch.tensor([[prediction]]), torch.tensor([[target]]), weight)[0]
    return dict(zip(METRICS, row.tolist(), strict=True))


def test_values_worked_out_on_paper():
    assert scores([2.0, 3.0, 2.5, float("nan")], [2.0, 2.0, 5.0, 0.0]) == pytest.approx(
        {
            "mre": 1 / 3,
            "mae_mm": 3500 / 3,
            "rmse_mm": 1000 * sqrt(7.25 / 3),
            "rmse_log10": sqrt((log10(1.5) ** 2 + log10(2) ** 2) / 3),
            "rmse_log": sqrt((log(1.5) ** 2 + log(2) ** 2) / 3),
            "delta1": 1 / 3,
            "delta2": 2 / 3,
            "delta3": 2 / 3,
            "imae": 1000 * (1 / 6 + 1 / 5) / 3,
            "irmse": 1000 * sqrt((1 / 36 + 1 / 25) / 3),
        },
        rel=1e-6,
    )


def test_a_weight_counts_like_repeating_the_pixel():
    weighted = scores([1.0, 5.0], [2.0, 4.5], [2.0, 1.0])
    assert weighted == pytest.approx(scores([1.0, 1.0, 5.0], [2.0, 2.0, 4.5]), rel=1e-6)


def test_delta_threshold_is_strict():
    assert scores([5.0], [4.0])["delta1"] == 0


def test_images_are_scored_apart_and_an_empty_one_is_nan():
    target = torch.tensor([2.0, 0.0, 4.0]).view(3, 1, 1, 1).expand(3, 1, 2, 2)
    rows = per_image(torch.full_like(target, -1.0), target)
    assert rows[1].isnan().all()
    assert rows[[0, 2]].isfinite().all()
    assert rows[[0, 2], METRICS.index("mae_mm")].tolist() == pytest.approx([1999, 3999])


def test_a_large_frame_under_row_weights_matches_numpy():
    random = np.random.default_rng(0)
    truth, guess = random.uniform(1, 3, (2, 700, 1400)).astype(np.float32)
    truth[:300, ::2] = 0
    weight = np.linspace(1, 5, 700, dtype=np.float32)[:, None]
    row = per_image(*map(torch.from_numpy, (guess[None], truth[None], weight)))[0]
    found = dict(zip(METRICS, row.tolist(), strict=True))
    guess, truth, weight = (part[truth > 0] for part in np.broadcast_arrays(guess, truth, weight))
    ratio = np.maximum(guess / truth, truth / guess)
    squared, within = (
        np.average(part.astype(float), weights=weight)
        for part in ((guess - truth) ** 2, ratio < 1.25)
    )
    assert found["rmse_mm"] == pytest.approx(1000 * sqrt(squared), rel=1e-5)
    assert found["delta1"] == pytest.approx(within, rel=1e-5)


def test_maximised_metrics_are_those_that_a_worse_guess_lowers():
    good, bad = scores([2.0], [2.0]), scores([9.0], [2.0])
    assert all(maximised(name) == (good[name] > bad[name]) for name in METRICS)


def test_a_recipe_names_its_metric_without_importing_torch():
    code = "import sys, panotrain.training.recipe as r; r.load_recipe(); print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "pydantic" in modules and "torch" not in modules
