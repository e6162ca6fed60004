"""What a layout is made of: stage 1's frames, each with its subject and faces, and the title."""

import json
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pvtg_bench.cache import Cache
from pvtg_bench.images import CANONICAL_VERSION, Picture, load_image, with_long_side
from pvtg_bench.video import KEYFRAME_SIDE, find_faces
from pvtg_reference.generation.subject import subject_masks
from pvtg_reference.layouts.geometry import (
    Array,
    Density,
    boxes_around,
    centres_of,
    hidden_shares,
    sizes_of,
)

_MAP_SIDE = 128
_BAR_LEVEL, _WIDEST_BAR = 20, 0.16
_FACES_VERSION = 1


@dataclass(frozen=True, eq=False)
class Still:
    """A frame, and what must stay in sight in it."""

    image: Image.Image
    subject: Density
    faces: Array

    @property
    def aspect(self) -> float:
        return self.image.width / self.image.height

    def occlusion(self, boxes: Array) -> Array:
        """The share of the subject that lies under a layout's boxes."""
        return np.asarray(self.subject.under(boxes).sum(axis=-1))

    def hidden_faces(self, boxes: Array) -> Array:
        """The largest share of any face that lies under a layout's boxes."""
        return np.asarray(hidden_shares(boxes, self.faces).sum(axis=-2).max(axis=-1, initial=0))

    def cropped(self, aspect: float, zoom: float = 1.0) -> "Still":
        """The window of this shape that keeps the faces and the most of the subject."""
        size = np.minimum((aspect / self.aspect, self.aspect / aspect), 1) / zoom
        shifts = np.linspace(-0.5, 0.5, 21)
        centres = 0.5 + np.stack(np.meshgrid(shifts, shifts), -1).reshape(-1, 1, 2) * (1 - size)
        windows = boxes_around(centres, size)
        off_centre = np.linalg.norm(centres[:, 0] - self.subject.centre, axis=-1)
        faces = 10 * hidden_shares(windows, self.faces).sum(axis=(-2, -1))
        return self.within(windows[np.argmax(self.occlusion(windows) + faces - off_centre), 0])

    def within(self, window: Array) -> "Still":
        values = Image.fromarray(self.subject.values.astype(np.float32))
        corner, size = np.tile(window[:2], 2), np.tile(sizes_of(window), 2)
        subject = Density(np.asarray(_crop(values, window), float))
        return Still(_crop(self.image, window), subject, (self.faces - corner) / size)


@dataclass(frozen=True, eq=False)
class Scene:
    background: Still
    insets: tuple[Still, ...]
    title: str

    @property
    def elements(self) -> int:
        return len(self.insets) + bool(self.title)

    @property
    def short_side(self) -> Array:
        """The canvas's short side, as a share of its width and of its height."""
        aspect = self.background.aspect
        return np.minimum((1 / aspect, aspect), 1)


def still_of(picture: Picture, device: str | None) -> Still:
    """A key frame without its black bars."""
    mask = with_long_side(Image.fromarray(subject_masks([picture], device)[0]), _MAP_SIDE)
    # A little weight everywhere, and more towards the middle, decides where the mask does not.
    across, down = (np.hanning(side + 2)[1:-1] for side in mask.size)
    subject = Density(np.asarray(mask, float).clip(0) + 0.1 * np.outer(down, across))
    source = picture.source
    image = source if isinstance(source, Image.Image) else load_image(source)
    image = with_long_side(image, KEYFRAME_SIDE) if max(image.size) > KEYFRAME_SIDE else image
    return Still(image, subject, _faces(picture)).within(_inside_bars(picture.canonical()))


def _faces(picture: Picture) -> Array:
    """The detector's boxes, grown to take in hair and chin."""
    image, cache = picture.canonical(), Cache("faces", CANONICAL_VERSION, _FACES_VERSION)
    if (found := cache.get(picture.digest)) is None:
        cache.put(picture.digest, found := json.dumps(find_faces(image)).encode())
    boxes = np.reshape(json.loads(found), (-1, 4)) / (image.size * 2)
    return boxes_around(centres_of(boxes), 1.2 * sizes_of(boxes))


def _inside_bars(image: Image.Image) -> Array:
    """Bars come in equal pairs, which tells them from a night sky."""
    lit = np.asarray(image.convert("L")) > _BAR_LEVEL
    bars = np.zeros(2)
    for axis in (0, 1):
        shown = lit.mean(axis=axis) > 0.02
        before, after = shown.argmax() / len(shown), shown[::-1].argmax() / len(shown)
        if 0 < (bar := max(before, after)) <= _WIDEST_BAR and abs(before - after) < 0.02:
            bars[axis] = bar + 1 / len(shown)
    return np.concatenate([bars, 1 - bars])


def _crop(image: Image.Image, box: Array) -> Image.Image:
    left, top, right, bottom = np.rint(box.clip(0, 1) * (image.size * 2)).astype(int).tolist()
    left, top = min(left, image.width - 1), min(top, image.height - 1)
    return image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
