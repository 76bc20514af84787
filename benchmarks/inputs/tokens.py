"""Rows of 50 token ids, as lists of numbers and as the same numbers in a text."""

import json
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

_ROWS_PER_GROUP = 10_000


def write_tables(folder: Path, count: int) -> None:
    """Write `arrays` and `text`, each as JSON Lines, Parquet and NumPy's .npy."""
    tokens = np.random.default_rng(0).integers(50_000, size=(count, 50))
    texts = np.array([" ".join(map(str, row.tolist())) for row in tokens], "S")
    for name, stored, cells in (
        ("arrays", tokens, tokens.tolist()),
        ("text", texts, list(map(bytes.decode, texts))),
    ):
        np.save(folder / f"{name}.npy", stored)
        table = pa.table({"id": range(count), "tokens": cells})
        pq.write_table(table, folder / f"{name}.parquet", row_group_size=_ROWS_PER_GROUP)
        with (folder / f"{name}.jsonl").open("w") as file:
            for number, cell in enumerate(cells):
                print(json.dumps({"id": number, "tokens": cell}), file=file)
