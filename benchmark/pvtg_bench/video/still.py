"""A frame with what must stay in sight in it, and crops that keep that. No model is needed."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image, ImageFilter

from pvtg_bench.images import with_long_side
from pvtg_bench.video.boxes import Array, Density, boxes_around, centres_of, hidden_shares, sizes_of
from pvtg_bench.video.faces import find_faces

_MAP_SIDE = 128
_BAR_LEVEL, _WIDEST_BAR = 20, 0.4
_LEAST_KEPT = 0.7


@dataclass(frozen=True, eq=False)
class Still:
    """Places are shares of the image's width and height, so they hold at any resolution."""

    image: Image.Image
    subject: Density
    faces: Array

    @classmethod
    def of(cls, image: Image.Image, mask: ArrayLike | None = None) -> Still:
        """`mask` is a map of the subject from 0 to 1, of any size. The default is `saliency`."""
        small = with_long_side(image, _MAP_SIDE)
        values = np.asarray(saliency(small) if mask is None else mask, np.float32)
        values = np.asarray(Image.fromarray(values).resize(small.size, Image.Resampling.BILINEAR))
        # A little weight everywhere, and more towards the middle, decides where the map does not.
        subject = Density(values.clip(0) + 0.02 * _centre_bias(*small.size))
        found = np.reshape(find_faces(image), (-1, 4)) / (image.size * 2)
        # The detector's boxes leave out hair and chin.
        return cls(image, subject, boxes_around(centres_of(found), 1.3 * sizes_of(found)))

    @property
    def aspect(self) -> float:
        return self.image.width / self.image.height

    def occlusion(self, boxes: Array) -> Array:
        """The share of the subject that lies under a layout's boxes."""
        return np.asarray(self.subject.under(boxes).sum(axis=-1))

    def hidden_faces(self, boxes: Array) -> Array:
        """The largest share of any face that lies under a layout's boxes."""
        return np.asarray(hidden_shares(boxes, self.faces).sum(axis=-2).max(axis=-1, initial=0))

    def without_bars(self) -> Still:
        """The picture inside any black bars, at the frame's size unless that would lose much."""
        inner = self.within(inside_bars(self.image))
        kept = min(inner.aspect / self.aspect, self.aspect / inner.aspect)
        return inner if kept < _LEAST_KEPT else inner.cropped(self.aspect).resized(self.image.size)

    def fitted(self, size: tuple[int, int]) -> Still:
        """Without bars, cropped round the subject to this width and height."""
        return self.within(inside_bars(self.image)).cropped(size[0] / size[1]).resized(size)

    def resized(self, size: tuple[int, int]) -> Still:
        return replace(self, image=self.image.resize(size, Image.Resampling.LANCZOS))

    def window(self, aspect: float, zoom: float = 1.0) -> Array:
        """The box of this shape that keeps the faces and the most of the subject."""
        size = np.minimum((aspect / self.aspect, self.aspect / aspect), 1) / zoom
        shifts = np.linspace(-0.5, 0.5, 21)
        centres = 0.5 + np.stack(np.meshgrid(shifts, shifts), -1).reshape(-1, 1, 2) * (1 - size)
        windows = boxes_around(centres, size)
        off_centre = abs(centres[:, 0] - self.subject.centre) @ (0.5, 0.1)
        faces = 10 * (hidden_shares(windows, self.faces) ** 4).sum(axis=(-2, -1))
        # What is lost above is likely a head, so it counts for more than what is lost below.
        above = np.where([False, False, False, True], windows[..., [1]], (0, 0, 1, 1))
        merit = self.occlusion(windows) - 12 * self.occlusion(above) + faces - off_centre
        return np.asarray(windows[np.argmax(merit), 0])

    def cropped(self, aspect: float, zoom: float = 1.0) -> Still:
        return self.within(self.window(aspect, zoom))

    def within(self, window: Array) -> Still:
        values = Image.fromarray(self.subject.values.astype(np.float32))
        corner, size = np.tile(window[:2], 2), np.tile(sizes_of(window), 2)
        subject = Density(np.asarray(_crop(values, window), float))
        return Still(_crop(self.image, window), subject, (self.faces - corner) / size)


def saliency(image: Image.Image) -> Array:
    """From 0 to 1: fine detail, in colours that the upper and side borders do not have."""
    colours = np.asarray(image.filter(ImageFilter.GaussianBlur(1)).convert("YCbCr"), float)
    colours = colours * (0.5, 1, 1)
    border = np.concatenate([colours[0], colours[:, 0], colours[:, -1]])[::4]
    novelty = np.quantile(np.linalg.norm(colours[:, :, None] - border, axis=-1), 0.15, axis=-1)
    edges = np.pad(np.asarray(image.convert("L").filter(ImageFilter.FIND_EDGES))[1:-1, 1:-1], 1)
    detail = np.asarray(Image.fromarray(edges).filter(ImageFilter.GaussianBlur(4)), float)
    values = novelty * np.sqrt(detail[: image.height, : image.width] + 1)
    values *= 0.3 + _centre_bias(*image.size)
    return np.asarray((values / max(np.quantile(values, 0.98), 1e-6)).clip(0, 1) ** 2)


def inside_bars(image: Image.Image) -> Array:
    """Bars come in equal pairs and end in a straight edge, unlike the dark round a lit thing."""
    lit = np.asarray(image.convert("L")) > _BAR_LEVEL
    bars = np.zeros(2)
    for axis in (0, 1):
        shares = lit.mean(axis=axis)
        shown, length = shares > 0.1, len(shares)
        before, after = int(shown.argmax()), int(shown[::-1].argmax())
        # Compression smears the edge over a row or two.
        bar = max(before, after) + max(1, length // 240)
        if min(before, after) and bar <= _WIDEST_BAR * length and abs(before - after) < length / 40:
            straight = max(shares[bar], shares[-bar - 1]) > 0.4 * shares.max()
            bars[axis] = bar / length if straight else 0
    return np.concatenate([bars, 1 - bars])


def _centre_bias(width: int, height: int) -> Array:
    return np.outer(np.hanning(height + 2)[1:-1], np.hanning(width + 2)[1:-1])


def _crop(image: Image.Image, box: Array) -> Image.Image:
    left, top, right, bottom = np.rint(box.clip(0, 1) * (image.size * 2)).astype(int).tolist()
    left, top = min(left, image.width - 1), min(top, image.height - 1)
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
