"""A retriever with nothing to train: the shots that look most like what the user liked before."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from pvtg_bench import About, Method, Query


class Similarity(Method):
    about = About("Closeness to the user's history, else to the title.", needs_pixels=True)

    def score(self, queries: Sequence[Query]) -> Iterator[ArrayLike]:
        for query in queries:
            # Each earlier video has one vote, however long its highlights are.
            liked = [view.features.mean(axis=0) for view in query.history]
            taste = np.mean(liked, axis=0) if liked else query.video.title_features
            # A matrix product rounds by row position, and would break ties between equal frames.
            yield (query.video.features * taste).sum(axis=1)
