"""The one image loader. Every model sees the canonical form of an image and nothing else."""

import hashlib
import io
import warnings
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np
import pi_heif
from PIL import Image, ImageCms, ImageOps, UnidentifiedImageError

from pvtg_bench import limits
from pvtg_bench.errors import BenchError
from pvtg_bench.files import digest, file_digest

CANONICAL_SIDE = 640
CANONICAL_VERSION = 1
# A list, because Pillow would otherwise hand PostScript to Ghostscript to run.
FORMATS = ("JPEG", "PNG", "WEBP", "AVIF", "BMP", "GIF", "TIFF", "HEIF")
SUFFIXES = (
    *(".jpg", ".jpeg", ".jfif", ".jpe", ".pjpeg", ".pjp", ".png", ".webp", ".avif"),
    *(".heic", ".heif", ".hif", ".bmp", ".gif", ".tif", ".tiff"),
)


@dataclass(frozen=True, eq=False)
class Picture:
    """An image known by its content. Equal pictures share decoding and cache entries."""

    digest: str
    source: Path | bytes | Image.Image

    @classmethod
    def of(cls, source: ImageLike) -> Picture:
        if isinstance(source, Picture):
            return source
        if isinstance(source, Image.Image):
            source = _to_srgb(ImageOps.exif_transpose(source))
            return cls(digest(source.size, source.tobytes()), source)
        if isinstance(source, bytes):
            return cls(hashlib.sha256(source).hexdigest(), source)
        _check_file(source)
        return cls(file_digest(source), source)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Picture) and self.digest == other.digest

    def __hash__(self) -> int:
        return hash(self.digest)

    def __reduce__(self) -> tuple[type, tuple[str, bytes | Image.Image]]:
        """A cluster's workers get the content: they cannot see an unpacked zip's files."""
        source = self.source
        return Picture, (self.digest, source.read_bytes() if isinstance(source, Path) else source)

    def __str__(self) -> str:
        return str(self.source) if isinstance(self.source, Path) else f"image {self.digest[:12]}"

    def canonical(self) -> Image.Image:
        """Upright 8-bit sRGB, 640 pixels on the long side. It is shared: copy before drawing."""
        return _canonical(self)


ImageLike = Picture | Path | bytes | Image.Image


@lru_cache(maxsize=384)
def _canonical(picture: Picture) -> Image.Image:
    source = picture.source
    return with_long_side(source if isinstance(source, Image.Image) else load_image(source))


def with_long_side(image: Image.Image, side: int = CANONICAL_SIDE) -> Image.Image:
    scale = side / max(image.size)
    size = (max(1, round(image.width * scale)), max(1, round(image.height * scale)))
    return image.resize(size, Image.Resampling.BICUBIC)


def load_image(source: Path | bytes) -> Image.Image:
    """An image at its own size: upright, on white where it is transparent, as 8-bit sRGB."""
    name = str(source) if isinstance(source, Path) else "The image"
    if isinstance(source, Path):
        _check_file(source)
    too_large = f"{name} has more than {limits.IMAGE_PIXELS:,} pixels, the limit. Scale it down."
    try:
        file = source if isinstance(source, Path) else io.BytesIO(source)
        with Image.open(file, formats=FORMATS) as image:
            if image.width * image.height > limits.IMAGE_PIXELS:
                raise BenchError(too_large)
            if max(image.size) > limits.IMAGE_ASPECT * min(image.size):
                raise BenchError(f"{name} is narrower than {limits.IMAGE_ASPECT}:1. Crop it.")
            return _to_srgb(ImageOps.exif_transpose(image))
    except Image.DecompressionBombError:
        raise BenchError(too_large) from None
    except BenchError:
        raise
    except Exception as error:  # Pillow's decoders raise a dozen kinds on damaged files.
        reason = "unknown format" if isinstance(error, UnidentifiedImageError) else error
        raise BenchError(
            f"{name} is not a readable image ({reason}). Save it again as JPEG, PNG or WebP."
        ) from None


def encode_image(image: Image.Image, suffix: str = ".jpg") -> bytes:
    """An image's file content, with no metadata."""
    kind = Image.registered_extensions().get(suffix.lower())
    if kind not in FORMATS or kind not in Image.SAVE:
        raise BenchError(f"Cannot write a {suffix!r} image. Use .jpg, .png or .webp.")
    options = {"JPEG": {"quality": 95, "subsampling": 0}, "PNG": {"compress_level": 1}}
    bare = image.convert("RGB")
    bare.info = {}
    buffer = io.BytesIO()
    bare.save(buffer, kind, **options.get(kind, {"quality": 95}))
    return buffer.getvalue()


def _check_file(path: Path) -> None:
    if not path.is_file():
        raise BenchError(f"{path} is missing. Add the file or correct the path.")
    if path.stat().st_size > limits.IMAGE_BYTES:
        raise BenchError(f"{path} is larger than the limit of {limits.IMAGE_BYTES >> 20} MiB.")


def _to_srgb(image: Image.Image) -> Image.Image:
    profile = image.info.get("icc_profile")
    alpha = None
    if image.mode == "F":
        raise ValueError("floating-point pixels have no fixed range")
    if image.mode.startswith("I"):  # Pillow's own conversion clips 16-bit grey to white.
        levels = np.asarray(image)
        if "transparency" in image.info:
            alpha = Image.fromarray(levels != image.info["transparency"]).convert("L")
        image = Image.fromarray(np.rint(levels / 257).clip(0, 255).astype(np.uint8))
    elif image.has_transparency_data:
        coloured = image.convert("RGBA")
        alpha = coloured.getchannel("A")
        image = coloured.convert("L" if image.mode in ("L", "LA") else "RGB")
    if image.mode not in ("RGB", "L", "CMYK"):
        image = image.convert("L" if image.mode == "1" else "RGB")
    if profile:
        image = _apply_profile(image, profile)
    image = image.convert("RGB")
    if alpha is not None:
        image = Image.composite(image, Image.new("RGB", image.size, "white"), alpha)
    image.info = {}
    return image


def _apply_profile(image: Image.Image, profile: bytes) -> Image.Image:
    srgb = ImageCms.createProfile("sRGB")
    try:
        return (
            ImageCms.profileToProfile(image, io.BytesIO(profile), srgb, outputMode="RGB") or image
        )
    except ImageCms.PyCMSError:
        return image  # As browsers do with a profile that is damaged or made for another mode.


pi_heif.register_heif_opener()
# Our own limit is the lower one, and it is an error rather than a warning.
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)
