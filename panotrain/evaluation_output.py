"""An evaluation as a table, as per-sample CSV and as a page."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from panosynth.files import write_whole

from .evaluation import REFERENCE, Evaluation, named
from .metrics import METRICS
from .tables import as_csv, as_text, describe_protocol, figure


def score_table(summary: Mapping[str, Any]) -> str:
    rows = [
        [name, *(figure(metric, scores[metric]) for metric in METRICS)]
        for name, scores in _by_model(summary).items()
    ]
    caption = (
        f"{summary['cache']}: {summary['samples']} samples, split {summary['split']}, "
        f"pattern {summary['pattern']}, {describe_protocol(summary)}"
    )
    return as_text(["model", *METRICS], rows, caption)


def write_csv(path: Path, evaluations: Sequence[Evaluation]) -> None:
    header = ["cache", "pattern", "id", "scene", "split", *METRICS]
    header += [f"{REFERENCE}_{metric}" for metric in METRICS]
    rows = []
    for evaluation in evaluations:
        cache = evaluation.scorer.cache
        for index, own, reference in zip(
            evaluation.indices, evaluation.scores, evaluation.reference, strict=True
        ):
            labels = cache.ids[index], cache.scenes[index], cache.splits[index]
            rows.append(
                [str(cache.path), cache.pattern, *labels, *own.tolist(), *reference.tolist()]
            )
    write_whole(path, as_csv(header, rows))


def write_page(path: Path, evaluation: Evaluation) -> None:
    from panosynth.report.predictions import Prediction, Scored, write_predictions_page

    scorer, cache, summary = evaluation.scorer, evaluation.scorer.cache, evaluation.summary()

    def prediction(position: int) -> Prediction:
        case = scorer.case(evaluation.indices[position])
        return Prediction(case.camera, case.rgb, case.sparse, case.truth, scorer.predict(case))

    facts = {key: summary[key] for key in ("dataset", "split", "pattern", "samples")}
    facts["scoring"] = describe_protocol(summary)
    if summary["warnings"]:
        facts["warnings"] = " ".join(summary["warnings"])
    write_predictions_page(
        path,
        title=f"{summary['model']} on {summary['cache']}",
        facts=facts,
        scores=_by_model(summary),
        results=[
            Scored(cache.ids[index], cache.scenes[index], cache.splits[index], named(row))
            for index, row in zip(evaluation.indices, evaluation.scores, strict=True)
        ],
        load=prediction,
    )


def _by_model(summary: Mapping[str, Any]) -> dict[str, dict[str, float]]:
    own = {metric: summary[metric] for metric in METRICS}
    return {summary["model"]: own, REFERENCE: summary[REFERENCE]}
