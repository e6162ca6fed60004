"""Finding what a package's files declare, so that adding one thing means adding one file."""

import pkgutil
from importlib import import_module
from typing import Any

from pvtg_bench.errors import BenchError, quoted


def declared_names(package: str) -> list[str]:
    files = pkgutil.iter_modules(import_module(package).__path__)
    return sorted(file.name.replace("_", "-") for file in files)


def check_declared(package: str, name: str, kind: str) -> None:
    if name not in declared_names(package):
        raise BenchError(
            f"There is no {kind} called {quoted(name)}. "
            f"Choose from {', '.join(declared_names(package))}."
        )


def declared(package: str, name: str, attribute: str) -> Any:
    """`attribute` of the file called `name`. Only that file is imported."""
    check_declared(package, name, attribute.lower())
    return getattr(import_module(f"{package}.{name.replace('-', '_')}"), attribute)
