"""`resize_photos.py SIDE DATASET OUT`: resize with `datasets`' map, on every core.

`resize_photos.py pack FOLDERS DATASET` first stores class folders in its format.
"""

import io
import os
import sys
import tempfile
from pathlib import Path

os.environ["HF_HUB_OFFLINE"] = "1"

from PIL import Image

import datasets


def examples(folders):
    for label, folder in enumerate(sorted(Path(folders).iterdir())):
        for path in sorted(folder.iterdir()):
            yield {"image": {"bytes": path.read_bytes()}, "label": label, "file_name": path.name}


def pack(folders, out):
    value = datasets.Value
    columns = {"image": datasets.Image(), "label": value("int64"), "file_name": value("string")}
    with tempfile.TemporaryDirectory(dir=out) as cache:
        dataset = datasets.Dataset.from_generator(
            examples, datasets.Features(columns), cache, gen_kwargs={"folders": folders}
        )
        dataset.save_to_disk(out)


def resized(example, side):
    image = example["image"]
    scale = min(side / min(image.size), 1)
    size = round(image.width * scale), round(image.height * scale)
    # Left to itself, `datasets` would store a resized picture as a PNG, which is much slower.
    image.resize(size, Image.Resampling.BILINEAR).save(jpeg := io.BytesIO(), "JPEG", quality=90)
    return {"image": {"bytes": jpeg.getvalue(), "path": None}}


if __name__ == "__main__":
    side, source, out = sys.argv[1:]
    if side == "pack":
        pack(source, out)
    else:
        datasets.load_from_disk(source).map(
            resized,
            fn_kwargs={"side": int(side)},
            num_proc=os.cpu_count(),
            cache_file_name=f"{out}/small.arrow",
        )
