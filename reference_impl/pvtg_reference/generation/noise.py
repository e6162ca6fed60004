"""A control for the personalization metrics: thumbnails that differ for no reason."""

from collections.abc import Iterator, Sequence

import numpy as np
from PIL import Image

from pvtg_bench import About, BenchError, Failure, Method, Query, Thumbnail
from pvtg_bench.files import stable_seed
from pvtg_bench.images import Picture


class Noise(Method):
    """It never reads a history, so IUD rewards it and `personal_gain` is 0 in expectation."""

    about = About(
        "A random frame, crop and colour cast for each user.", control=True, needs_pixels=True
    )

    def generate(self, queries: Sequence[Query]) -> Iterator[Thumbnail | Failure]:
        for query in queries:
            seed = stable_seed("noise", self.context.seed, query.user_id, query.video.id)
            random = np.random.default_rng(seed)
            shot = int(random.integers(len(query.video)))
            try:
                frame = Picture.of(query.video.keyframes[shot]).canonical()
            except BenchError as error:
                yield Failure(str(error))
                continue
            size = np.array(frame.size) * random.uniform(0.7, 1)
            left, top = random.random(2) * (frame.size - size)
            window = left, top, left + size[0], top + size[1]
            pixels = np.asarray(frame.resize(frame.size, box=window)) * random.uniform(0.7, 1.3, 3)
            yield Thumbnail(shot, Image.fromarray(pixels.clip(0, 255).astype(np.uint8)))
