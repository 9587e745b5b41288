"""Cells of text: which are numbers, which stand for nothing, and which are the same word."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import count

import numpy as np

from xnorforge.model.reading import Array

TRUTH_VALUES = {"true": 1.0, "false": 0.0}
# "None" and "-" are left out, as they name classes too.
MISSING = {"", "na", "n/a", "<na>", "nan", "nat", "null", "?"}
SPREADSHEET_ERRORS = {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
# Among more single letters than this, "a" and "A" are two members of an alphabet.
MOST_LETTER_CODES = 10
LONGEST_FIXED_WIDTH = 32
LONGEST_SHOWN = 40
MOST_SHOWN = 20


def number(cell: str) -> float | None:
    """The cell's value with either decimal mark, or None if it is not a number."""
    try:
        return float(cell.replace(",", ".").replace("\N{MINUS SIGN}", "-").replace("_", "?"))
    except ValueError:
        return TRUTH_VALUES.get(cell.strip().lower())


def is_missing(cell: str) -> bool:
    word = cell.strip()
    is_sodium = word == "Na"
    return not is_sodium and (word.lower() in MISSING or word.lower() in SPREADSHEET_ERRORS)


def are_mostly_numbers(cells: Iterable[str]) -> bool:
    """If so, a word among them is a fault and not a category."""
    found = [number(cell) is not None for cell in cells if not is_missing(cell)]
    return 2 * sum(found) >= len(found) > 0


def spelling(word: str) -> str:
    """What is left of a word without its case, its spacing and a full stop at its end."""
    plain = unicodedata.normalize("NFKC", word).casefold().replace("\0", "")
    return " ".join(plain.split()).removesuffix(".")


def find_words(words: Iterable[str], known: Sequence[str]) -> list[int | None]:
    """Each word's place in `known`: as it is written, or else as the one known word like it."""
    exact = {word: index for index, word in enumerate(known)}
    alike: dict[str | float, int | None] = {}
    for index, meaning in enumerate(map(_meaning, known)):
        alike[meaning] = None if meaning in alike else index
    return [exact[word] if word in exact else alike.get(_meaning(word)) for word in words]


def word_codes() -> defaultdict[str, int]:
    """Looking up a new word gives it the next code."""
    return defaultdict(count().__next__)


def distinct_words(cells: Iterable[object]) -> tuple[list[str], Array]:
    """Each different cell as text, in the order met, and each cell's index among those."""
    written, stripped = word_codes(), word_codes()
    codes = [written[cell if type(cell) is str else _as_text(cell)] for cell in cells]
    merged = np.array([stripped[word.strip()] for word in written], np.int64)
    return list(stripped), merged[codes]


def merge_spellings(words: Sequence[str], codes: Array) -> tuple[list[str], Array]:
    """The words that `codes` use, sorted and each in its commonest spelling, and the new codes."""
    counts = np.bincount(codes, minlength=len(words))
    used = [index for index in np.argsort(-counts, kind="stable") if counts[index]]
    is_alphabet = sum(len(words[index]) == 1 for index in used) > MOST_LETTER_CODES
    commonest: dict[str, str] = {}
    chosen = {}
    for index in used:
        word = words[index]
        key = word if is_alphabet and len(word) == 1 else spelling(word)
        chosen[index] = commonest.setdefault(key, word)
    places = {word: place for place, word in enumerate(sorted(commonest.values()))}
    new_codes = np.zeros(len(words), np.int64)
    new_codes[used] = [places[chosen[index]] for index in used]
    return list(places), new_codes[codes]


def text_array(words: Sequence[str]) -> Array:
    """numpy pads all text to the longest, so long words are held as shared objects."""
    is_short = max(map(len, words), default=0) <= LONGEST_FIXED_WIDTH
    return np.array(words, str if is_short else object)


def shown(*words: str) -> str:
    """Words for a message: quoted, and cut short if they are long or many."""
    cut = (word[:LONGEST_SHOWN] + "..." * (len(word) > LONGEST_SHOWN) for word in words)
    quoted = list(map(repr, cut))
    return ", ".join(quoted[:MOST_SHOWN]) + ", ..." * (len(quoted) > MOST_SHOWN)


def _meaning(word: str) -> str | float:
    value = None if is_missing(word) else number(word)
    return spelling(word) if value is None else value


def _as_text(cell: object) -> str:
    return "" if cell is None else cell.decode() if isinstance(cell, bytes) else str(cell)
