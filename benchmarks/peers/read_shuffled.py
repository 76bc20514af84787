"""Read shuffled epochs of photos: read_shuffled.py DATA_DIR DECODER EPOCHS WAY."""

import json
import multiprocessing
import os
import shutil
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

import shardwright
from shardwright.stores import store_for

sys.path.insert(0, str(Path(__file__).parents[2] / "tests"))

LATENCY = 0.03


def read(data_dir, decoder, epochs, block_shuffle):
    decoders = {"image": shardwright.decode.RandomResizedCrop(224) if decoder == "crop" else "skip"}
    data = shardwright.load(
        "photos", split="all", data_dir=data_dir, download=False, batch_size=64, decoders=decoders
    )
    process, peaks, count = psutil.Process(), [0] * epochs, 0
    start, cpu = time.perf_counter(), time.process_time()
    batches = data.iterator(shuffle_seed=0, epochs=epochs, block_shuffle=block_shuffle)
    for step, batch in enumerate(batches):
        count += len(batch["label"])
        peaks[step // len(data)] = max(peaks[step // len(data)], process.memory_info().rss)
    return {
        "examples": count,
        "examples/s": round(count / (time.perf_counter() - start)),
        "reader CPU s": round(time.process_time() - cpu, 1),
        "first half's peak MB": max(peaks[: epochs // 2]) // 10**6,
        "second half's peak MB": max(peaks[epochs // 2 :]) // 10**6,
    }


def main(data_dir, decoder, epochs, way):
    if way == "local":
        return read(data_dir, decoder, int(epochs), None)
    from support.gcs_front import Front

    # From a folder, the emulator would read a whole shard for each request.
    with Front() as gcs:
        os.environ.update(gcs.environment)
        for name, _ in store_for(data_dir).walk(f"{data_dir}/photos"):
            target = f"{gcs.root}/photos/{name}"
            with open(f"{data_dir}/photos/{name}", "rb") as file:  # noqa: SIM117
                with store_for(target).writer(target) as copy:
                    shutil.copyfileobj(file, copy)
        gcs.requests.clear()
        gcs.fail(lambda request: time.sleep(LATENCY), times=None)
        # In its own process, the reader shares neither memory nor the GIL with the emulator.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            result = pool.submit(read, gcs.root, decoder, int(epochs), way == "bucket").result()
        return {**result, "records/request": round(result["examples"] / len(gcs.requests), 1)}


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
