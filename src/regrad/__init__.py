"""Fetch a chosen object from a pile without toppling the rest."""

import lazy_loader

# The names are listed in __init__.pyi and imported on first use, so that `regrad --help` answers at once.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
