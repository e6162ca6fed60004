"""YAML that people write and JSON that we write, both checked against a declared type."""

import dataclasses
import difflib
import re
import typing
from pathlib import Path
from typing import Annotated, Any

import msgspec
import yaml

from pvtg_bench import limits
from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.files import write_atomic
from pvtg_bench.progress import log

FORMAT = 1
InstalledName = Annotated[str, msgspec.Meta(pattern="^[^:]*$")]
"""An extension's name in a file. It is never `module:Name`, which would run code."""
_INDENT_AND_KEY = re.compile(r"^[ \xa0]*([\w.-]+:[ \xa0]*)?", re.MULTILINE)


def read_yaml[Document](path: Path, schema: type[Document]) -> Document:
    """Read a mapping. Values stay text until `schema` asks for a number, so `007` survives."""
    try:
        text = _read_limited(path, limits.YAML_BYTES).decode("utf-8-sig")
    except UnicodeDecodeError:
        raise BenchError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    # Text copied from a web page has no-break spaces, which YAML takes for part of a key.
    text = _INDENT_AND_KEY.sub(lambda match: match[0].replace("\xa0", " "), text)
    return parse_yaml(text, schema, path)


def parse_yaml[Document](text: str, schema: type[Document], path: Path | str) -> Document:
    """`path` is what messages call the text."""
    try:
        _check_expansion(text, path)
        root = yaml.compose(text, yaml.SafeLoader)
    except (yaml.YAMLError, ValueError, OverflowError) as error:  # The last two: from \U escapes.
        mark = getattr(error, "problem_mark", None)
        raise BenchError(
            f"{path}{f', line {mark.line + 1}' if mark else ''}: "
            f"{getattr(error, 'problem', None) or 'not readable as YAML'}. "
            "Indent with spaces, and put quotes round text that holds ': ' or starts with a symbol."
        ) from None
    if root is not None and not isinstance(root, yaml.MappingNode):
        raise BenchError(f"{path} must be a list of `key: value` lines.")
    content = _plain(root, path) if root else {}
    if isinstance(schema, msgspec.StructMeta) or dataclasses.is_dataclass(schema):
        content = _without_nulls(content)
        if hasattr(schema, "format"):  # In a file of settings, `format` is a name like any other.
            _check_format(content, path)
        _check_keys(content, list(typing.get_type_hints(schema)), path)
    return _convert(content, schema, path)


def plain_key(key: str) -> str:
    return key.strip().lower().replace(" ", "_").replace("-", "_")


def to_yaml(document: object) -> str:
    return yaml.safe_dump(
        msgspec.to_builtins(document), sort_keys=False, allow_unicode=True, width=limits.YAML_BYTES
    )


def write_yaml(path: Path, document: object) -> None:
    write_atomic(path, to_yaml(document))


def read_json[Document](path: Path, schema: type[Document]) -> Document:
    try:
        content = msgspec.json.decode(_read_limited(path, limits.JSON_BYTES))
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise BenchError(f"{path} is damaged ({error}). Make it again.") from None
    _check_format(content, path)
    return _convert(content, schema, path)


def to_json(document: object) -> str:
    return msgspec.json.format(msgspec.json.encode(document), indent=2).decode() + "\n"


def write_json(path: Path, document: object) -> None:
    write_atomic(path, to_json(document))


def _read_limited(path: Path, limit: int) -> bytes:
    if not path.is_file():
        raise BenchError(f"{path} is missing.")
    if path.stat().st_size > limit:
        raise BenchError(f"{path} is larger than the limit of {limit >> 10:,} KiB.")
    return path.read_bytes()


def _check_format(content: Any, path: Path | str) -> None:
    version = content.get("format", FORMAT) if isinstance(content, dict) else FORMAT
    if str(version) != str(FORMAT):
        raise BenchError(
            f"{path} has format {quoted(version)}, and this release reads format {FORMAT}. "
            "Upgrade pvtg-bench, or correct the number."
        )


def _convert[Document](content: Any, schema: type[Document], path: Path | str) -> Document:
    try:
        return msgspec.convert(content, schema, strict=False)
    except msgspec.ValidationError as error:
        raise BenchError(f"{path}: {error}. Correct that entry.") from None


def _check_expansion(text: str, path: Path | str) -> None:
    """Count values as if every alias were written out, before anything is built."""
    total = 0
    sizes: dict[str | None, int] = {}
    unclosed: list[tuple[str | None, int]] = []
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            if any(anchor == event.anchor for anchor, _ in unclosed):
                raise BenchError(f"{path}: an alias refers to itself. Write the value out.")
            total += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, total))
            total += 1
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = total - before
        elif isinstance(event, yaml.ScalarEvent):
            sizes[event.anchor] = 1 + len(event.value) // 100
            total += sizes[event.anchor]
        if total > limits.YAML_VALUES or len(unclosed) > limits.YAML_DEPTH:
            raise BenchError(
                f"{path} expands past the limit of {limits.YAML_VALUES:,} values "
                f"or {limits.YAML_DEPTH} levels."
            )


def _plain(node: yaml.Node, path: Path | str, depth: int = 0) -> Any:
    where = f"{path}, line {node.start_mark.line + 1}"
    if depth > limits.YAML_DEPTH:
        raise BenchError(f"{where}: nested past the limit of {limits.YAML_DEPTH} levels.")
    if isinstance(node, yaml.SequenceNode):
        return [_plain(item, path, depth + 1) for item in node.value]
    if not isinstance(node, yaml.MappingNode):
        return _text(node, path)
    mapping = {}
    for key_node, value in node.value:
        if not isinstance(key_node, yaml.ScalarNode):
            raise BenchError(f"{where}: a key must be plain text.")
        key = _text(key_node, path).strip()
        if depth == 0:
            key = plain_key(key)
        if key in mapping:
            line = key_node.start_mark.line + 1
            raise BenchError(f"{path}, line {line}: {quoted(key)} is given twice. Keep one.")
        mapping[key] = None if value.tag.endswith(":null") else _plain(value, path, depth + 1)
    return mapping


def _without_nulls(content: Any) -> Any:
    """An entry left empty counts as left out. In a file of settings, it is the value None."""
    if isinstance(content, list):
        return list(map(_without_nulls, content))
    if isinstance(content, dict):
        return {key: _without_nulls(value) for key, value in content.items() if value is not None}
    return content


def _check_keys(content: dict[str, Any], known: list[str], path: Path | str) -> None:
    """A key that is nearly ours is a slip. Any other is the user's own."""
    for key in content.keys() - known:
        if close := difflib.get_close_matches(key, known, n=1, cutoff=0.8):
            raise BenchError(f"{path}: {quoted(key)} is not a key. Did you mean {close[0]}?")
        log.warning("%s: %s is not read. The keys are %s.", path, quoted(key), ", ".join(known))


def _text(node: yaml.Node, path: Path | str) -> str:
    """PyYAML leaves the two halves of an escaped emoji apart, and lets half of one through."""
    try:
        return str(node.value).encode("utf-16", "surrogatepass").decode("utf-16")
    except UnicodeDecodeError:
        line = node.start_mark.line + 1
        raise BenchError(f"{path}, line {line}: a \\u escape is no character. Remove it.") from None
