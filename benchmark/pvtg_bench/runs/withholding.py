"""Which of a method's settings a card or a checkpoint may show."""

import hmac
import os
import secrets
from collections.abc import Mapping
from typing import Any

import msgspec

from pvtg_bench.files import exclusive, home, write_atomic
from pvtg_bench.methods.interface import about_of
from pvtg_bench.methods.settings import (
    WITHHELD,
    choices_of,
    default_settings,
    is_withheld,
    setting_types,
    settings_of,
)
from pvtg_bench.submissions.publishing import private_settings, texts_in

WITHHELD_DEFAULT = f"{WITHHELD}-default"


def shown_settings(method: object, settings: Mapping[str, Any] | None = None) -> dict[str, Any]:
    """Its settings, or those given, with a stand-in for each value that must not be published."""
    settings = settings_of(method) if settings is None else settings
    cleared, defaults = public_names(method), default_settings(type(method))
    private = private_settings(settings, cleared)
    shown = dict(settings)
    for name, value in settings.items():
        is_free = name not in cleared and any(texts_in(value))
        if (is_free or name in private) and not is_withheld(value):
            shown[name] = WITHHELD_DEFAULT if value == defaults.get(name) else _stand_in(value)
    return shown


def hidden_settings(method: object) -> dict[str, Any]:
    shown = shown_settings(method)
    return {name: value for name, value in settings_of(method).items() if shown[name] != value}


def public_names(method: object) -> list[str]:
    """The settings whose text is one of their fixed choices, or is cleared by their author."""
    hints = setting_types(kind := type(method))
    is_ours = kind.__module__.partition(".")[0] in ("pvtg_bench", "pvtg_reference")
    return [
        name
        for name, value in settings_of(method).items()
        if (texts := set(texts_in(value)))
        and not isinstance(getattr(method, name), os.PathLike)
        and (
            is_ours or name in about_of(method).public or texts <= set(choices_of(hints.get(name)))
        )
    ]


def _stand_in(value: object) -> str:
    """It tells values apart. The salt stays on this machine, so no value can be guessed from it."""
    salt = home() / "salt"
    with exclusive(salt):
        if not salt.exists():
            write_atomic(salt, secrets.token_bytes(32))
    text = msgspec.json.encode(value)
    return f"{WITHHELD}-{hmac.new(salt.read_bytes(), text, 'sha256').hexdigest()[:8]}"
