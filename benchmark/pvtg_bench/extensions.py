"""The one way to find a method, dataset, metric, protocol or command, whoever ships it.

Each kind is a group of entry points. A user may also name `module:Name`, which runs that
module's code, so a name that was read from a file must be an `InstalledName`.
"""

import os
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.metadata import EntryPoint, EntryPoints, entry_points
from typing import Any

from pvtg_bench.errors import BenchError, explaining_missing_extras, quoted


@dataclass(frozen=True)
class Extensions[Declared]:
    kind: str
    """The group is `pvtg_bench.` and this word's plural."""
    expected: str
    """What a declaration must be, in words."""
    accepts: Callable[[Any], bool]
    own_name: Callable[[Any], str | None] = lambda _: None
    """The name that results record. It must be the entry point's, so that they find it again."""
    _named_by_module: dict[str, Declared] = field(default_factory=dict)

    def names(self) -> list[str]:
        return sorted(self._installed().names)

    def packages(self, name: str) -> list[str]:
        """The installed packages that declare this name."""
        return sorted(point.dist.name for point in self._installed(name=name) if point.dist)

    def is_built_in(self, name: str) -> bool:
        return set(self.packages(name)) == {"pvtg-bench"}

    def load(self, name: str) -> Declared:
        """Only the module that holds this declaration is imported."""
        if name in self._named_by_module:
            return self._named_by_module[name]
        point = self._point(name)
        try:
            with explaining_missing_extras():
                declared: Declared = point.load()
        except (ImportError, AttributeError, SyntaxError, TypeError) as error:
            raise BenchError(
                f"The {self.kind} {quoted(name)} cannot be loaded: {error}."
            ) from error
        if not self.accepts(declared):
            raise BenchError(f"{point.value} must be {self.expected}.")
        own = self.own_name(declared)
        if own and not point.dist:
            if own in self.names() and self.load(own) is not declared:
                raise BenchError(f"{name} takes the name of the {self.kind} {own}. Rename it.")
            self._named_by_module[own] = declared
        elif own and own != name:
            raise BenchError(
                f"{point.value} calls itself {quoted(own)}, but its entry point is {quoted(name)}. "
                "Give both one name."
            )
        return declared

    def _point(self, name: str) -> EntryPoint:
        if re.fullmatch(r"\w[\w.]*:[\w.]+", name):
            if os.getcwd() not in sys.path:
                sys.path.append(os.getcwd())
            return EntryPoint(name, name, self.kind)
        points = list(self._installed(name=name))
        if len({point.value for point in points}) > 1:
            packages = " and ".join(self.packages(name))
            raise BenchError(f"{packages} both provide a {self.kind} {quoted(name)}. Rename one.")
        if not points:
            import difflib

            close = difflib.get_close_matches(name, self.names(), n=1)
            hint = (
                f"Did you mean {close[0]}?"
                if close
                else f"Choose from {', '.join(self.names())}, or give yours as module:Name."
            )
            raise BenchError(f"There is no {self.kind} called {quoted(name)}. {hint}")
        return points[0]

    def _installed(self, **wanted: Any) -> EntryPoints:
        return _entry_points(tuple(sys.path)).select(group=f"pvtg_bench.{self.kind}s", **wanted)


@lru_cache(maxsize=1)
def _entry_points(search_path: tuple[str, ...]) -> EntryPoints:
    """Reading every package's metadata is slow, so it is read again only if the path changes."""
    found = entry_points()
    groups = (group for group in found.groups if group.startswith("pvtg_bench."))
    return EntryPoints(point for group in groups for point in found.select(group=group))
