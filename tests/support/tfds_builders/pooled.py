"""A builder that encodes in a pool of its own, and drives TFDS's writer itself."""

from multiprocessing.pool import ThreadPool

import numpy as np
import tensorflow_datasets as tfds
from tensorflow_datasets.core import example_serializer, writer


def episode(number):
    steps = [{"action": np.float32([number, step])} for step in range(3 + number % 4)]
    return f"episode {number}", {"steps": steps}


class Pooled(tfds.core.GeneratorBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        step = {"action": tfds.features.Tensor(shape=(2,), dtype=np.float32)}
        features = tfds.features.FeaturesDict({"steps": tfds.features.Dataset(step)})
        return tfds.core.DatasetInfo(builder=self, features=features)

    def _split_generators(self, dl_manager):
        return {"train": range(20), "val": range(20, 25)}

    def _generate_examples(self):
        raise NotImplementedError

    def _download_and_prepare(self, dl_manager, download_config):
        features, splits = self.info.features, []
        for name, numbers in self._split_generators(dl_manager).items():
            template = self._get_filename_template(split_name=name)
            shards = writer.Writer(
                serializer=example_serializer.ExampleSerializer(features.get_serialized_info()),
                filename_template=template,
                hash_salt=name,
                disable_shuffling=False,
                example_writer=self._example_writer(),
            )
            with ThreadPool(2) as pool:
                for key, example in pool.map(episode, numbers):
                    shards.write(key, features.encode_example(example))
            lengths, size = shards.finalize()
            splits.append(tfds.core.SplitInfo(name, lengths, size, filename_template=template))
        self.info.set_splits(tfds.core.SplitDict(splits))
