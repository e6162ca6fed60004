"""Finding methods through the entry point group `pvtg_bench.methods`."""

import dataclasses
import difflib
import inspect
import os
import re
import sys
from importlib.metadata import EntryPoint, entry_points

import msgspec

from pvtg_bench.errors import BenchError, explaining_missing_extras, quoted
from pvtg_bench.methods import About, Generator, Retriever, about_of
from pvtg_bench.settings import default_settings

GROUP = "pvtg_bench.methods"


class MethodListing(msgspec.Struct):
    name: str
    package: str
    tasks: list[str] = []
    about: About = About()
    settings: dict[str, object] = {}
    unavailable: str | None = None
    """Why it cannot be loaded here."""


def method_class(name: str) -> type:
    """The class of an installed method, or the one that `module:Class` names."""
    return _load(_entry_point(name))


def _entry_point(name: str) -> EntryPoint:
    if re.fullmatch(r"[\w.]+:[\w.]+", name):
        if os.getcwd() not in sys.path:
            sys.path.append(os.getcwd())
        return EntryPoint(name, name, GROUP)
    points = list(entry_points(group=GROUP, name=name))
    if len({point.value for point in points}) > 1:
        packages = " and ".join(sorted(map(_package, points)))
        raise BenchError(f"{packages} both provide a method {quoted(name)}. Rename one.")
    if not points:
        close = difflib.get_close_matches(name, entry_points(group=GROUP).names, n=1)
        raise BenchError(
            f"There is no method {quoted(name)}. {f'Did you mean {close[0]}? ' if close else ''}"
            "`pvtg-bench methods` lists them."
        )
    return points[0]


def is_built_in(name: str) -> bool:
    return {_package(point) for point in entry_points(group=GROUP, name=name)} == {"pvtg-bench"}


def list_methods(name: str | None = None) -> list[MethodListing]:
    """Every installed method, or the one called `name`."""
    listings = []
    for point in [_entry_point(name)] if name else sorted(entry_points(group=GROUP), key=str):
        listing = MethodListing(point.name, _package(point))
        try:
            method = _load(point)
        except Exception as error:  # One broken plug-in must not hide the others.
            listing.unavailable = str(error)
        else:
            roles = {"retrieval": Retriever, "generation": Generator}
            listing.tasks = [task for task, role in roles.items() if issubclass(method, role)]
            listing.about, listing.settings = about_of(method), default_settings(method)
            if not listing.about.summary:
                summary = (inspect.cleandoc(method.__doc__ or "").splitlines() or [""])[0]
                listing.about = dataclasses.replace(listing.about, summary=summary)
        listings.append(listing)
    return listings


def _load(point: EntryPoint) -> type:
    try:
        with explaining_missing_extras():
            method = point.load()
    except (ImportError, AttributeError) as error:
        raise BenchError(f"The method {quoted(point.name)} cannot be loaded: {error}.") from error
    if not isinstance(method, type) or not issubclass(method, Retriever | Generator):
        raise BenchError(f"{point.value} must be a class with a `score` or `generate` method.")
    return method


def _package(point: EntryPoint) -> str:
    return point.dist.name if point.dist else ""
