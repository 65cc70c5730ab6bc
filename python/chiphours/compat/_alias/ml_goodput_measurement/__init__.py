"""Stands in for the library under `python -m chiphours.compat`, by both of its import paths."""

import sys

from chiphours import compat

src = sys.modules[f"{__name__}.src"] = compat
for _name in compat.__all__:
    _module = globals()[_name] = getattr(compat, _name)
    sys.modules[f"{__name__}.{_name}"] = sys.modules[f"{__name__}.src.{_name}"] = _module
