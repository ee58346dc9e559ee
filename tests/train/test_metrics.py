from math import log, log10, sqrt

import pytest
import torch

from panotrain.metrics import METRICS, per_image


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
