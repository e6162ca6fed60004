"""Settings as people give them, in text, turned into a method's or a source's typed fields."""

import dataclasses
import inspect
import typing
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from pvtg_bench.documents import read_yaml
from pvtg_bench.errors import BenchError, quoted

Configured = TypeVar("Configured")


def gather_settings(file: Path | None, assignments: Iterable[str]) -> dict[str, Any]:
    """A YAML file's settings, overridden by `name=value` flags."""
    settings = read_yaml(file, dict[str, Any]) if file else {}
    for assignment in assignments:
        name, equals, value = assignment.partition("=")
        if not equals:
            raise BenchError(f"--set {quoted(assignment)} has no value. Write name=value.")
        settings[name.strip().replace("-", "_")] = value.strip()
    return settings


def setting_names(kind: type) -> list[str]:
    fields = dataclasses.fields(kind) if dataclasses.is_dataclass(kind) else ()
    return [field.name for field in fields if field.init]


def configured(kind: type[Configured], settings: Mapping[str, Any], owner: str) -> Configured:
    """An instance of a dataclass, with `settings` converted to its fields' types."""
    names = setting_names(kind)
    if unknown := settings.keys() - set(names):
        known = f"Its settings are {', '.join(names)}." if names else "It has none."
        raise BenchError(f"{owner} has no setting {quoted(min(unknown))}. {known}")
    hints = typing.get_type_hints(kind, include_extras=True) if settings else {}
    values = {}
    for name, value in settings.items():
        try:
            values[name] = msgspec.convert(
                _as_boolean(value, hints[name]), hints[name], strict=False, dec_hook=_construct
            )
        except msgspec.ValidationError as error:
            raise BenchError(f"{owner}: {name} cannot be {quoted(value)}. {error}.") from None
    try:
        inspect.signature(kind).bind(**values)
    except TypeError as error:
        raise BenchError(f"{owner} is {error}. Give it a default, or use --set.") from None
    return kind(**values)


def default_settings(kind: type) -> dict[str, Any]:
    defaults = {name: getattr(kind, name, None) for name in setting_names(kind)}
    return {name: msgspec.to_builtins(value, enc_hook=str) for name, value in defaults.items()}


def settings_of(instance: object) -> dict[str, Any]:
    """Every setting, defaults included, as plain data."""
    return {
        name: msgspec.to_builtins(getattr(instance, name), enc_hook=str)
        for name in setting_names(type(instance))
    }


def _as_boolean(value: Any, hint: Any) -> Any:
    words = {"yes": True, "on": True, "no": False, "off": False}
    return words.get(str(value).lower(), value) if hint is bool else value


def _construct(kind: type, value: Any) -> Any:
    """Types that msgspec does not know, such as Path, are built from their text."""
    return kind(value)
