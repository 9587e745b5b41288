"""Choosing the plan for a network and a target."""

from collections.abc import Collection
from dataclasses import replace

from xnorforge.base.errors import CheckError, InputError
from xnorforge.compiler.device import Device
from xnorforge.compiler.lowering import lower
from xnorforge.compiler.outline import Outline
from xnorforge.compiler.plan import Plan
from xnorforge.compiler.planning.candidates import Lineup
from xnorforge.compiler.planning.search import Search
from xnorforge.compiler.planning.shortage import shortage
from xnorforge.compiler.planning.target import Target
from xnorforge.compiler.stages import Unrolled
from xnorforge.model.network import Network


def choose_plan(network: Network, target: Target, fill: float = 1.0) -> Plan:
    """The best plan that fits. A `fill` below 1 leaves more of the chip empty."""
    return choose_outline(network, target, fill).plan


def choose_outline(network: Network, target: Target, fill: float = 1.0) -> Outline:
    (chosen,) = outlines_by_device(network, target, [target.device], fill).values()
    if isinstance(chosen, CheckError):
        raise chosen
    return chosen


def outlines_by_device(
    network: Network, target: Target, devices: Collection[Device | None], fill: float = 1.0
) -> dict[Device | None, Outline | CheckError]:
    """For each in the place of the target's own, the best design or why there is none."""
    if None in devices and target.cycles is None:
        raise InputError("give a target: a board, a number of cycles, or both")
    if network.tables and target.reloadable:
        raise InputError("tables are built into the logic, so leave out --reloadable")
    layers = lower(network, target.reloadable)

    def best(device: Device | None) -> Outline | CheckError:
        search = Search(network, layers, replace(target, device=device), fill)
        return search.best() or search.last_resort() or CheckError(shortage(search))

    return {device: best(device) for device in devices}


def unrolled_share(network: Network, target: Target) -> float:
    """The share of the cells that it may have which the network takes, at one sample a clock.

    It is for `build` or for stock tools, whichever is the tighter fit.
    """
    search = Search(network, lower(network), target)
    (whole,) = Unrolled.candidates(search.layers, search.setting)
    design = search.outline(Lineup(whole))
    return max(search.measure(design, stock)[1] for stock in (False, True))
