"""Pictures at their own size, as editors take and give them."""

from dataclasses import dataclass

from PIL import Image

from pvtg_bench.images import Picture, load_image
from pvtg_bench.video.still import Still


@dataclass(frozen=True, eq=False)
class StillPicture(Picture):
    """A picture whose subject is known already, because it was made from another."""

    still: Still

    @classmethod
    def showing(cls, still: Still) -> StillPicture:
        return cls(Picture.of(still.image).digest, still.image, still)


def opened(picture: Picture) -> Image.Image:
    source = picture.source
    return source if isinstance(source, Image.Image) else load_image(source)
