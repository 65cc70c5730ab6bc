"""The Python interface may only grow. UPDATE=1 adds what is new to the list, and never takes anything out."""

import enum
import importlib
import inspect
import os
import sys
from types import SimpleNamespace

import chiphours
from chiphours import compat
from support import ROOT

PROMISED = ROOT / "testdata/released/python.txt"


def describe(name, member):
    """One line for each parameter, so that adding one changes no line."""
    yield name
    if inspect.isclass(member):
        if issubclass(member, enum.Enum):
            yield from (f"{name}.{item.name} = {item.value}" for item in member)
            return
        for attribute, value in inspect.getmembers(member):
            is_ours = getattr(getattr(value, "fget", value), "__module__", "") == member.__module__
            if is_ours and (attribute == "__init__" or not attribute.startswith("_")):
                yield from describe(f"{name}.{attribute}", value)
    elif inspect.isfunction(member):
        for place, p in enumerate(inspect.signature(member).parameters.values()):
            how = f"at {place}" if p.kind is p.POSITIONAL_OR_KEYWORD else p.kind.description
            yield f"{name}({p.name}) {how}, {'required' if p.default is p.empty else 'optional'}"


def interface():
    for name in chiphours.__all__:
        yield from describe(f"chiphours.{name}", getattr(chiphours, name))
    integrations = [f"integrations.{name}" for name in ("orbax", "ray", "lightning", "transformers")]
    for path in [*integrations, *(f"compat.{name}" for name in compat.__all__)]:
        module = importlib.import_module(f"chiphours.{path}")
        for name, member in inspect.getmembers(module, lambda m: inspect.isclass(m) or inspect.isfunction(m)):
            if not name.startswith("_") and member.__module__ == module.__name__:
                yield from describe(f"{module.__name__}.{name}", member)


def test_the_interface_only_grows(monkeypatch):
    # The callbacks need only their base classes to be described.
    monkeypatch.setitem(sys.modules, "transformers", SimpleNamespace(TrainerCallback=object))
    monkeypatch.setitem(sys.modules, "lightning.pytorch", SimpleNamespace(Callback=object))
    promised, present = set(PROMISED.read_text().splitlines()), set(interface())
    if os.environ.get("UPDATE"):
        promised |= present
        PROMISED.write_text("".join(f"{line}\n" for line in sorted(promised)))
    assert not promised - present, "these were promised, and are gone"
    assert not present - promised, "these are new; run make golden to promise them"
