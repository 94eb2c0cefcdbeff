"""What `evaluate` and packing print for a person."""

from collections.abc import Collection, Mapping
from statistics import fmean
from typing import TYPE_CHECKING, Any, NamedTuple

from sewerlens.cli.tables import print_table

if TYPE_CHECKING:
    from sewerlens.metrics.evaluation import Evaluation

_OTHER_THRESHOLDS = (0.1, 0.2, 0.3, 0.5, 0.7)
FRAME_FIGURES = ("defective frames flagged", "and named", "sound frames flagged")


class _Column(NamedTuple):
    title: str
    key: str
    mean: str


_PRECISION_COLUMNS = (
    _Column("AP50", "ap50", "map50"),
    _Column("AP50-95", "ap50_95", "map50_95"),
    _Column("VOC", "voc_ap", "voc_map"),
    _Column("VOC-11", "voc11_ap", "voc11_map"),
)


def print_evaluation(result: "Evaluation") -> None:
    """AP by class, frames by threshold, and both for each of the dataset's parts."""
    if result.accuracy:
        print_precision(result.to_dict(), result.averaged)
    lowest = min(result.min_score, result.threshold)
    thresholds = {result.threshold, *(other for other in _OTHER_THRESHOLDS if other >= lowest)}
    print_table(
        ("threshold", *FRAME_FIGURES),
        (
            (
                f"{threshold:.3g}{' (in use)' if threshold == result.threshold else ''}",
                *frame_figures(result, threshold),
            )
            for threshold in sorted(thresholds)
        ),
    )
    if result.parts:
        print_table(
            ("part", "mAP50", *FRAME_FIGURES),
            (
                (name, mean_ap50(part, part.averaged), *frame_figures(part, part.threshold))
                for name, part in result.parts.items()
            ),
        )


def print_comparison(results: Mapping[str, "Evaluation"]) -> None:
    """A column for each model. The mean covers the classes that all of them have."""
    models = list(results.values())
    classes = dict.fromkeys(name for model in models for name in model.curves)
    shared = [name for name in classes if all(name in model.averaged for model in models)]
    rows = [(f"AP50 {name}", *(mean_ap50(model, [name]) for model in models)) for name in classes]
    if rows:
        rows.append((f"mean of {len(shared)}", *(mean_ap50(model, shared) for model in models)))
    rows.append(("threshold", *(f"{model.threshold:.3g}" for model in models)))
    frames = (frame_figures(model, model.threshold) for model in models)
    print_table(("", *results), [*rows, *zip(FRAME_FIGURES, *frames, strict=True)])


def print_precision(figures: Mapping[str, Any], defects: Collection[str]) -> None:
    """Each kind of AP that `figures` holds, by class and as a mean over the `defects`."""
    columns = [column for column in _PRECISION_COLUMNS if column.mean in figures]
    classes = figures["classes"]
    rows = [
        (
            name if name in defects else f"{name} (feature)",
            scores["boxes"],
            *(f"{scores[column.key]:.3f}" for column in columns),
        )
        for name, scores in classes.items()
    ]
    averaged = [name for name in classes if name in defects] or list(classes)
    boxes = sum(classes[name]["boxes"] for name in averaged)
    means = (f"{figures[column.mean]:.3f}" for column in columns)
    rows.append((f"mean of {len(averaged)}", boxes, *means))
    print_table(("class", "boxes", *(column.title for column in columns)), rows)


def mean_ap50(result: "Evaluation", classes: list[str]) -> str:
    """Over those classes, or a dash if any has no AP."""
    scored = result.accuracy.classes if result.accuracy else {}
    if not classes or any(name not in scored for name in classes):
        return "-"
    return f"{fmean(scored[name].ap50 for name in classes):.3f}"


def frame_figures(result: "Evaluation", threshold: float) -> tuple[str, str, str]:
    """The cells under `FRAME_FIGURES`."""
    frames = result.top_scores.at(threshold)
    return (
        _share(frames.defective_flagged, frames.defective),
        _share(frames.defective_named, frames.defective),
        _share(frames.sound_flagged, frames.sound),
    )


def _share(part: int, whole: int) -> str:
    return f"{part} of {whole} ({part / whole:4.0%})" if whole else "no such frames"
