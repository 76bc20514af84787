"""Read shuffled batches of windows of steps: read_windows.py READER FOLDER SIZE EPOCHS [BUFFER].

Both readers give the same features, pad alike, and use all cores.
"""

import json
import sys
import time

import numpy as np
import psutil

BATCH = 64
STEP_FEATURES = ("action", "observation", "language_instruction")


def with_shardwright(folder, size, epochs):
    import shardwright

    chosen = ["episode_metadata/episode_index", *(f"steps/{name}" for name in STEP_FEATURES)]
    data = shardwright.load(folder, split="train", features=chosen, batch_size=BATCH)
    return data.windows(size, history=size - 1).iterator(epochs=epochs)


def with_tf(folder, size, epochs, buffer):
    """As dlimp and Octo do it: undecoded steps, gather, flatten, shuffle, decode, batch."""
    import tensorflow as tf
    import tensorflow_datasets as tfds

    def windows(episode):
        steps = {name: episode["steps"][name] for name in STEP_FEATURES}
        length = tf.shape(steps["action"])[0]
        places = tf.range(length)[:, None] + tf.range(1 - size, 1)
        number = tf.repeat(episode["episode_metadata"]["episode_index"], length)
        return {
            "steps": tf.nest.map_structure(lambda x: tf.gather(x, tf.maximum(places, 0)), steps),
            "mask": places >= 0,
            "episode_metadata": {"episode_index": number},
        }

    def decode(window):
        seen = window["steps"]["observation"]
        seen["top"] = tf.stack(
            [tf.io.decode_jpeg(each, 3) for each in tf.unstack(seen["top"], size)]
        )
        return window

    episodes = tfds.builder_from_directory(folder).as_dataset(
        split="train",
        shuffle_files=True,
        decoders={"steps": tfds.decode.SkipDecoding()},
        read_config=tfds.ReadConfig(skip_prefetch=True, try_autocache=False),
    )
    auto = tf.data.AUTOTUNE
    data = episodes.map(windows, auto).interleave(tf.data.Dataset.from_tensor_slices, 4)
    data = data.shuffle(buffer).map(decode, auto).batch(BATCH).repeat(epochs)
    options = tf.data.Options()
    options.deterministic, options.autotune.ram_budget = False, 1 << 30
    return data.prefetch(2).with_options(options).as_numpy_iterator()


def main(reader, folder, *numbers):
    __import__("tensorflow" if reader == "tf" else "shardwright")  # The rates leave imports out.
    process, memory, mixed, count = psutil.Process(), [], [], 0
    start, cpu = time.perf_counter(), time.process_time()
    for batch in globals()[f"with_{reader}"](folder, *map(int, numbers)):
        assert batch["steps"]["observation"]["top"].shape == (*batch["mask"].shape, 256, 256, 3)
        count += len(batch["mask"])
        mixed.append(len(np.unique(batch["episode_metadata"]["episode_index"])))
        memory.append(process.memory_info().rss // 10**6)
    return {
        "windows": count,
        "windows/s": round(count / (time.perf_counter() - start)),
        "CPU ms a window": (time.process_time() - cpu) * 1000 / count,
        "episodes in a batch": np.mean(mixed),
        "first half's peak MB": max(memory[: len(memory) // 2]),
        "second half's peak MB": max(memory[len(memory) // 2 :]),
    }


if __name__ == "__main__":
    print(json.dumps(main(*sys.argv[1:])))
