"""A builder that says which examples go into which shard."""

from functools import partial

import numpy as np
import tensorflow_datasets as tfds


def counting_down(start):
    for number in range(start, start - 3, -1):
        yield number, {"number": number}


class ByShard(tfds.core.ShardBasedBuilder):
    VERSION = tfds.core.Version("1.0.0")

    def _info(self):
        features = tfds.features.FeaturesDict({"number": np.int64})
        return tfds.core.DatasetInfo(builder=self, features=features)

    def _shard_iterators_per_split(self, dl_manager):
        return {"train": [partial(counting_down, 9), partial(counting_down, 19)]}
