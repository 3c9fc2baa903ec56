"""Make the benchmarks' sentence embeddings: WordNet's definitions of nouns under all-MiniLM-L6-v2.

    python benchmarks/embed.py /usr/share/wordnet/data.noun DATA/embeddings/wordnet_minilm.npy

It needs onnxruntime, tokenizers 0.x and huggingface_hub, and Debian's wordnet-base.
"""

import sys
from pathlib import Path

import numpy as np
from huggingface_hub import hf_hub_download
from onnxruntime import InferenceSession
from tokenizers import Tokenizer

MODEL, SENTENCES, BATCH, MOST_TOKENS = "Xenova/all-MiniLM-L6-v2", 50_000, 100, 12


def main(nouns: Path, out: Path) -> None:
    texts = [line.split("| ")[1].split(";")[0] for line in nouns.read_text().splitlines() if "| " in line]
    texts = [texts[at] for at in np.random.default_rng(0).permutation(len(texts))[:SENTENCES]]
    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    model = InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))
    order, vectors = np.argsort([len(text) for text in texts]), np.empty((len(texts), 384), np.float32)
    for rows in np.split(order, len(order) // BATCH):
        encoded = [[token for token in tokenizer.encode(texts[row]).ids if token] for row in rows]  # 0 is padding
        ids = np.zeros((len(rows), min(max(map(len, encoded)), MOST_TOKENS)), np.int64)
        for padded, sentence in zip(ids, encoded, strict=True):
            padded[: len(sentence)] = sentence[:MOST_TOKENS]
        mask = np.sign(ids)
        tokens = model.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
        vectors[rows] = (tokens * mask[:, :, None]).sum(axis=1)
    np.save(out, vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
