"""The marks that repeat a test for each type or each device."""

import pytest
from matrices import TYPES

DEVICES = ["cpu", pytest.param("gpu", marks=pytest.mark.gpu)]

every_type = pytest.mark.parametrize("dtype", TYPES)
every_device = pytest.mark.parametrize("device", DEVICES)
every_device_option = pytest.mark.parametrize(
    "device",
    [
        pytest.param(["--device", "cpu"], id="cpu"),
        pytest.param(["--device", "gpu"], id="gpu", marks=pytest.mark.gpu),
    ],
)
