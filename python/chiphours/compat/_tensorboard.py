"""Writes scalars as TensorBoard reads them: TFRecord frames around `Event` messages."""

import os
import struct
import time
from collections.abc import Iterable
from functools import reduce
from pathlib import Path

Scalar = tuple[str, int, float]
"""A tag, a step and a value."""

_CASTAGNOLI = [reduce(lambda c, _: c >> 1 ^ 0x82F63B78 * (c & 1), range(8), byte) for byte in range(256)]


def _with_checksum(data: bytes) -> bytes:
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CASTAGNOLI[(crc ^ byte) & 0xFF] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return data + struct.pack("<I", ((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF)


def _varint(n: int) -> bytes:
    return bytes([n]) if n < 0x80 else bytes([n & 0x7F | 0x80]) + _varint(n >> 7)


def _field(number: int, content: bytes) -> bytes:
    return bytes([number << 3 | 2]) + _varint(len(content)) + content


def _event(step: int, content: bytes) -> bytes:
    message = b"\x09" + struct.pack("<d", time.time()) + b"\x10" + _varint(step) + content
    return _with_checksum(struct.pack("<Q", len(message))) + _with_checksum(message)


class ScalarWriter:
    """One event file. A folder such as gs://bucket/run needs fsspec and its driver."""

    def __init__(self, folder: str, suffix: str) -> None:
        name = f"events.out.tfevents.{int(time.time())}.{os.uname().nodename}.{os.getpid()}.{suffix}"
        self._path = f"{folder.rstrip('/')}/{name}"
        # What the next write begins with: the header or, in an object store, all so far.
        self._prefix = _event(0, _field(3, b"brain.Event:2"))

    def write(self, scalars: Iterable[Scalar]) -> None:
        values = ((step, _field(1, tag.encode()) + b"\x15" + struct.pack("<f", value)) for tag, step, value in scalars)
        content = self._prefix + b"".join(_event(step, _field(5, _field(1, value))) for step, value in values)
        if "://" in self._path:
            import fsspec

            with fsspec.open(self._path, "wb") as file:  # an object cannot be appended to
                file.write(content)
            self._prefix = content
            return
        Path(self._path).parent.mkdir(parents=True, exist_ok=True)
        with Path(self._path).open("ab") as file:
            file.write(content)
        self._prefix = b""
