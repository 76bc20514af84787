"""One video or pose file as a dataset: `recording.py build|read|tfds FILE FOLDER`."""

import json
import sys
from pathlib import Path


def build(file: Path, folder: Path) -> None:
    from shardwright import Dataset, api, features
    from shardwright.options import Options

    class Recording(Dataset):
        name = "recording"

        def features(self):
            return {"take": features.Pose() if file.suffix == ".pose" else features.Video()}

        def examples(self, split, files):
            yield file.name, {"take": file}

    api.build(Recording(), Options(data_dir=str(folder), offline=True))


def build_with_tfds(file: Path, folder: Path) -> None:
    """Needs the ffmpeg program."""
    import tensorflow_datasets as tfds

    tfds.dataset_builders.store_as_tfds_dataset(
        name="recording",
        version="1.0.0",
        features=tfds.features.FeaturesDict({"take": tfds.features.Video((None, 360, 640, 3))}),
        split_datasets={"train": [(file.name, {"take": str(file)})]},
        data_dir=str(folder),
        download_config=tfds.download.DownloadConfig(try_download_gcs=False),
    )


def read(folder: Path) -> int:
    import shardwright

    examples = shardwright.load("recording", split="train", data_dir=folder)
    return sum(1 for example in examples for _ in example["take"])


if __name__ == "__main__":
    task, file, folder = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])
    if task == "read":
        print(json.dumps({"frames": read(folder)}))
    else:
        {"build": build, "tfds": build_with_tfds}[task](file, folder)
        stored = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
        print(json.dumps({"stored / source": round(stored / file.stat().st_size, 3)}))
