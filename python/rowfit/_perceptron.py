"""What the classifier and the tagger share."""

from dataclasses import dataclass
from typing import Any

from rowfit._call import Handle
from rowfit._estimator import Estimator
from rowfit._library import c
from rowfit._options import Options
from rowfit._results import each, or_none
from rowfit._structs import Confusion, Evaluation, LabelScore

LABEL_KEYS = ("precision", "recall", "f1", "support", "predicted", "correct")


@dataclass(eq=False, repr=False, kw_only=True)
class Perceptron(Estimator):
    _table = "perceptron"

    epochs: int = 10
    margin: float | None = None
    batch: int | None = None
    clip: float | None = None
    warm_start: bool = False
    """Whether `fit` continues training the current model, as `--from` does, instead of starting again."""

    def _perceptron_options(self, goes_on: bool, **given: Any) -> Options:
        start = self._model if goes_on and self.__sklearn_is_fitted__() else None
        return self._options("perceptron", from_model=start, **given)

    def _evaluate(self, function: Any, data: object, unit: str) -> dict[str, Any]:
        """`unit` is the key of what was counted: rows or tokens."""
        handle = Handle("evaluation")
        self._call(function, self._fitted, data, handle.out)
        totals = Evaluation.from_address(handle._as_parameter_.value or 0)
        scores = map(LabelScore.from_address, each(c.evaluation_label, handle))
        keys = ("accuracy", "macro_f1", *(("f1", "precision", "recall") if totals.is_of_spans else ()))
        found = {key: getattr(totals, key) for key in keys} | {unit: totals.count, "unknown_labels": totals.unknown}
        found["labels"] = {str(score.name): {key: getattr(score, key) for key in LABEL_KEYS} for score in scores}
        if unit == "rows":
            found |= {key: or_none(getattr(totals, key)) for key in ("log_loss", "calibration_error")}
            pairs = map(Confusion.from_address, each(c.evaluation_confusion, handle))
            confusions = [
                {"label": str(own.label), "predicted": str(own.predicted), "count": own.count} for own in pairs
            ]
            found |= {"micro_f1": totals.f1, "confusions": confusions}
        return found
