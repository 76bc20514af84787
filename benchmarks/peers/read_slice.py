"""Count the bytes that train[:1%] moves from an emulated bucket: read_slice.py DATA_DIR OUT."""

import json
import os
import shutil
import sys
from pathlib import Path

import shardwright
from shardwright.stores import store_for

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))


def main(data_dir, out):
    from support.gcs_front import Front

    with Front(out) as gcs:
        os.environ.update(gcs.environment, SHARDWRIGHT_BUCKET=gcs.root)
        for name, _ in store_for(data_dir).walk(f"{data_dir}/photos"):
            target = f"{gcs.root}/datasets/photos/{name}"
            with open(f"{data_dir}/photos/{name}", "rb") as file:  # noqa: SIM117
                with store_for(target).writer(target) as copy:
                    shutil.copyfileobj(file, copy)
        gcs.requests.clear()
        data, info = shardwright.load(
            "photos", split="train[:1%]", data_dir=out, try_gcs=True, download=False, with_info=True
        )
        count = sum(1 for _ in data)
        share = gcs.bytes_downloaded / info.splits["train"].num_bytes
        return {"examples": count, "requests": len(gcs.requests), "moved %": round(100 * share, 3)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
