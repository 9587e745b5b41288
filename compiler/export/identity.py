"""The hash by which a driver tells that the hardware runs its own design."""

import hashlib
import json

from xnorforge.compiler.design import Design
from xnorforge.model.native import fingerprint


def identity_hash(design: Design, *interface: object) -> bytes:
    """Of the model, the plan, the weights' image, and what else a driver relies on, as JSON."""
    settings = json.dumps([design.plan.to_dict(), *interface], sort_keys=True).encode()
    return hashlib.sha256(fingerprint(design.network) + settings + (design.image or b"")).digest()
