"""Settings as people give them, in text, turned into a method's or a source's typed fields."""

import dataclasses
import inspect
import os
import re
import typing
from annotationlib import Format
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from enum import EnumType
from pathlib import Path
from typing import Any

import msgspec

from pvtg_bench.documents import parse_yaml, plain_key, read_yaml
from pvtg_bench.errors import BenchError, quoted

WITHHELD = "withheld"
"""What stands in a card or a checkpoint for a value that must not be published."""
_WORDS = {"yes": True, "on": True, "no": False, "off": False, "none": None, "": None}


def gather_settings(file: Path | None, assignments: Iterable[str]) -> dict[str, Any]:
    """A YAML file's settings, overridden by `name=value` flags."""
    settings = read_yaml(file, dict[str, Any]) if file else {}
    flags: dict[str, str] = {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise BenchError(f"--set {quoted(assignment)} has no value. Write name=value.")
        settings.pop(plain_key(name), None)
        if plain_key(name) in map(plain_key, flags):
            raise BenchError(f"--set {quoted(name.strip())} is given twice. Keep one.")
        flags[name.strip().replace("-", "_")] = value.strip()
    return settings | flags


def setting_names(kind: type) -> list[str]:
    return [field.name for field in _fields(kind)]


def setting_types(kind: type) -> dict[str, Any]:
    """A name that only a type checker knows stays a forward reference."""
    return typing.get_type_hints(kind, include_extras=True, format=Format.FORWARDREF)


def choices_of(hint: Any) -> Iterator[Any]:
    """The fixed values that a type names, at any depth."""
    if literal := _literal(hint):
        yield from literal
    elif isinstance(hint, EnumType):
        yield from (member.value for member in hint.__members__.values())  # type: ignore[var-annotated]
    else:
        for part in typing.get_args(hint):
            yield from choices_of(part)


def signature_of(kind: type) -> inspect.Signature:
    return inspect.signature(kind, annotation_format=Format.FORWARDREF)


def configured[Configured](
    kind: type[Configured], settings: Mapping[str, Any], owner: str
) -> Configured:
    """An instance of a dataclass, with `settings` converted to its fields' types."""
    values = _typed(kind, settings, owner)
    try:
        signature_of(kind).bind(**values)
    except TypeError as error:
        raise BenchError(f"{owner} is {error}. Give it a default, or use --set.") from None
    return kind(**values)


def plain_settings(kind: type, settings: Mapping[str, Any], owner: str) -> dict[str, Any]:
    """Some of a dataclass's settings, checked, under their own names and as plain data."""
    return dict(msgspec.to_builtins(_typed(kind, settings, owner), enc_hook=str))


def _typed(kind: type, settings: Mapping[str, Any], owner: str) -> dict[str, Any]:
    names = setting_names(kind)
    spelled = {plain_key(name): name for name in names}
    given = [name if name in names else spelled.get(plain_key(name), name) for name in settings]
    if twice := [name for name in given if given.count(name) > 1]:
        raise BenchError(f"{owner}: {twice[0]} is given twice. Keep one.")
    settings = dict(zip(given, settings.values(), strict=True))
    if unknown := settings.keys() - set(names):
        known = f"Its settings are {', '.join(names)}." if names else "It has none."
        raise BenchError(f"{owner} has no setting {quoted(min(unknown))}. {known}")
    hints = setting_types(kind)
    return {
        name: _converted(value, hints[name], f"{owner}: {name}") for name, value in settings.items()
    }


def default_settings(kind: type) -> dict[str, Any]:
    return {f.name: msgspec.to_builtins(_default(f), enc_hook=str) for f in _fields(kind)}


def settings_of(instance: object) -> dict[str, Any]:
    """Every setting, defaults included, as plain data."""
    return {
        name: msgspec.to_builtins(getattr(instance, name), enc_hook=str)
        for name in setting_names(type(instance))
    }


def is_told_by_settings(instance: object) -> bool:
    """Whether it is a dataclass that holds nothing but its settings, and those plain data."""
    names = setting_names(type(instance))
    try:
        msgspec.to_builtins([getattr(instance, name) for name in names], enc_hook=os.fspath)
    except TypeError:
        return False
    others = getattr(instance, "__dict__", {}).keys() - {*names, "context"}
    return dataclasses.is_dataclass(instance) and not others


def as_assignment(name: str, value: object) -> str:
    """The text that `--set` reads back as this setting."""
    is_nested = isinstance(value, list | tuple | dict)
    return f"{name}={msgspec.json.encode(value).decode() if is_nested else value}"


def is_withheld(value: object) -> bool:
    return isinstance(value, str) and bool(re.fullmatch(rf"{WITHHELD}(-[0-9a-z]{{7,8}})?", value))


def _fields(kind: type) -> list[dataclasses.Field[Any]]:
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return [field for field in fields if field.init]


def _default(field: dataclasses.Field[Any]) -> Any:
    if field.default_factory is not dataclasses.MISSING:
        return field.default_factory()
    return None if field.default is dataclasses.MISSING else field.default


def _converted(value: Any, hint: Any, setting: str) -> Any:
    """The first reading of `value` that has the type `hint`."""
    if is_withheld(value):
        raise BenchError(f"{setting} was withheld from the card. Give its real value.")
    for reading in _readings(value):
        try:
            return msgspec.convert(reading, hint, strict=False, dec_hook=_construct)
        except msgspec.ValidationError as error:
            reason = str(error)
        except TypeError as error:
            raise BenchError(
                f"{setting} cannot be set: {error}. Give it a plain type, imported at run time."
            ) from None
    if choices := _literal(hint):
        reason = f"Write one of {', '.join(map(str, choices))}"
    elif reason.startswith(("Expected `int", "Expected `float")) and reason.endswith("`str`"):
        reason = "Write a number, such as 1000 or 0.5, with no comma or unit"
    raise BenchError(f"{setting} cannot be {quoted(value)}. {reason}.")


def _literal(hint: Any) -> tuple[Any, ...]:
    hint = hint.__value__ if isinstance(hint, typing.TypeAliasType) else hint
    return typing.get_args(hint) if typing.get_origin(hint) is typing.Literal else ()


def _readings(value: Any) -> Iterator[Any]:
    """msgspec reads text only as JSON spells it, which leaves out `.5`, `yes` and `[a, b]`."""
    yield value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers.
    if not isinstance(value, str):
        return
    text = value.strip()
    yield _WORDS.get(text.lower(), plain_key(text))
    for number in (int, float):
        with suppress(ValueError):
            yield number(text.replace("\u2212", "-"))
    if text.startswith(("[", "{")):
        with suppress(BenchError):
            yield parse_yaml(f"value: {text}", dict[str, Any], "--set")["value"]


def _construct(kind: type, value: Any) -> Any:
    """Types that msgspec does not know, such as Path, are built from their text."""
    return kind(value)
