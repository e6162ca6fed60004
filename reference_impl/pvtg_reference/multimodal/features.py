"""A video's four modalities as the selector takes them. What is costly is computed once."""

import io
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np
import torch

from pvtg_bench import BenchError, Context, Video
from pvtg_bench.cache import Cache
from pvtg_bench.files import digest, file_digest
from pvtg_bench.images import CANONICAL_VERSION, Picture
from pvtg_bench.models import torch_device, unit
from pvtg_bench.models.weights import FOLDER_VARIABLE
from pvtg_bench.video import probe, read_audio
from pvtg_reference.multimodal import backbones
from pvtg_reference.multimodal.aesthetics import TwoColumns
from pvtg_reference.multimodal.backbones import NOTHING, VGG_MAXIMA, Vectors
from pvtg_reference.multimodal.candidates import Sampler, Times
from pvtg_reference.training import load_weights
from pvtg_reference.training.storage import WEIGHTS

MODALITIES = ("frames", "audio", "title", "description")
NONE = "none"
_VERSION = 1


@dataclass(frozen=True)
class Features:
    times: Times
    """Of the candidate frames."""
    inputs: dict[str, torch.Tensor]


@dataclass
class Extractor:
    context: Context
    text_model: str
    audio_model: str
    every: int
    keep: int
    key_frames_only: bool
    trained_filter: Path | None
    modalities: Collection[str] = MODALITIES

    def __post_init__(self) -> None:
        # Training comes back to each video in every epoch. A large set is read from disk again.
        self.features = lru_cache(maxsize=64)(self._features)
        self._file_digest = lru_cache(maxsize=None)(_checked_digest)

    def footage(self, video: Video) -> Path | None:
        return None if self.key_frames_only else video.path

    def texts(self, texts: Sequence[str]) -> Vectors:
        """One row for each text that is not blank."""
        written = [text.strip() for text in texts if text.strip()]
        if not written or self.text_model == NONE:
            return NOTHING
        try:
            return backbones.text_network(self.text_model)(written, self.context.device)
        except BenchError as error:
            reason = str(error).partition("\n")[0]
            raise BenchError(
                f"{reason}\nRun again with network access, or copy its files to "
                f"${FOLDER_VARIABLE}/{self.text_model}/. To train with another model, add --set "
                f"text_model=distilbert/distilbert-base-uncased; with no text, text_model={NONE}."
            ) from None

    def identities(self, video: Video) -> set[str]:
        """Digests of a video, whatever it is called: of its key frames, and of a file that is read.

        The first is the same with and without `key_frames_only`.
        """
        frames = digest(*(Picture.of(file).digest for file in video.keyframes))
        return {frames, self._file_digest(path)} if (path := self.footage(video)) else {frames}

    def _features(self, video: Video) -> Features:
        times, frames = self._candidates(video)
        readers: dict[str, Callable[[], Vectors]] = {
            "frames": lambda: frames,
            "audio": lambda: self._sound(video),
            "title": lambda: self.texts([video.title]),
            "description": lambda: self.texts([video.description]),
        }
        return Features(times, {m: torch.from_numpy(readers[m]()) for m in self.modalities})

    def _candidates(self, video: Video) -> tuple[Times, Vectors]:
        sampler = Sampler(self.every, self.keep, self._rate, self.context.device)
        if not (path := self.footage(video)):
            return sampler.of_key_frames(video)
        quality = self.context.protocol.quality.image_tower
        rater = (
            file_digest(self.trained_filter / WEIGHTS)
            if self.trained_filter
            else (quality.weights.identity, quality.version)
        )
        models = rater, VGG_MAXIMA.weights.identity, VGG_MAXIMA.version, CANONICAL_VERSION
        cache = Cache("candidate-frames", *models, self.every, self.keep, _VERSION)
        key = digest(self._file_digest(path), video.starts.tobytes(), video.ends.tobytes())
        times, frames = _remembered(cache, key, lambda: sampler.of_footage(video, path))
        return times, frames

    def _sound(self, video: Video) -> Vectors:
        path = self.footage(video)
        if not path or self.audio_model == NONE or not (facts := probe(path)).has_audio:
            return NOTHING
        weights = backbones.hub_weights(self.audio_model)

        def listen() -> list[Vectors]:
            samples = read_audio(path, backbones.SAMPLE_RATE)
            return [backbones.sound_steps(samples, facts.duration, weights, self.context.device)]

        cache = Cache("sound-steps", weights.identity, _VERSION)
        steps: Vectors = _remembered(cache, self._file_digest(path), listen)[0]
        return steps

    def _rate(self, pictures: Sequence[Picture], store: bool) -> Vectors:
        if self._filter:
            return self._filter.rate(pictures)
        quality, device = self.context.protocol.quality, self.context.device
        return quality.quality(unit(quality.image_tower(pictures, device, store=store)), device)

    @cached_property
    def _filter(self) -> TwoColumns | None:
        if not self.trained_filter:
            return None
        return load_weights(TwoColumns(), self.trained_filter).to(torch_device(self.context.device))


def _checked_digest(path: Path) -> str:
    probe(path)  # For its message, if the file is gone.
    return file_digest(path)


def _remembered(
    cache: Cache, key: str, compute: Callable[[], Sequence[np.ndarray]]
) -> list[np.ndarray]:
    if (stored := cache.get(key)) is None:
        np.savez(buffer := io.BytesIO(), *compute())
        cache.put(key, stored := buffer.getvalue())
    return list(np.load(io.BytesIO(stored)).values())
