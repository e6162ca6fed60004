"""The filter model (section 4.2): a two-column network that predicts an image's mean rating."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from pvtg_bench import Context
from pvtg_bench.cache import Cache
from pvtg_bench.files import digest, write_atomic
from pvtg_bench.images import CANONICAL_VERSION, Picture
from pvtg_bench.models import exact_inference, in_batches
from pvtg_bench.models.pixels import IMAGENET, normalised, squashed, with_short_side
from pvtg_bench.parallel import parallel_map
from pvtg_reference.multimodal.ratings import Ratings
from pvtg_reference.training import Schedule, Task, held_out, train
from pvtg_reference.training.storage import WEIGHTS

SIDE = 224
_VERSION = 1


class TwoColumns(nn.Module):
    def __init__(self, mean_rating: float = 0.0) -> None:
        super().__init__()
        self.whole, self.detail = _column(), _column()
        self.rating = nn.Linear(128, 1)
        nn.init.constant_(self.rating.bias, mean_rating)

    def forward(self, pictures: Sequence[Picture]) -> Tensor:
        """The local view is a random crop in training, and the centre afterwards."""
        shape = len(pictures), 2
        places = (torch.rand(shape) if self.training else torch.full(shape, 0.5)).tolist()
        pairs = parallel_map(lambda job: views(*job), zip(pictures, places, strict=True))
        pixels = torch.from_numpy(np.stack(list(pairs), axis=1)).to(self.rating.weight.device)
        whole, detail = (normalised(view, IMAGENET) for view in pixels)
        ratings: Tensor = self.rating(torch.cat([self.whole(whole), self.detail(detail)], dim=1))
        return ratings[:, 0]

    def rate(self, pictures: Sequence[Picture]) -> NDArray[np.float32]:
        with exact_inference():
            return torch.cat(list(in_batches(self, pictures, 16))).cpu().numpy()


def _column() -> nn.Module:
    """The paper's final choice: two blocks, no batch normalisation, no pooling in the second."""
    return nn.Sequential(
        nn.Conv2d(3, 32, 3, padding=1),
        nn.MaxPool2d(2),
        nn.ReLU(),
        nn.Conv2d(32, 64, 3, padding=1),
        nn.ReLU(),
        nn.AdaptiveAvgPool2d(1),
        nn.Flatten(),
    )


def views(picture: Picture, place: Sequence[float]) -> NDArray[np.uint8]:
    """The global view, and the local one at `place`: from (0, 0), top left, to (1, 1)."""
    image = picture.canonical()
    large = np.asarray(image if min(image.size) >= SIDE else with_short_side(image, SIDE))
    left, top = np.rint(np.subtract(large.shape[1::-1], SIDE) * place).astype(int)
    return np.stack([squashed(image, SIDE), large[top : top + SIDE, left : left + SIDE]])


def train_filter(ratings: Ratings, epochs: int, context: Context, folder: Path) -> None:
    """Leave the weights in `folder`. The same ratings are learned once, since AVA takes hours."""
    schedule = Schedule(epochs=epochs, batch_size=16, learning_rate=1e-3)
    cache = Cache("aesthetic-filter", schedule, context.seed, CANONICAL_VERSION, _VERSION)
    key = digest(*(picture.digest for picture in ratings.pictures), ratings.means.tobytes())
    if weights := cache.get(key):
        write_atomic(folder / WEIGHTS, weights)
        return
    learned, checked = held_out([picture.digest for picture in ratings.pictures])

    def loss(model: TwoColumns, numbers: Sequence[int]) -> Tensor:
        rows = [learned[number] for number in numbers]
        rated: Tensor = model([ratings.pictures[row] for row in rows])
        return (rated - torch.from_numpy(ratings.means[rows]).to(rated.device)).square()

    def validate(model: TwoColumns) -> float:
        rated = model.rate([ratings.pictures[row] for row in checked])
        return -float(np.square(rated - ratings.means[checked]).mean())

    mean = float(ratings.means[learned].mean())
    task = Task(lambda: TwoColumns(mean), [1] * len(learned), loss, validate if checked else None)
    train(task, schedule, context, folder)
    cache.put(key, (folder / WEIGHTS).read_bytes())
