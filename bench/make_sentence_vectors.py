#!/usr/bin/env python3
"""Embed WordNet's definitions with all-MiniLM-L6-v2, from its quantized ONNX copy on Hugging Face.

Each is cut to 12 tokens, which keeps this to a few minutes. A vector is the mean of its tokens', at unit length.
"""

import argparse
from collections import defaultdict
from itertools import islice
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from numpy.typing import NDArray
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

COUNT, LONGEST, AT_ONCE = 95_000, 12, 64


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("definitions", type=Path, help="labelled lines, from make_corpora.py")
    parser.add_argument("output", type=Path)
    args = parser.parse_args()
    cutter = Tokenizer.from_file(hf_hub_download("sentence-transformers/all-MiniLM-L6-v2", "tokenizer.json"))
    cutter.no_padding()
    cutter.enable_truncation(LONGEST)
    with args.definitions.open() as lines:
        pieces = [cutter.encode(line.rstrip("\n").partition(" ")[2]).ids for line in islice(lines, COUNT)]
    by_length = defaultdict(list)
    for row, own in enumerate(pieces):
        by_length[len(own)].append(row)

    network = InferenceSession(hf_hub_download("Xenova/all-MiniLM-L6-v2", "onnx/model_quantized.onnx"))
    found: dict[int, NDArray[np.float32]] = {}
    for rows in by_length.values():
        for batch in (rows[first : first + AT_ONCE] for first in range(0, len(rows), AT_ONCE)):
            given = np.array([pieces[row] for row in batch])
            states, *_ = network.run(
                None, {"input_ids": given, "attention_mask": given * 0 + 1, "token_type_ids": given * 0}
            )
            found.update(zip(batch, states.mean(axis=1), strict=True))
    vectors = np.stack([found[row] for row in range(len(pieces))])
    np.save(args.output, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


if __name__ == "__main__":
    main()
