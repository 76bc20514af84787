"""What a seed must give on any NumPy, so that a job can resume in another environment."""

import shardwright
from shardwright.decode import RandomResizedCrop


def seeded_values(**where):
    how = {"features": ["n", "image"], "decoders": RandomResizedCrop(2, flip=True), **where}
    splits = shardwright.load("specimens", split=["train", "test"], **how)
    mixed = shardwright.mix(splits, [1, 3])
    orders = [mixed.iterator(shuffle_seed=7, epochs=2, block_shuffle=b) for b in (False, True)]
    crops = [[int(each["n"]), each["image"].tolist()] for order in orders for each in order]
    episodes = shardwright.load("specimens", split="train", features=["n", "steps"], **where)
    windows = episodes.windows(2, seed=7).iterator(epochs=2)
    return [
        crops,
        [[int(w["n"]), w["steps"]["reward"].tolist(), w["mask"].tolist()] for w in windows],
    ]
