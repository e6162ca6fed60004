"""An editor for a CPU. It carries out a plan's typed operations as a photographer would."""

import numpy as np
from PIL import Image

from pvtg_bench.files import stable_seed
from pvtg_bench.images import CANONICAL_SIDE, Picture, with_long_side
from pvtg_reference.generation.calls import CallFailed
from pvtg_reference.generation.captions import captioned, font_for
from pvtg_reference.generation.editors import framing, lighting
from pvtg_reference.generation.editors.editor import Cleaning, Editor, Job, opened
from pvtg_reference.generation.plan import Background, Edit, Fusion, Topic
from pvtg_reference.generation.subject import SUBJECT, subject_masks

RAYS, SPARKLES = "rays of light", "sparkles"
"""The only topic elements that this editor can draw."""
_LARGEST_SIDE = 1280
_VERSION = 2


class PhotographicEditor(Editor):
    name = "photographic"
    letters_reliably = True

    @property
    def identity(self) -> str:
        return f"{self.name} {_VERSION} {SUBJECT.weights.identity} {SUBJECT.version}"

    def can_letter(self, caption: str) -> bool:
        return font_for(caption) is not None

    def render(self, job: Job) -> Image.Image:
        if isinstance(job.task, Edit):
            return self._edited(job, job.task)
        image = _working_copy(job.images[0])
        if isinstance(job.task, Cleaning):
            pixels = lighting.as_pixels(image)
            window = framing.without_overlays(pixels, job.attempt)
            return lighting.as_image(framing.cropped(pixels, window))
        if (lettered := captioned(image, job.task.caption)) is None:
            raise CallFailed("no font has the caption's letters")
        return lettered

    def _edited(self, job: Job, edit: Edit) -> Image.Image:
        frames = [_working_copy(picture) for picture in job.images]
        pixels, *others = map(lighting.as_pixels, frames)
        masks = [
            np.asarray(Image.fromarray(mask).resize(frame.size, Image.Resampling.BILINEAR))[
                ..., None
            ]
            for mask, frame in zip(subject_masks(job.images, self.device), frames, strict=True)
        ]
        kinds = {getattr(operation, "kind", None) for operation in edit.operations}
        # Not the job's own seed: a frame's levels then differ only by their operations.
        random = np.random.default_rng(stable_seed(job.images[0].digest, job.attempt, job.run_seed))

        window = framing.within_bars(pixels, masks[0])
        pixels, mask = framing.cropped(pixels, window), framing.cropped(masks[0], window)
        if kinds & {"enlarge", "shift"}:
            # A retry holds back, since a rejected edit has most often cut into the subject.
            slack = 0.75**job.attempt
            window = framing.around_subject(mask, "enlarge" in kinds, "shift" in kinds, slack)
            pixels, mask = framing.cropped(pixels, window), framing.cropped(mask, window)
        if "brighten" in kinds:
            pixels = lighting.brightened(pixels, mask)
        if "sharpen" in kinds:
            pixels = lighting.sharpened(pixels, mask)
        if "blur" in kinds:
            pixels = lighting.defocused(pixels, mask, radius=4 + 2 * job.attempt)
        if "dim" in kinds:
            pixels = lighting.dimmed(pixels, mask, depth=0.2)
        for operation in edit.operations:
            if isinstance(operation, Background) and operation.colour != "none":
                pixels = lighting.graded(pixels, mask, operation.colour)
        topics = [o.element for o in edit.operations if isinstance(o, Topic)]
        if RAYS in topics:
            pixels = lighting.with_rays(pixels, mask, random)
        if SPARKLES in topics:
            pixels = lighting.with_sparkles(pixels, mask, random)
        if fusion := next((o for o in edit.operations if isinstance(o, Fusion)), None):
            place = edit.support.index(fusion.frame)
            pixels = framing.with_inset(pixels, mask, others[place], masks[place + 1])
        return lighting.as_image(pixels)


def _working_copy(picture: Picture) -> Image.Image:
    image = opened(picture)
    return with_long_side(image, min(max(*image.size, CANONICAL_SIDE), _LARGEST_SIDE))
