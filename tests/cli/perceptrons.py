"""Data for the classifier and the tagger, and talking to one through a pipe."""

import random
import select
import subprocess
from contextlib import contextmanager

import numpy as np
from helpers import ROWFIT, train_kind

train = train_kind
WORDS_ALONE = ("--ngrams", 1, "--char-ngrams", "none")


def write(path, text):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return path


def make_documents(count, labels=5, seed=1):
    """A label and words, of which a few lean towards it."""
    rng = np.random.default_rng(seed)
    golds, words = rng.integers(labels, size=count), (900 ** rng.random((count, 12))).astype(int)
    words[:, :3] += 1000 + golds[:, None] * 20
    return [(f"c{gold}", row) for gold, row in zip(golds.tolist(), words.tolist(), strict=True)]


def as_text(documents):
    return "".join(f"__label__{label} w{' w'.join(map(str, words))}\n" for label, words in documents)


def as_libsvm(documents):
    rows = ((label[1:], sorted(set(words))) for label, words in documents)
    return "".join(
        f"{label} {' '.join(f'{word}:{word % 7 / 3 + 0.1:.2f}' for word in words)}\n" for label, words in rows
    )


def make_sentences(count, types=3, seed=1):
    """Tokens of a word, a noisy class and a BIO tag."""
    rng = random.Random(seed)
    sentences = []
    for _ in range(count):
        tokens = []
        for _ in range(rng.randint(1, 6)):
            kind = rng.randrange(types + 1)
            for at in range(rng.randint(1, 3)):
                word = f"{'Éwxyz'[kind % 5]}{int(300 ** rng.random()) + kind}"
                hint = f"p{(kind + (at > 0) + (rng.random() < 0.3)) % 6}"
                tokens.append((word, hint, f"{'I' if at else 'B'}-T{kind}" if kind else "O"))
        sentences.append(tokens)
    return sentences


def as_columns(sentences, columns=(0, 1, 2), separator=" "):
    rows = ("".join(separator.join(token[i] for i in columns) + "\n" for token in own) + "\n" for own in sentences)
    return "".join(rows)


def parse_columns(text):
    return [[tuple(line.split()) for line in block.split("\n")] for block in text.strip("\n").split("\n\n")]


@contextmanager
def conversation(*words):
    """A function that sends text and waits for so many lines, while the pipe stays open."""
    with subprocess.Popen(
        [ROWFIT, *map(str, words)], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0
    ) as child:

        def ask(text, lines):
            child.stdin.write(text.encode())
            answer = b""
            while answer.count(b"\n") < lines:
                assert select.select([child.stdout], [], [], 30)[0], "no answer"
                answer += (more := child.stdout.read(4096))
                assert more
            return answer.decode()

        yield ask
    assert child.returncode == 0


def make_tagged_documents(count, labels=6, seed=1):
    """From 0 to 3 labels, and words of which each label brings two."""
    rng = random.Random(seed)
    documents = []
    for _ in range(count):
        own = rng.sample(range(labels), rng.choice([0, 1, 1, 2, 2, 3]))
        words = [f"t{label}x{rng.randrange(4)}" for label in own * 2] + [f"w{rng.randrange(99)}" for _ in range(5)]
        documents.append(([f"c{label}" for label in own], " ".join(rng.sample(words, len(words)))))
    return documents


def as_lists(documents, spell=",".join):
    return "text\tlabels\n" + "".join(f"{text}\t{spell(labels)}\n" for labels, text in documents)
