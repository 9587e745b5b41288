"""The kinds of stage that a plan is made of."""

from xnorforge.compiler.stages.engine import Engine
from xnorforge.compiler.stages.scanner import Fold, Scanner
from xnorforge.compiler.stages.stage import Stage
from xnorforge.compiler.stages.streamed import Streamed
from xnorforge.compiler.stages.unrolled import Unrolled

KINDS: dict[str, type[Stage]] = {
    stage.kind: stage for stage in (Unrolled, Streamed, Engine, Scanner)
}

__all__ = ["KINDS", "Engine", "Fold", "Scanner", "Stage", "Streamed", "Unrolled"]
