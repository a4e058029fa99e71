"""Embed the titles that a log uses with all-MiniLM-L6-v2. Needs `pip install transformers`."""

from pathlib import Path

import cyclopts
import numpy as np
import polars as pl
import torch
from transformers import AutoModel, AutoTokenizer

from evenhand.rec import read_log

MODEL = "sentence-transformers/all-MiniLM-L6-v2"
BATCH = 64


@torch.inference_mode()
def main(data: Path, out: Path):
    """Write a Parquet file of item and vector, for `--item-vectors`."""
    log = read_log(data)
    items = log.items[np.union1d(log.clicks.values, log.impressions.shown.values)]
    tokenizer, model = AutoTokenizer.from_pretrained(MODEL), AutoModel.from_pretrained(MODEL)
    lengths = [len(ids) for ids in tokenizer(items["title"].to_list())["input_ids"]]
    items = items[np.argsort(lengths, kind="stable")]
    vectors = []
    for part in items.iter_slices(BATCH):
        tokens = tokenizer(
            part["title"].to_list(), padding=True, truncation=True, return_tensors="pt"
        )
        states = model(**tokens).last_hidden_state * tokens["attention_mask"][..., None]
        vectors.append(torch.nn.functional.normalize(states.sum(1)).numpy())
    pl.DataFrame({"item": items["item"], "vector": np.concatenate(vectors)}).write_parquet(out)


if __name__ == "__main__":
    cyclopts.run(main)
