"""The families of chips that we plan for, and their devices."""

from xnorforge.base.errors import InputError
from xnorforge.compiler.device import Device
from xnorforge.compiler.families.ecp5 import Ecp5
from xnorforge.compiler.families.family import Family
from xnorforge.compiler.families.ice40 import Ice40

FAMILIES: dict[str, Family] = {family.name: family for family in (Ice40(), Ecp5())}
DEVICES = {device.name: device for family in FAMILIES.values() for device in family.devices}

# What a design is planned for when the user names no board: an ECP5 as large as any chip is.
ANY_DEVICE = Device("any", Ecp5.name, 1_000_000, 100_000, 200)


def device_named(name: str) -> Device:
    if name not in (*DEVICES, ANY_DEVICE.name):
        raise InputError(f"there is no device {name!r}; the devices are {', '.join(DEVICES)}")
    return DEVICES.get(name, ANY_DEVICE)
