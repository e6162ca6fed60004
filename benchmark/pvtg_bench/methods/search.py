"""A search space: the values to try for each setting, and the order of their combinations."""

import inspect
import math
import random
from collections.abc import Iterable, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path
from typing import Any

from pvtg_bench.documents import parse_yaml, plain_key, read_yaml
from pvtg_bench.errors import BenchError, quoted
from pvtg_bench.methods.interface import about_of
from pvtg_bench.methods.settings import (
    default_settings,
    plain_settings,
    setting_names,
    signature_of,
)

Space = dict[str, list[Any]]


def gather_space(file: Path | None, tries: Iterable[str]) -> dict[str, Any] | None:
    """A YAML file's lists of values, overridden by `name=a,b,c` flags. None if there is neither."""
    flags = {}
    for text in tries:
        name, equals, values = text.partition("=")
        if not equals:
            raise BenchError(f"--try {quoted(text)} has no values. Write name=a,b,c.")
        if plain_key(name) in flags:
            raise BenchError(f"--try {quoted(name)} is given twice. Give its values together.")
        listed = parse_yaml(f"values: [{values}]", dict[str, Any], f"--try {name}")
        flags[plain_key(name)] = listed["values"]
    return read_yaml(file, dict[str, Any]) | flags if file else flags or None


def checked_space(
    kind: type, owner: str, given: Mapping[str, Any] | None, fixed: Mapping[str, Any]
) -> Space:
    """The given space, else the declared one without what is `fixed`. Every value is checked."""
    taken = set(map(plain_key, fixed))
    if given is None:
        given = {n: v for n, v in about_of(kind).search.items() if plain_key(n) not in taken}
    if not given:
        names = setting_names(kind)
        mend = f"Add --try NAME=A,B for one of {', '.join(names)}." if names else "It has none."
        raise BenchError(f"{owner} has no setting to search. {mend}")
    space: Space = {}
    for name, values in given.items():
        if plain_key(name) in taken:
            raise BenchError(f"{name} is both set and searched. Keep one.")
        if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
            raise BenchError(f"Give the values of {name} as a list, such as [0.1, 0.3].")
        typed = [plain_settings(kind, {name: value}, owner).popitem() for value in values]
        if not typed:
            raise BenchError(f"{name} has no values to try. Give at least one.")
        space[typed[0][0]] = [pair[1] for n, pair in enumerate(typed) if pair not in typed[:n]]
    return space


def size_of(space: Space) -> int:
    return math.prod(map(len, space.values()))


def candidates_of(kind: type, space: Space, count: int) -> list[dict[str, Any]]:
    """The defaults go first, so that nothing is chosen that does worse than they do."""
    defaults, parameters = default_settings(kind), signature_of(kind).parameters
    has_defaults = all(parameters[name].default is not inspect.Parameter.empty for name in space)
    first = [{name: defaults[name] for name in space}] if has_defaults else []
    others = (each for each in _combinations(space) if each not in first)
    return list(islice(chain(first, others), count))


def _combinations(space: Space) -> Iterator[dict[str, Any]]:
    """All of them, in one fixed random order. So any first few are a random search."""
    draws, size = random.Random(0), size_of(space)
    seen: set[tuple[int, ...]] = set()
    while len(seen) < size:
        places = {name: int(draws.random() * len(space[name])) for name in sorted(space)}
        if (key := tuple(places.values())) not in seen:
            seen.add(key)
            yield {name: values[places[name]] for name, values in space.items()}
