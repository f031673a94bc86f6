"""k-means."""

import ctypes
import itertools
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass
from typing import Any, ClassVar, Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClusterMixin

from rowfit._arrow import import_arrow
from rowfit._estimator import MatrixEstimator, TopFeatures, Transformer, top_features
from rowfit._frames import is_frame
from rowfit._labels import labelling, set_labels, weighting
from rowfit._library import c
from rowfit._matrix import DOCUMENTS, Floats, Matrix, as_matrix
from rowfit._options import c_string
from rowfit._predictor import TRANSFORM, Task
from rowfit._requests import as_rows
from rowfit._structs import KmeansMetrics, KmeansTrial
from rowfit._texts import PathLike, is_path

K = TypeVar("K", bound="Clusterer")
SPELLINGS: dict[PathLike, PathLike] = {"k-means++": "kmeans++"}  # As scikit-learn has it.
Trials = list[dict[str, float]]
CLUSTERS, DISTANCES = Task(), Task(TRANSFORM)
RANDOM_RESTARTS = 10  # What scikit-learn's n_init="auto" means for random starts.


@dataclass(eq=False, repr=False)
class Clusterer(Transformer, ClusterMixin, MatrixEstimator):  # type: ignore[misc]
    """The base of both kinds of k-means.

    Attributes:
        labels_: The cluster of each training row. A loaded model has none.
        trials_: If `n_clusters` was a list, a dictionary for each number tried, with its `clusters`, `objective` and
            `silhouette`.
    """

    _table = "kmeans"
    _metric: ClassVar[str]

    n_clusters: int | Sequence[int] = 8
    """The number of clusters (`--clusters`). Given a list, `fit` tries each number and keeps the best by silhouette."""
    _: KW_ONLY
    method: str = "lloyd"
    init: PathLike | ArrayLike = "kmeans++"
    """The initial centroids: `"kmeans++"`, `"random"`, or an array or file with a centroid in each row."""
    n_init: int | Literal["auto"] | None = None
    """The number of runs from different starts (`--restarts`), of which the best is kept. `"auto"` means 10 for random
    starts, and otherwise the same as `None`.
    """
    max_iter: int = 300
    tolerance: float | None = None
    device: str = "cpu"
    """Where `fit` compares dense rows with the centroids: `"cpu"`, `"cuda"` or `"cuda:N"`. The model is the same."""
    temp_dir: PathLike | None = None

    def fit(
        self: K,
        X: Any,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        valid: Any = None,
        texts: Any = None,
    ) -> K:
        """Clusters the rows of `X`, each weighted by `sample_weight`. `y` is ignored.

        `valid` is optional validation data, whose objective is recorded in `history_`. `texts` is a list or file with a
        text for each row, from which `top_features` and `examples` describe the clusters.
        """
        matrix = self._training_rows(X := import_arrow(X), keeps_half=1, keeps_descriptions=1, may_spill=1)
        lacks_totals = is_frame(X) and len(matrix) < len(X)
        weights = (
            np.asarray(sample_weight)[: len(matrix)] if lacks_totals and sample_weight is not None else sample_weight
        )
        labels, scores = np.empty(len(matrix), np.int32), np.empty(len(matrix), np.float32)
        with labelling(matrix), weighting(matrix, weights):
            others = self._validation_rows(valid, matrix, may_spill=1)
            trials = self._spilling_if_needed(matrix, lambda: self._fit(matrix, others, texts, (labels, scores)))
        self._note_columns(X, matrix)
        self.__dict__.pop("trials_", None)
        if trials:
            self.trials_ = trials
        if trials or lacks_totals:
            labels, scores = self._assign(self._rows(X) if lacks_totals else matrix)
        self._note_fit(labels, scores, sample_weight)
        return self

    def _fit(self, matrix: Matrix, valid: Matrix | None, texts: Any, answers: tuple[NDArray[Any], ...]) -> Trials:
        """Given several counts of clusters, it returns their figures and leaves the answers unfilled."""
        named = SPELLINGS.get(self.init, self.init) if is_path(self.init) else None
        counts = np.ravel(self.n_clusters).tolist() if np.ndim(self.n_clusters) else None
        options = self._options(
            "kmeans",
            clusters=self.n_clusters if counts is None else None,
            metric=self._metric,
            init=named,
            restarts=(RANDOM_RESTARTS if named == "random" else None) if self.n_init == "auto" else self.n_init,
            centroids=None if is_path(self.init) else as_matrix(self.init),
            texts=None if texts is None else self._texts(texts),
            row_clusters=answers[0].ctypes.data,
            row_scores=answers[1].ctypes.data,
            device=c_string(self.device),
        )
        if counts is None:
            self._train(c.kmeans_train, matrix, valid, options, self._feature_options())
            return []
        trials = (KmeansTrial * len(counts))(*map(KmeansTrial, counts))
        self._train(c.kmeans_choose, matrix, valid, options, self._feature_options(), trials, len(counts))
        return [{name: getattr(own, name) for name in ("clusters", "objective", "silhouette")} for own in trials]

    def _texts(self, texts: Any) -> Matrix:
        return (
            self._made(c.kmeans_read_texts, c_string(texts))
            if is_path(texts)
            else as_matrix(texts, self._limits, DOCUMENTS)
        )

    def _note_fit(self, labels: NDArray[np.int32], scores: Floats, weights: ArrayLike | None) -> None:
        self.labels_ = labels

    def _assign(self, matrix: Matrix) -> tuple[NDArray[np.int32], Floats]:
        labels, scores = np.empty(len(matrix), np.int32), np.empty(len(matrix), np.float32)
        self._call(c.kmeans_predict, self._model, matrix, labels, scores)
        return labels, scores

    def predict(self, X: Any) -> NDArray[np.int32]:
        """Returns each row's cluster. A document with no known term gets -1, and so does a row of zeros by cosine."""
        few = self._few(X, CLUSTERS)
        return np.frombuffer(few[0], np.int32) if few else self._assign(self._rows(X))[0]

    def transform(self, X: Any) -> Floats:
        """Returns each row's distance from every centroid. For `SphericalKMeans`, that is 1 minus the cosine."""
        if few := self._few(X, DISTANCES):
            return as_rows(few[0], np.float32, X)
        return self._made(c.kmeans_transform, self._fitted, self._rows(X)).to_numpy()

    def evaluate(self, X: Any, y: ArrayLike | None = None) -> dict[str, float]:
        """Returns a dictionary with the `objective` on `X` and the number of `rows`.

        If there are true labels, in `y` or in a file or `Matrix`, it also has their normalized mutual information with
        the clusters, as `nmi`.
        """
        matrix, metrics = self._rows(X), KmeansMetrics()
        with labelling(matrix):
            if y is not None:
                set_labels(matrix, y, None)
            self._call(c.kmeans_evaluate, self._fitted, matrix, metrics)
        keys = ("objective", "rows", *(("nmi",) if metrics.labelled_rows else ()))
        return {key: getattr(metrics, key) for key in keys}

    def top_features(self, n: int = 10) -> TopFeatures:
        """Returns each cluster's `n` most characteristic terms or columns, as `(feature, centroid value)` pairs.

        If `fit` was given `texts`, it returns the words that set each cluster apart, with their weights.
        """
        if self._fitted.has("words"):
            return self._lists(c.kmeans_word, ctypes.c_float(), n)
        return top_features(c.kmeans_top_columns, self._fitted, self._n_features_out, n, self._column_name)

    def examples(self) -> list[list[tuple[str, int]]]:
        """Returns the texts nearest to each centroid, as `(text, row number)` pairs.

        `fit` must have had `texts`, even if the rows were documents: `fit(documents, texts=documents)`.
        """
        if not self._fitted.has("examples"):
            raise ValueError(
                "the model has no examples, because fit() keeps them only from texts=; "
                "call fit(X, texts=texts), or fit(texts, texts=texts) to cluster the texts themselves"
            )
        return self._lists(c.kmeans_example, ctypes.c_uint64(), None)

    def _lists(self, function: Any, value: Any, n: int | None) -> list[list[tuple[Any, Any]]]:
        def items(cluster: int) -> list[tuple[Any, Any]]:
            texts = (function(self._fitted, cluster, index, ctypes.byref(value)) for index in itertools.count())
            return [(str(text), value.value) for text in itertools.takewhile(lambda text: text.data, texts)][:n]

        return list(map(items, range(self.n_clusters_)))

    @property
    def n_clusters_(self) -> int:
        """The number of clusters in the fitted model."""
        return int(c.kmeans_clusters(self._fitted))

    @property
    def cluster_sizes_(self) -> NDArray[np.int64]:
        """The number of training rows in each cluster."""
        return np.array([c.kmeans_cluster_size(self._fitted, own) for own in range(self.n_clusters_)], np.int64)

    @property
    def cluster_centers_(self) -> Floats:
        """The centroids, as a dense array with a row for each cluster."""
        return self._made(c.kmeans_centroids, self._fitted).to_numpy()

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_


@dataclass(eq=False, repr=False)
class KMeans(Clusterer):
    """Clusters rows by Euclidean distance, like `rowfit train kmeans --metric euclidean`.

    Attributes:
        inertia_: The weighted sum of the training rows' squared distances from their centroids. A loaded model has
            none.
    """

    _metric = "euclidean"

    def score(self, X: Any, y: object = None) -> float:
        """Returns the negated sum of the rows' squared distances from their nearest centroids."""
        return -self.evaluate(X)["objective"]

    def _note_fit(self, labels: NDArray[np.int32], scores: Floats, weights: ArrayLike | None) -> None:
        super()._note_fit(labels, scores, weights)
        squares = np.square(scores, dtype=np.float64) * (1 if weights is None else np.asarray(weights, float))
        self.inertia_ = float(squares[labels >= 0].sum())


@dataclass(eq=False, repr=False)
class SphericalKMeans(Clusterer):
    """Clusters rows by cosine similarity, like `rowfit train kmeans --metric cosine`. It suits text and embeddings."""

    _metric = "cosine"

    _: KW_ONLY
    weight: str = "equal"

    def score(self, X: Any, y: object = None) -> float:
        """Returns the sum of the rows' cosine similarities with their nearest centroids."""
        return self.evaluate(X)["objective"]
