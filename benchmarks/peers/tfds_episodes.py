"""`tfds_episodes.py FOLDER OUT`: a plain TFDS builder that turns a LeRobot dataset into RLDS."""

import sys
from pathlib import Path

import av
import numpy as np
import pyarrow.parquet as pq
import tensorflow_datasets as tfds

folder, out = Path(sys.argv[1]), sys.argv[2]


class Episodes(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        joints = tfds.features.Tensor(shape=(44,), dtype=np.float32)
        top = tfds.features.Image(shape=(256, 256, 3), encoding_format="jpeg")
        step = {"observation": {"top": top, "state": joints}, "action": joints}
        step |= dict.fromkeys(("is_first", "is_last", "is_terminal"), np.bool_)
        steps = tfds.features.Dataset(step | {"language_instruction": tfds.features.Text()})
        features = tfds.features.FeaturesDict({"steps": steps})
        return tfds.core.DatasetInfo(builder=self, features=features)

    def _split_generators(self, dl_manager):
        return {"train": self._generate_examples()}

    def _generate_examples(self):
        for path in sorted(folder.glob("data/*/*.parquet")):
            [video] = folder.glob(f"videos/*/*/{path.stem}.mp4")
            with av.open(video) as opened:
                frames = [frame.to_ndarray(format="rgb24") for frame in opened.decode(video=0)]
            rows = pq.read_table(path).to_pylist()
            steps = [
                {
                    "observation": {"top": frames[at], "state": row["observation.state"]},
                    "action": row["action"],
                    "is_first": at == 0,
                    "is_last": at == len(rows) - 1,
                    "is_terminal": at == len(rows) - 1,
                    "language_instruction": "pick the pear",
                }
                for at, row in enumerate(rows)
            ]
            yield path.stem, {"steps": steps}


config = tfds.download.DownloadConfig(try_download_gcs=False)
Episodes(data_dir=out).download_and_prepare(download_config=config)
