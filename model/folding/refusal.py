"""How a model is refused: with the place, the reason, and what to do next."""

from collections.abc import Iterator
from contextlib import contextmanager

from xnorforge.base.errors import InputError

# Remedies that several refusals share.
EXPORT_AGAIN = "export the model again, in inference mode"
ONE_CHAIN = "retrain it as one chain of convolutions and then fully connected layers"
CHECK_TRAINING = "check that its training did not diverge"
CHOOSE_ZERO = "give --sign-of-zero 1 or --sign-of-zero -1 to say which way it goes"
USE_SUPPORTED = "retrain without it, or run that part on the host (docs/models.md lists what works)"
# A reason and its remedy.
NO_GROUPS = "depthwise and grouped convolutions are not supported", "retrain with a full one"
NOT_TRANSPOSED = "transposed convolutions are not supported", USE_SUPPORTED


def refusal(reason: str, remedy: str) -> InputError:
    """Every refusal of a model is made here, so that none lacks a remedy."""
    return InputError(f"{reason}; {remedy}")


@contextmanager
def at(place: object) -> Iterator[None]:
    """Put the layer or the node in front of any refusal."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
