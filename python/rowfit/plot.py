"""Plots of fitted estimators. Each function returns a matplotlib figure."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from sklearn import decomposition, manifold, metrics

try:
    import matplotlib.pyplot as plt
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.ticker import MaxNLocator
except ModuleNotFoundError as missing:
    raise ModuleNotFoundError("rowfit.plot needs matplotlib: pip install 'rowfit[plot]'") from missing

from rowfit._frames import is_frame
from rowfit._matrix import Matrix, as_matrix
from rowfit._sentences import Sentences, read_sentences
from rowfit._texts import is_path, spell

LONGEST_NAME = 40
MOST_NUMBERED_LABELS = 25
MOST_MAPPED_CLUSTERS, MOST_MAPPED_COLUMNS, FEW_CLUSTERS = 2000, 50, 12
LABEL_SHIFTS = (0, -6, 6, -12, 12)  # In points above a disc's centre, in the order that they are tried.


def _panels(count: int, columns: int, width: float, height: float) -> tuple[Figure, list[Axes]]:
    if count == 0:
        raise ValueError("there is nothing to draw")
    columns = min(columns, count)
    rows = math.ceil(count / columns)
    figure = plt.figure(figsize=(width * columns, height * rows), layout="constrained")
    return figure, [figure.add_subplot(rows, columns, place + 1) for place in range(count)]


def _shown(name: object) -> str:
    """A user's text, which matplotlib must not read as a formula."""
    text = "".join(letter if letter.isprintable() else "?" for letter in str(name))
    return (text if len(text) <= LONGEST_NAME else f"{text[: LONGEST_NAME - 1]}…").replace("$", r"\$")


def learning_curves(estimator: Any) -> Figure:
    """Plots each metric of `history_` by step. A metric's training and validation curves share a panel."""
    panels: dict[str, list[str]] = {}
    for name in dict.fromkeys(name for step in estimator.history_ for name in step):
        if name not in ("step", "seconds", "restart", "clusters", "train_sse"):
            measure = name.removeprefix("train_").removeprefix("valid_").removeprefix("holdout_")
            is_sum = measure == "objective"  # It grows with its rows, so it cannot share a scale.
            panels.setdefault(name if is_sum else measure, []).append(name)
    figure, all_axes = _panels(len(panels), 3, 4, 3)
    for axes, (measure, names) in zip(all_axes, panels.items(), strict=True):
        for name in names:
            steps = [step for step in estimator.history_ if name in step]
            axes.plot([step["step"] for step in steps], [step[name] for step in steps], marker=".", label=name)
        axes.set(xlabel="step", title=measure if len(names) > 1 else names[0])
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        if len(names) > 1:
            axes.legend()
    return figure


def top_features(estimator: Any, n: int = 8, which: Sequence[Any] | None = None, columns: int = 4) -> Figure:
    """Draws a bar chart of the `n` top features of each cluster, label or unit, with `columns` charts in a row.

    `which` selects the clusters, labels or units. The default is the first 24.
    """
    lists = estimator.top_features(n)
    noun = "" if hasattr(estimator, "classes_") else "cluster " if hasattr(estimator, "n_clusters") else "unit "
    by_name = dict(zip(getattr(estimator, "classes_", range(len(lists))), lists, strict=True))
    chosen = list(by_name)[:24] if which is None else which
    longest = max((len(_shown(feature)) for name in chosen for feature, _ in by_name[name]), default=0)
    figure, all_axes = _panels(len(chosen), columns, 2 + 0.08 * longest, 0.7 + 0.22 * n)
    for axes, name in zip(all_axes, chosen, strict=True):
        top = by_name[name]
        axes.barh(range(len(top)), [weight for _, weight in top], tick_label=[_shown(feature) for feature, _ in top])
        axes.set(title=noun + _shown(name), ylim=(n - 0.5, -0.5))
        axes.spines[["top", "right"]].set_visible(False)
    return figure


def _places(centroids: Any) -> Any:
    """Two principal components of a few, and otherwise t-SNE."""
    count = len(centroids)
    places = np.zeros((count, MOST_MAPPED_COLUMNS))
    if np.ptp(centroids, axis=0).any():
        width = min(*centroids.shape, MOST_MAPPED_COLUMNS)
        places[:, :width] = decomposition.PCA(width, random_state=0).fit_transform(centroids)
    if count <= FEW_CLUSTERS or not places[:, 2:].any():
        return places[:, :2]
    return manifold.TSNE(perplexity=min(30, count / 4), random_state=0).fit_transform(places)


def _label_discs(axes: Axes, clusters: list[tuple[int, list[str]]], places: Any) -> None:
    """Numbers every disc, and then adds its words wherever they cover no other label."""
    style: dict[str, Any] = {"ha": "center", "va": "center", "fontsize": 8, "in_layout": False}
    labels = [
        axes.annotate(str(cluster), place, (0, 0), textcoords="offset points", **style)
        for (cluster, _), place in zip(clusters, places, strict=False)
    ]
    boxes = [label.get_window_extent().padded(1) for label in labels]
    for index, (label, (cluster, words)) in enumerate(zip(labels, clusters, strict=True)):
        for shift in LABEL_SHIFTS if words else ():
            label.set(text=f"{cluster}: {', '.join(words)}", y=shift)
            if not (box := label.get_window_extent().padded(1)).count_overlaps(boxes[:index] + boxes[index + 1 :]):
                boxes[index] = box
                break
        else:
            label.set(text=str(cluster), y=0)


def cluster_map(estimator: Any, *, n: int = 60, words: int = 2) -> Figure:
    """Draws the clusters as discs, with areas proportional to their sizes and similar clusters close together.

    It draws the 2,000 largest. The `n` largest are labelled with their numbers and, where there is room, their top
    `words` words.
    """
    sizes = estimator.cluster_sizes_
    chosen = np.argsort(-sizes, kind="stable")[:MOST_MAPPED_CLUSTERS]
    places, tops = _places(estimator.cluster_centers_[chosen]), estimator.top_features(words)
    figure, (axes,) = _panels(1, 1, 11, 8)
    areas = sizes[chosen] / max(sizes[chosen].sum(), 1) * min(1500 * len(chosen), 60_000)
    axes.scatter(
        places[:, 0], places[:, 1], s=areas, c=chosen % 10, cmap="tab10", vmin=0, vmax=10, alpha=0.35, linewidths=0
    )
    axes.margins(0.1)
    axes.set_axis_off()
    figure.draw_without_rendering()
    names = [[_shown(feature) for feature, _ in top if isinstance(feature, str)] for top in tops]
    _label_discs(axes, [(cluster, names[cluster]) for cluster in chosen[:n]], places)
    return figure


def filters(estimator: Any, shape: tuple[int, int] | None = None, n: int = 100) -> Figure:
    """Draws the weights of an RFN's first `n` units as images of `shape`, by default square. Red means positive."""
    weights = estimator.components_[:n]
    height, width = shape or (math.isqrt(weights.shape[1]),) * 2
    if height * width != weights.shape[1]:
        raise ValueError(f"give the shape of an image of {weights.shape[1]} pixels")
    columns = math.ceil(math.sqrt(len(weights)))
    sheet = np.full((math.ceil(len(weights) / columns) * (height + 1) + 1, columns * (width + 1) + 1), np.nan)
    for unit, image in enumerate(weights):
        top, left = 1 + unit // columns * (height + 1), 1 + unit % columns * (width + 1)
        sheet[top : top + height, left : left + width] = image.reshape(height, width) / (np.abs(image).max() or 1)
    figure, (axes,) = _panels(1, 1, 8, 8 * sheet.shape[0] / sheet.shape[1])
    axes.imshow(sheet, cmap=plt.get_cmap("RdBu_r").with_extremes(bad="0.4"), vmin=-1, vmax=1, interpolation="nearest")
    axes.set_axis_off()
    return figure


def confusion_matrix(estimator: Any, X: Any, y: Any = None) -> Figure:
    """Draws the confusion matrix of a classifier or a tagger on `X`. `y` may be left out if `X` has labels.

    A cell's colour shows its fraction of the rows or tokens with that true label.
    """
    answers = estimator.predict(X)
    is_tagger = isinstance(answers, list)  # It may be inside a pipeline or a search.
    if getattr(estimator, "_is_multi_label", False) or getattr(answers, "ndim", 1) > 1:
        raise ValueError("a confusion matrix needs one label for each row, but the model is multi-label")
    if y is None and is_tagger and (is_path(X) or is_frame(X) or isinstance(X, Sentences)):
        y = (X if isinstance(X, Sentences) else read_sentences(X)).tags
    elif y is None and (is_path(X) or isinstance(X, Matrix)):
        y = as_matrix(X).labels
    if y is None:
        raise ValueError("the data has no labels; give y")
    if is_tagger:
        answers, y = ([tag for tags in side for tag in tags] for side in (answers, y))
    golds, guesses = ([spell(label) for label in side] for side in (y, answers))
    labels = list(dict.fromkeys([*map(spell, sorted(estimator.classes_)), *golds]))
    counts = metrics.confusion_matrix(golds, guesses, labels=labels)
    shares, size = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1), 3 + min(0.4 * len(labels), 9)
    figure, (axes,) = _panels(1, 1, size + 1.5, size)
    figure.colorbar(axes.imshow(shares, cmap="Blues", vmin=0, vmax=1), shrink=0.7, label="share of the true label")
    names = [_shown(label) for label in labels]
    axes.set_xticks(range(len(names)), names, rotation=90 if max(map(len, names)) > 3 else 0)
    axes.set_yticks(range(len(names)), names)
    axes.set(xlabel="predicted", ylabel="true")
    for row, column in zip(*counts.nonzero(), strict=True) if len(labels) <= MOST_NUMBERED_LABELS else ():
        colour = "white" if shares[row, column] > 0.5 else "black"
        axes.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=8)
    return figure
