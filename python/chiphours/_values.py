"""Takes step numbers as frameworks hold them, without waiting for a device."""

from typing import Any

_MAX_STEP = 10**15


def freeze(step: Any) -> Any:
    """Returns something that keeps a step's present value.

    A tensor may be changed in place or donated before the writer reads it. Copying it is only queued on its device.
    """
    try:
        if hasattr(step, "addressable_data"):  # a JAX array may span hosts
            step = step.addressable_data(0)
        for method in ("clone", "copy", "read_value"):
            if hasattr(step, method):
                return getattr(step, method)()
    except Exception:
        return None  # the writer reports it
    return step


def step_number(step: Any) -> int:
    """Reads a frozen step, which can wait for its device. It raises if that is no step."""
    value = step.item() if hasattr(step, "item") else step
    whole = int(value)
    if not 0 <= whole <= _MAX_STEP or (isinstance(value, float) and value != whole):
        raise ValueError(f"{whole if whole == value else value} is not a whole number from 0 to 10^15")
    return whole
