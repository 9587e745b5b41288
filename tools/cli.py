"""The `xnorforge` command."""

import argparse
import errno
import importlib
import io
import json
import logging
import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from xnorforge import __version__
from xnorforge.base.errors import ToolError, XnorforgeError
from xnorforge.base.outputs import guarding_inputs

VERBS = {
    "demo": "compile, verify and build the bundled MNIST model",
    "info": "describe a model, and its fit and rate on each board",
    "convert": "write a model as a native file",
    "predict": "run the golden model",
    "generate": "write an AXI4-Stream core in Verilog, with a testbench",
    "verify": "simulate the Verilog against the golden model",
    "build": "make a bitstream that meets timing",
    "flash": "program a board with a build",
    "infer": "run inference on a board",
    "train": "train a network",
    "construct": "make the exact network for a truth table",
    "boards": "list the boards",
    "doctor": "check the tools and USB access",
}
INTERRUPTED, PIPE_CLOSED = 130, 141  # as a shell reports those signals


def make_parser(chosen: str | None) -> argparse.ArgumentParser:
    """Only the chosen verb is imported, which keeps start-up quick."""
    parser = argparse.ArgumentParser(
        prog="xnorforge", description="Turn a binarized neural network into an FPGA accelerator."
    )
    parser.add_argument("--version", action="version", version=f"xnorforge {__version__}")
    verbs = parser.add_subparsers(dest="verb", required=True, metavar="VERB")
    for name, summary in VERBS.items():
        verb = verbs.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f"xnorforge.tools.verbs.{name}")
            module.configure(verb)
            verb.add_argument("--json", action="store_true", help="print one JSON object")
            verb.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    # CI services cancel a job with SIGTERM, which must stop our child processes as Ctrl-C does.
    previous = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        try:
            return _run(sys.argv[1:] if argv is None else argv)
        finally:
            sys.stdout.flush()
    except KeyboardInterrupt:
        print("interrupted", file=sys.stderr)
        return INTERRUPTED
    except OSError as error:
        # Python flushes again as it exits, and would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return PIPE_CLOSED
        print(f"error: cannot write the output: {error.strerror}", file=sys.stderr)
        return ToolError.exit_status
    finally:
        signal.signal(signal.SIGTERM, previous)


def _run(argv: Sequence[str]) -> int:
    args = make_parser(argv[0] if argv else None).parse_args(argv or ["--help"])
    progress = logging.getLogger("xnorforge")
    progress.handlers = [logging.StreamHandler(sys.stderr)]
    progress.setLevel(logging.INFO)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a class may have any name
    try:
        with _machine_errors(), guarding_inputs():
            outcome = args.run(args)
    except XnorforgeError as error:
        print(f"error: {error}", file=sys.stderr)
        if args.json:
            print(json.dumps({"error": str(error)}))
        return error.exit_status
    print(json.dumps(outcome.facts) if args.json else outcome.text)
    return 0 if outcome.passed else 1


@contextmanager
def _machine_errors() -> Iterator[None]:
    """Any step can run out of memory or of disk."""
    try:
        yield
    except MemoryError:
        raise ToolError("out of memory; try a smaller network, or fewer samples at once") from None
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        remedy = "; free some, or set TMPDIR and XNORFORGE_CACHE" * (error.errno == errno.ENOSPC)
        raise ToolError(f"{place}{error.strerror or error}{remedy}") from error
