"""One piece of work for a peer of rowfit's classifier or tagger, in a process of its own. Prints its seconds as JSON.

Python's start and the imports are never timed. Training is timed from the file to the saved model, except that
CRFsuite's time is that of its train() call alone. Each peer imports only its own package, so that its peak memory
is its own.
"""

import argparse
import itertools
import json
import pickle
import re
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Sentence = list[list[str]]  # For each token, its columns: the word first and the tag last.
Work = Callable[[], object]

WINDOW = range(-2, 3)
# A column, and the first and last offsets of a run of tokens whose values make one feature.
CHUNK_TEMPLATES = [
    *((column, offset, offset) for column in (0, 1) for offset in WINDOW),
    *((0, first, first + 1) for first in (-1, 0)),
    *((1, first, first + 1) for first in WINDOW[:-1]),
    *((1, first, first + 2) for first in WINDOW[:-2]),
]
BOUNDARY = "<s>"
TOKEN = re.compile(r"[\w\u0e00-\u0e7f]+|[^\w\s]")  # To Python, Thai vowel signs are no word characters.


def sentences(path: Path) -> Iterator[Sentence]:
    """Read CoNLL columns, or the form and the UPOS tag of each token in a .conllu file."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        for is_break, block in itertools.groupby(lines, str.isspace):
            if is_break:
                continue
            if path.suffix == ".conllu":
                rows = (line.split("\t") for line in block)
                yield [[row[1], row[3]] for row in rows if row[0].isdigit()]  # Not comments, ranges or empty nodes.
            else:
                yield [line.split() for line in block]


def chunk_features(sentence: Sentence) -> list[list[str]]:
    """Words and part-of-speech tags nearby. A feature that would cross an end of the sentence is left out."""
    columns = list(zip(*sentence, strict=True))
    features: list[list[str]] = [[] for _ in sentence]
    for number, (column, first, last) in enumerate(CHUNK_TEMPLATES):
        values, name = columns[column], f"{number}="
        for at in range(max(0, -first), len(sentence) - max(0, last)):
            features[at].append(name + " ".join(values[at + first : at + last + 1]))
    features[0].append("first")
    features[-1].append("last")
    return features


def shape(word: str) -> str:
    kinds = ("X" if c.isupper() else "x" if c.isalpha() else "d" if c.isdigit() else c for c in word)
    return "".join(kind for kind, _ in itertools.groupby(kinds))


def word_features(sentence: Sentence) -> list[list[str]]:
    """Words, affixes and shapes nearby."""
    edge = [BOUNDARY] * 2
    words = [token[0] for token in sentence]
    lower, shapes = edge + [word.lower() for word in words] + edge, edge + [shape(word) for word in words] + edge
    return [
        [
            "bias",
            f"word={word}",
            *(f"lower{offset}={lower[at + offset]}" for offset in WINDOW),
            *(f"prefix{length}={lower[at][:length]}" for length in (1, 2, 3)),
            *(f"suffix{length}={lower[at][-length:]}" for length in (1, 2, 3, 4)),
            *(f"ending{offset}={lower[at + offset][-3:]}" for offset in (-1, 1)),
            *(f"shape{offset}={shapes[at + offset]}" for offset in (-1, 0, 1)),
        ]
        for at, word in enumerate(words, len(edge))
    ]


FEATURES = {"chunks": chunk_features, "words": word_features}


def crfsuite(args: argparse.Namespace) -> Work:
    import pycrfsuite

    features = FEATURES[args.setting]

    def predict() -> None:
        tagger = pycrfsuite.Tagger()
        tagger.open(str(args.model))
        tagged = (tagger.tag(features(sentence)) for sentence in sentences(args.data))
        args.predict.write_text("".join("\n".join(tags) + "\n\n" for tags in tagged))

    if args.predict:
        return predict
    trainer = pycrfsuite.Trainer(
        args.algorithm, {"max_iterations": 10} if args.algorithm == "ap" else {}, verbose=False
    )
    for sentence in sentences(args.data):
        trainer.append(features(sentence), [token[-1] for token in sentence])
    return lambda: trainer.train(str(args.model))


def read_text(path: Path) -> tuple[list[str], list[str]]:
    """The documents, and their labels."""
    with path.open(encoding="utf-8", newline="\n") as lines:
        rows = [line.rstrip("\n").partition(" ") for line in lines]
    return [row[2] for row in rows], [row[0] for row in rows]


def scikit_learn(args: argparse.Namespace) -> Work:
    import numpy as np
    from sklearn.datasets import load_svmlight_file
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import SGDClassifier
    from sklearn.svm import LinearSVC

    is_text = args.data.suffix == ".txt"

    def read_libsvm(columns: int | None = None) -> tuple[Any, Any]:
        rows, labels = load_svmlight_file(args.data, n_features=columns, dtype=np.float32, zero_based=False)
        rows.indices, rows.indptr = rows.indices.astype(np.int32), rows.indptr.astype(np.int32)  # Its solvers insist.
        return rows, labels.astype(int)

    def train() -> None:
        vectorizer = TfidfVectorizer(analyzer=str.split, min_df=2, sublinear_tf=True, dtype=np.float32)
        rows, labels = read_text(args.data) if is_text else read_libsvm()
        if args.setting == "svc":
            model = LinearSVC(multi_class="crammer_singer", tol=1, random_state=0)
        else:
            steps = {"learning_rate": "constant", "eta0": 0.05, "max_iter": 3, "tol": None}
            model = SGDClassifier("modified_huber", penalty=None, n_jobs=args.threads, random_state=0, **steps)
        model.fit(vectorizer.fit_transform(rows) if is_text else rows, labels)
        args.model.write_bytes(pickle.dumps((vectorizer, model)))

    def predict() -> None:
        vectorizer, model = pickle.loads(args.model.read_bytes())
        rows = vectorizer.transform(read_text(args.data)[0]) if is_text else read_libsvm(model.n_features_in_)[0]
        args.predict.write_text("".join(f"{label}\n" for label in model.predict(rows)))

    return predict if args.predict else train


def words_and_pairs(text: str) -> list[str]:
    tokens = TOKEN.findall(text.casefold())
    return tokens + [f"{first} {second}" for first, second in itertools.pairwise(["<s>", *tokens, "</s>"])]


def text_pipeline(args: argparse.Namespace) -> Work:
    """The setting is svc, or the C of a logistic regression, which predicts the log loss. Both have rowfit's default
    features. With "defaults", the vectorizer and the SVC have their own."""
    import numpy as np
    from sklearn.feature_extraction.text import TfidfVectorizer
    from sklearn.linear_model import LogisticRegression
    from sklearn.metrics import log_loss
    from sklearn.pipeline import make_pipeline, make_union
    from sklearn.preprocessing import Normalizer
    from sklearn.svm import LinearSVC

    is_svc = args.setting in ("svc", "defaults")

    def train() -> None:
        usual = {"min_df": 2, "sublinear_tf": True, "dtype": np.float32}
        blocks = make_union(
            TfidfVectorizer(analyzer=words_and_pairs, **usual),
            TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **usual),
        )
        model = LinearSVC() if is_svc else LogisticRegression(C=float(args.setting), max_iter=1000)
        steps = (TfidfVectorizer(), LinearSVC()) if args.setting == "defaults" else (blocks, Normalizer(), model)
        args.model.write_bytes(pickle.dumps(make_pipeline(*steps).fit(*read_text(args.data))))

    def predict() -> None:
        pipeline, (texts, labels) = pickle.loads(args.model.read_bytes()), read_text(args.data)
        if is_svc:
            args.predict.write_text("".join(f"{label}\n" for label in pipeline.predict(texts)))
        else:
            args.predict.write_text(str(log_loss(labels, pipeline.predict_proba(texts), labels=pipeline.classes_)))

    return predict if args.predict else train


def vowpal_wabbit(args: argparse.Namespace) -> Work:
    """Given a file, the package runs the same native parser thread and driver as the vw program."""
    import vowpalwabbit

    flags = ["-t", "-i", args.model, "-p", args.predict] if args.predict else [*args.setting.split(), "-f", args.model]
    words = [str(word) for word in ("--quiet", "-d", args.data, *flags)]
    return lambda: vowpalwabbit.Workspace(arg_list=words).finish()


PEERS = {"crfsuite": crfsuite, "sklearn": scikit_learn, "pipeline": text_pipeline, "vowpalwabbit": vowpal_wabbit}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("peer", choices=PEERS)
    parser.add_argument("data", type=Path)
    parser.add_argument("model", type=Path)
    parser.add_argument(
        "--setting",
        required=True,
        help="crfsuite: chunks or words; sklearn: svc or sgd; pipeline: defaults, svc or C; vowpalwabbit: flags",
    )
    parser.add_argument("--predict", type=Path, metavar="FILE", help="write the model's labels here, and do not train")
    parser.add_argument(
        "--algorithm", choices=["ap", "lbfgs"], default="ap", help="of crfsuite, whose default is lbfgs"
    )
    parser.add_argument("--threads", type=int, default=2)
    args = parser.parse_args()
    work = PEERS[args.peer](args)
    began = time.perf_counter()
    work()
    print(json.dumps({"seconds": time.perf_counter() - began}))


if __name__ == "__main__":
    main()
