"""Which recipes may be run here. A recipe is a stranger's text."""

import typing
from collections.abc import Collection, Mapping
from enum import Enum
from types import NoneType
from typing import Any

from pvtg_bench import Recipe, is_built_in, list_methods, method_class
from pvtg_bench.errors import quoted


def obstacle_to_rerun(recipe: Recipe | None, allowed: Collection[str] = ()) -> str | None:
    """Why a recipe must not be run here, if it must not.

    Numbers, switches and fixed choices are harmless. Free text can name a server, a file or a
    model, so it must be the default or else be `allowed` by name.
    """
    if recipe is None:
        return "its card names no built-in method"
    parts = {recipe.method: ("", recipe.settings)}
    if recipe.retriever:
        parts[recipe.retriever] = ("retriever.", recipe.retriever_settings)
    if recipe.retriever == recipe.method or (recipe.retriever_settings and not recipe.retriever):
        return "its recipe is not one that `run` writes"
    for method, (prefix, settings) in parts.items():
        if not is_built_in(method):
            return f"{quoted(method)} is not a built-in method"
        if obstacle := _unsafe_setting(method, prefix, settings, allowed):
            return obstacle
    if not 0 <= recipe.seed < 2**32:
        return "its seed is not one that `run` takes"
    if recipe.checkpoint and "checkpoint" not in allowed:
        return "it used a checkpoint, which it does not hold (name that with --checkpoint)"
    return None


def obstacle_of_hardware(method: str, protocol: str, device: str | None) -> str | None:
    if not list_methods(method)[0].about.needs_gpu_under(protocol):
        return None
    from pvtg_bench.models import torch_device

    if torch_device(device).type == "cuda":
        return None
    return f"{method} needs a CUDA GPU under the protocol {protocol}, so nothing was downloaded"


def _unsafe_setting(
    method: str, prefix: str, settings: Mapping[str, Any], allowed: Collection[str]
) -> str | None:
    (listing,) = list_methods(method)
    if listing.unavailable:
        return listing.unavailable.rstrip(".")
    hints = typing.get_type_hints(method_class(method)) if settings else {}
    for name, value in settings.items():
        if name not in listing.settings:
            return f"{method} has no setting {quoted(name)}"
        if not (
            _is_closed(hints[name]) or value == listing.settings[name] or prefix + name in allowed
        ):
            return (
                f"it sets {prefix + name} to {quoted(value)}, and free text could name a server, "
                f"a file or a model (if you trust it, add --allow {prefix + name})"
            )
    return None


def _is_closed(hint: Any) -> bool:
    origin = typing.get_origin(hint)
    if origin is typing.Union:
        return all(map(_is_closed, typing.get_args(hint)))
    is_choice = origin is typing.Literal or (isinstance(hint, type) and issubclass(hint, Enum))
    return is_choice or hint in (bool, int, float, NoneType)
