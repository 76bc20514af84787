"""Made-up pictures that pass for photos: sharp, with contrast, and no two alike."""

import numpy as np
from PIL import Image


def scene(seed, size=(320, 240)):
    """Patches of colour at three scales."""
    random = np.random.default_rng(seed)
    layers = [
        Image.fromarray(random.integers(0, 256, (cells, cells, 3), np.uint8)).resize(size, method)
        for cells, method in ((5, Image.BICUBIC), (14, Image.BICUBIC), (37, Image.NEAREST))
    ]
    return Image.blend(Image.blend(layers[0], layers[1], 0.4), layers[2], 0.25)
