"""Whether a board is plugged in, and whether this user may use it. Only Linux tells us."""

import os
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path

SYSFS = Path("/sys/bus/usb/devices")
NODES = Path("/dev/bus/usb")


def can_list() -> bool:
    return SYSFS.is_dir()


def plugged_in(usb_ids: Collection[str]) -> dict[Path, str]:
    """The device node and the `vendor:product` of each device with one of these."""
    found = {}
    for device in sorted(SYSFS.glob("*")):
        with suppress(OSError):  # the folder of an interface, or a device just unplugged
            vendor, product, bus, number = (
                (device / name).read_text().strip()
                for name in ("idVendor", "idProduct", "busnum", "devnum")
            )
            if f"{vendor}:{product}" in usb_ids:
                found[NODES / bus.zfill(3) / number.zfill(3)] = f"{vendor}:{product}"
    return found


def may_use(node: Path) -> bool:
    return os.access(node, os.R_OK | os.W_OK)


def permission_remedy(node: Path, usb_id: str) -> str:
    vendor, product = usb_id.split(":")
    rule = f'ATTRS{{idVendor}}=="{vendor}", ATTRS{{idProduct}}=="{product}", TAG+="uaccess"'
    return (
        f"You may not use {node}. Put this line in /etc/udev/rules.d/70-xnorforge.rules, run "
        f"`sudo udevadm control --reload`, and plug the board in again:\n  {rule}"
    )
