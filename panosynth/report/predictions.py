"""The page of a model's predictions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ..cameras import Camera
from .entries import Comparison, Entry
from .page import Chart, Overview, counted, histogram_line, in_turns, spread, write_page
from .painting import Scale
from .tables import Table, facts_table

RANKED_BY = "rmse_mm"
HEADLINES = {RANKED_BY: "RMSE (mm)", "mae_mm": "MAE (mm)", "mre": "MRE", "delta1": "δ1"}
MOST_SHOWN = 48


@dataclass(frozen=True)
class Scored:
    id: str
    scene: str
    split: str
    metrics: Mapping[str, float]


@dataclass(frozen=True)
class Prediction:
    """H×W×3 colour and H×W metres, as they were scored."""

    camera: Camera
    rgb: np.ndarray
    sparse: np.ndarray
    truth: np.ndarray | None
    predicted: np.ndarray


def write_predictions_page(
    path: Path,
    *,
    title: str,
    facts: Mapping[str, object],
    scores: Mapping[str, Mapping[str, float]],
    results: Sequence[Scored],
    load: Callable[[int], Prediction],
) -> None:
    """Show `scores` (the model's, then any baseline's) and the worst of `results` first.

    `load` takes a position in `results`, and is called only for the samples that are shown.
    Without ground truth, `scores` and the results' metrics are empty, and the order is kept.
    """
    ranks = range(len(results))
    overview = Overview(
        title,
        counted(len(results), "sample"),
        charts=[],
        tables=[facts_table("Settings", facts)],
        total=len(results),
        order="in the order given",
        selection="spread evenly over them",
    )
    positions, chosen, error_scale = list(ranks), spread(ranks), Scale(-1, 1)
    if scores:
        errors = np.array([result.metrics[RANKED_BY] for result in results], float)
        overview = _with_scores(overview, scores, errors)
        positions = np.argsort(-errors, kind="stable").tolist()
        chosen = in_turns(ranks, chosen)
        # One scale for every error map, so that samples can be compared.
        limit = float(f"{max(2 * np.nanmedian(errors), 1) / 1000:.1g}")
        error_scale = Scale(-limit, limit)
    entries = (
        (rank, _entry(results[positions[rank]], load(positions[rank]), error_scale))
        for rank in chosen[:MOST_SHOWN]
    )
    write_page(path, overview, entries)


def _with_scores(
    overview: Overview, scores: Mapping[str, Mapping[str, float]], errors: np.ndarray
) -> Overview:
    (model, own), label = next(iter(scores.items())), HEADLINES[RANKED_BY]
    columns = [_numbers([each[metric] for each in scores.values()]) for metric in own]
    rows = list(zip(scores, *columns, strict=True))
    table = Table("Scores", ["model", *own], rows, numeric=True, wide=True)
    shares = np.linspace(0, 100, 501)
    within = np.nanpercentile(errors, shares, method="inverted_cdf"), shares
    return replace(
        overview,
        figures={**overview.figures, **_headlines(own)},
        charts=[
            Chart("Error by sample", label, "samples", {model: histogram_line(errors)}),
            Chart("Samples within an error", label, "% of samples", {model: within}),
        ],
        # Scores mean little without the cap and the warnings that the settings state.
        leading=[*overview.tables, table],
        tables=[],
        order="the worst first",
        selection="the worst by RMSE, and as many spread evenly from worst to best",
    )


def _entry(result: Scored, shown: Prediction, error_scale: Scale) -> Entry:
    maps, comparison = {"prediction": shown.predicted, "sparse input": shown.sparse}, None
    if shown.truth is not None:
        maps = {"truth": shown.truth} | dict(reversed(maps.items()))
        comparison = Comparison("prediction", "truth", error_scale)
    return Entry(
        result.id,
        result.scene,
        result.split,
        shown.camera,
        shown.rgb,
        maps,
        facts=_headlines(result.metrics),
        comparison=comparison,
    )


def _headlines(metrics: Mapping[str, float]) -> dict[str, str]:
    present = {label: metrics[name] for name, label in HEADLINES.items() if name in metrics}
    return {label: _numbers([value])[0] for label, value in present.items()}


def _numbers(values: Sequence[float]) -> list[str]:
    """With the same number of decimals, so that they can be compared."""
    decimals = 1 if max(values) >= 20 else 2 if max(values) > 1 else 4
    return [f"{value:,.{decimals}f}" for value in values]
