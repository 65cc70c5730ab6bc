import socket

import pytest


@pytest.fixture(autouse=True)
def loopback_only():
    """Ray, SystemDS and torchrun listen on, or call, other addresses wherever they can."""
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        pytest.fail("run these through make test-frameworks, which takes every network but loopback away")
