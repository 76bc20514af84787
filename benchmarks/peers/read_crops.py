"""Read photos as shuffled batches of 224 pixels: read_crops.py READER random|center FOLDER.

Every reader gives uint8 pictures and labels, antialiases, and uses all cores. `random` is the usual
random resized crop with a flip; `center` is "resize to 256, crop 224", done in one step.
"""

import io
import json
import math
import os
import random
import sys
import time
from pathlib import Path

SIDE, BATCH, TRIES = 224, 64, 10
SCALE, RATIO, FRACTION = (0.08, 1.0), (3 / 4, 4 / 3), 0.875
CORES = len(os.sched_getaffinity(0))


def with_shardwright(way, folder):
    import shardwright
    from shardwright.decode import CenterCrop, RandomResizedCrop

    crops = {
        "random": RandomResizedCrop(SIDE, flip=True),
        "center": CenterCrop(SIDE, fraction=FRACTION),
    }
    how = {"batch_size": BATCH, "as_supervised": True, "decoders": {"image": crops[way]}}
    data = shardwright.load("photos", data_dir=folder, split="train", download=False, **how)
    return data.iterator(shuffle_seed=0)


def window(way, width, height):
    for _ in range(TRIES if way == "random" else 0):
        area = width * height * random.uniform(*SCALE)
        ratio = math.exp(random.uniform(*map(math.log, RATIO)))
        wide, tall = math.sqrt(area * ratio), math.sqrt(area / ratio)
        if wide <= width and tall <= height:
            left, top = random.uniform(0, width - wide), random.uniform(0, height - tall)
            return left, top, left + wide, top + tall
    side = min(width, height) * (FRACTION if way == "center" else 1)
    return (width - side) / 2, (height - side) / 2, (width + side) / 2, (height + side) / 2


def by_pillow(way, file):
    import numpy as np
    from PIL import Image

    image = Image.open(file)
    image = image if image.mode == "RGB" else image.convert("RGB")
    image = image.resize((SIDE, SIDE), Image.BILINEAR, window(way, *image.size))
    if way == "random" and random.random() < 0.5:
        image = image.transpose(Image.FLIP_LEFT_RIGHT)
    return np.array(image)


def with_dataloader(way, folder):
    from torch.utils.data import DataLoader

    classes = enumerate(sorted(Path(folder).iterdir()))
    items = [(path, label) for label, each in classes for path in sorted(each.iterdir())]

    class Photos:
        def __len__(self):
            return len(items)

        def __getitem__(self, index):
            return by_pillow(way, items[index][0]), items[index][1]

    return DataLoader(Photos(), BATCH, shuffle=True, num_workers=CORES)


def with_litdata(way, folder):
    from litdata import StreamingDataLoader, StreamingDataset

    def decode(example):
        return by_pillow(way, io.BytesIO(example["image"])), example["label"]

    data = StreamingDataset(folder, shuffle=True, transform=decode)
    return StreamingDataLoader(data, batch_size=BATCH, num_workers=CORES)


def with_tf(way, folder):
    import tensorflow as tf

    def tf_window(size):
        """Top, left, height and width. The last try is the central square, which always fits."""
        square = tf.fill([2], tf.reduce_min(size))
        if way == "center":
            return tf.concat([(size - square * FRACTION) / 2, square * FRACTION], 0)
        area = tf.reduce_prod(size) * tf.random.uniform([TRIES], *SCALE)
        ratio = tf.exp(tf.random.uniform([TRIES], *map(math.log, RATIO)))
        tries = tf.concat([tf.sqrt(tf.stack([area / ratio, area * ratio], 1)), [square]], 0)
        part = tries[tf.argmax(tf.reduce_all(tries <= size, 1))]
        return tf.concat([(size - part) * tf.random.uniform([2]), part], 0)

    def decode(record):
        kinds = {"image": tf.string, "label": tf.int64}
        entries = {name: tf.io.FixedLenFeature((), kind) for name, kind in kinds.items()}
        example = tf.io.parse_single_example(record, entries)
        size = tf.cast(tf.image.extract_jpeg_shape(example["image"])[:2], tf.float32)
        part = tf.io.decode_and_crop_jpeg(example["image"], tf.cast(tf_window(size), tf.int32), 3)
        image = tf.cast(tf.image.resize(part, (SIDE, SIDE), antialias=True), tf.uint8)
        return tf.image.random_flip_left_right(image) if way == "random" else image, example[
            "label"
        ]

    records = tf.data.TFRecordDataset(sorted(map(str, Path(folder).rglob("*-train.tfrecord-*"))))
    data = records.shuffle(1000).map(decode, tf.data.AUTOTUNE, deterministic=False)
    return data.batch(BATCH).prefetch(tf.data.AUTOTUNE)


def main(reader, way, folder):
    batches = globals()[f"with_{reader}"](way, folder)
    # The rates leave imports out; the process's times have them.
    start, cpu, count = time.perf_counter(), sum(os.times()[:4]), 0
    for images, labels in batches:
        assert tuple(images.shape) == (len(labels), SIDE, SIDE, 3)
        count += len(labels)
    return {
        "pictures": count,
        "pictures/s": count / (time.perf_counter() - start),
        "CPU ms a picture": (sum(os.times()[:4]) - cpu) * 1000 / count,
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
