"""The benchmark for personalized video thumbnails. `__init__.pyi` lists the public names."""

import lazy_loader

from pvtg_bench.version import VERSION

# Each name's module is imported on first use, which keeps the command line's start short.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
__version__ = VERSION
