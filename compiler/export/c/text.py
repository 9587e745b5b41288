"""The user's text, and numbers, as C spells them."""

import re
import string
import unicodedata
from collections import Counter
from collections.abc import Sequence

# With no ? or * there is no trigraph, and a literal may stand inside a comment.
PLAIN = frozenset(f"{string.ascii_letters}{string.digits}{string.punctuation} ") - set('"\\?*')
LONGEST_LITERAL = 4095  # that C99 promises
LONGEST_IDENTIFIER = 40


def literal(text: str) -> str:
    """A string of UTF-8, written in ASCII."""
    data = text.encode(errors="replace")[:LONGEST_LITERAL]
    spelled = (chr(byte) if chr(byte) in PLAIN else f"\\{byte:03o}" for byte in data)
    return f'"{"".join(spelled)}"'


def identifiers(names: Sequence[str]) -> list[str]:
    """A different ending of an identifier for each name.

    Names that would be spelled alike all get their place added, so that none passes for another.
    """
    plain = [_capitals(name) for name in names]
    uses = Counter(plain)
    # No plain spelling has a small letter.
    return [
        word if word and uses[word] == 1 else f"{word}_at_{place}".lstrip("_")
        for place, word in enumerate(plain)
    ]


def _capitals(name: str) -> str:
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().upper()
    return "_".join(re.findall("[A-Z0-9]+", letters))[:LONGEST_IDENTIFIER]


def unsigned_type(largest: int) -> str:
    return next(f"uint{bits}_t" for bits in (8, 16, 32) if largest < 1 << bits)
