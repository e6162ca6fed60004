"""A table of text for a terminal, Markdown or LaTeX. Whatever a cell holds stays text."""

import re
from collections.abc import Sequence

STYLES = ("text", "markdown", "latex")
_LATEX = {
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "*": "{*}",
    "²": r"\textsuperscript{2}",
    "↑": r"$\uparrow$",
    "↓": r"$\downarrow$",
} | {symbol: "\\" + symbol for symbol in "&%$#_{}"}


def escape(text: str, style: str = "text") -> str:
    text = "".join(letter if letter.isprintable() else " " for letter in text)
    if style == "latex":
        return text.translate(str.maketrans(_LATEX))
    if style == "markdown":
        return re.sub(r"[\\`*_|<>&~$]|\](?=[(\[])", r"\\\g<0>", text)
    return text


def render(header: Sequence[str], rows: Sequence[Sequence[str]], style: str = "text") -> str:
    cells = [[escape(cell, style) for cell in row] for row in (header, *rows)]
    if style == "latex":
        lines = [" & ".join(row) + r" \\" for row in cells]
        start = rf"\begin{{tabular}}{{{'l' * len(header)}}}"
        return "\n".join(
            [start, r"\hline", lines[0], r"\hline", *lines[1:], r"\hline", r"\end{tabular}"]
        )
    widths = [max(3, *map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    padded = [[cell.ljust(width) for cell, width in zip(row, widths, strict=True)] for row in cells]
    if style == "markdown":
        return "\n".join(f"| {' | '.join(row)} |" for row in padded)
    return "\n".join("  ".join(row).rstrip() for row in padded)
