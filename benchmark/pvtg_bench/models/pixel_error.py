"""The mean squared error of two images, as 8-bit RGB at 224 x 224."""

from functools import lru_cache

import numpy as np

from pvtg_bench.cache import Cache
from pvtg_bench.images import CANONICAL_VERSION, Picture
from pvtg_bench.models.pixels import squashed

SIDE = 224


@lru_cache(maxsize=1 << 14)
def pixel_error(image: Picture, reference: Picture) -> float:
    cache, key = Cache("pixel-error", SIDE, CANONICAL_VERSION), image.digest + reference.digest
    if (known := cache.get(key)) is not None:
        return float(known)
    first, second = (squashed(picture.canonical(), SIDE) for picture in (image, reference))
    error = float(np.mean(np.square(first.astype(np.int32) - second)))
    cache.put(key, repr(error).encode())
    return error
