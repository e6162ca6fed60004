"""The one caption renderer. It draws only characters that its font has."""

import os
import re
import unicodedata
from collections.abc import Iterator
from functools import cache
from pathlib import Path

from PIL import Image, ImageDraw, ImageFilter, ImageFont

from pvtg_bench import BenchError
from pvtg_bench.errors import quoted
from pvtg_bench.progress import log

Box = tuple[float, ...]
"""Left, top, right and bottom, as shares of the image's width and height."""

FONT_VARIABLE = "PVTG_BENCH_FONT"
_LONGEST = 300
# Chinese and Japanese may break after any character, but not before closing punctuation.
_WIDE = "\u2e80-\u9fff\uf900-\ufaff\uff00-\uffef"
_PIECE = re.compile(rf"(?:[{_WIDE}]|[^\s{_WIDE}]+)[、。，！？：；）》」』】]*\s*")


def captioned(image: Image.Image, text: str, box: Box) -> Image.Image | None:
    """A copy of `image` with `text` in `box`: wrapped, shrunk and at last shortened to fit.

    None if there is nothing to draw, or if no font here has its letters, which is logged.
    """
    if not (drawable := _drawable(text)):
        return None
    text, file = drawable
    left, top, right, bottom = (
        share * side for share, side in zip(box, image.size * 2, strict=True)
    )
    font, lines = _fitted(text, file, image.size, box)
    letters, outline = Image.new("L", image.size), Image.new("L", image.size)
    step = _line_height(font)
    for number, line in enumerate(lines):
        place = (left + right) / 2, (top + bottom) / 2 + (number - (len(lines) - 1) / 2) * step
        for layer, stroke in (letters, 0), (outline, max(1, font.size / 14)):
            ImageDraw.Draw(layer).text(place, line, 255, font, "mm", stroke_width=stroke)
    result = image.convert("RGB")
    result.paste("black", mask=outline.filter(ImageFilter.GaussianBlur(font.size / 5)))
    result.paste("#101014", mask=outline)
    result.paste("white", mask=letters)
    return result


def letter_height(size: tuple[int, int], text: str, box: Box) -> float:
    """The size in pixels of the font that `captioned` would use."""
    drawable = _drawable(text)
    return _fitted(*drawable, size, box)[0].size if drawable else 0


def _line_height(font: ImageFont.FreeTypeFont) -> float:
    return 1.22 * font.size


def _fitted(
    text: str, file: Path, image_size: tuple[int, int], box: Box
) -> tuple[ImageFont.FreeTypeFont, list[str]]:
    width, height = (box[2] - box[0]) * image_size[0], (box[3] - box[1]) * image_size[1]
    unit = (image_size[0] * image_size[1]) ** 0.5
    smallest = max(1, int(min(unit / 30, height / 1.22)))
    size = max(smallest, int(min(unit / 9, height / 1.22)))
    while True:
        font = ImageFont.truetype(file, size)
        room, pieces = width - size / 4, _PIECE.findall(text)
        if size == smallest or all(font.getlength(piece.strip()) <= room for piece in pieces):
            lines, most = _wrapped(pieces, font, room), max(1, int(height / _line_height(font)))
            if len(lines) <= most:
                return font, _balanced(lines, pieces, font, room)
            if size == smallest:
                last = lines[most - 1]
                while last and font.getlength(last + "...") > room:
                    last = last[:-1]
                return font, [*lines[: most - 1], last.rstrip() + "..."]
        size = max(smallest, int(size * 0.92))


def _balanced(
    lines: list[str], pieces: list[str], font: ImageFont.FreeTypeFont, width: float
) -> list[str]:
    """The narrowest wrapping with as many lines, so that no word is left alone on the last."""
    widest = max(font.getlength(piece.strip()) for piece in pieces)
    while len(lines) > 1 and (width := 0.9 * width) >= widest:
        if len(narrower := _wrapped(pieces, font, width)) > len(lines):
            break
        lines = narrower
    return lines


def _wrapped(pieces: list[str], font: ImageFont.FreeTypeFont, width: float) -> list[str]:
    lines = [""]
    for piece in pieces:
        for part in [piece] if font.getlength(piece.strip()) <= width else piece:
            if lines[-1] and font.getlength((lines[-1] + part).strip()) > width:
                lines.append("")
            lines[-1] += part
    return [line.strip() for line in lines]


def font_for(text: str) -> Path | None:
    """The font that `captioned` would use, if it would draw anything."""
    drawable = _drawable(text)
    return drawable[1] if drawable else None


@cache
def _drawable(text: str) -> tuple[str, Path] | None:
    """The text that can be drawn, and its font. Symbols may be left out; letters may not."""
    text = " ".join(unicodedata.normalize("NFC", text).split())
    text = "".join(
        filter(str.isprintable, text if len(text) <= _LONGEST else text[:_LONGEST] + "...")
    )
    letters = {ord(character) for character in text if character.isalnum()} | {ord(".")}
    file = next((file for file in _fonts() if letters <= _characters(file)), None)
    if file is None:
        log.warning(
            "No font here has the letters of %s, so its caption is left off. Install one, such as "
            "Noto Sans CJK, or put a font file's path in %s.",
            *(quoted(text), FONT_VARIABLE),
        )
        return None
    kept = "".join(c for c in text if c == " " or ord(c) in _characters(file))
    if kept != text:
        log.warning("The caption %s loses the symbols that %s lacks.", quoted(text), file.name)
    return (" ".join(kept.split()), file) if kept.strip() else None


def chosen_font() -> Path | None:
    if not (chosen := os.environ.get(FONT_VARIABLE)):
        return None
    if not _characters(Path(chosen)):
        raise BenchError(f"{FONT_VARIABLE} names {chosen}, which is no TrueType or OpenType font.")
    return Path(chosen)


def _fonts() -> Iterator[Path]:
    """The user's font; the one that comes with matplotlib; then the system's, bold sans first."""
    import matplotlib

    if chosen := chosen_font():
        yield chosen
    yield Path(matplotlib.get_data_path()) / "fonts" / "ttf" / "DejaVuSans-Bold.ttf"
    yield from _system_fonts()


@cache
def _system_fonts() -> list[Path]:
    from matplotlib.font_manager import findSystemFonts

    # A "last resort" font claims every character and draws a box for each.
    files = [Path(name) for name in findSystemFonts() if "lastresort" not in name.lower()]
    return sorted(files, key=lambda f: ("Sans" not in f.name, "Bold" not in f.name, f.name))


@cache
def _characters(file: Path) -> frozenset[int]:
    from matplotlib.ft2font import FT2Font

    try:
        font = FT2Font(str(file))
    except OSError, RuntimeError:
        return frozenset()
    return frozenset(font.get_charmap() if font.scalable else ())
