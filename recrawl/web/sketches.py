"""Two integers that tell whether two pages differ in more than a few words.

A page is cut before each space, each `<` and each byte beyond ASCII, and the two bytes before a cut
are an *ending*. Each ending stands for one of 64 powers of two, and a *sketch* is the sum of them.
If two pages differ in n words, their sketches therefore differ by a sum of at most n powers of two.
Those of unrelated pages differ by about 21. `apart` in identity/likeness.sql counts them.

Endings that may belong to a date or a token have a sketch of their own, since such things change
from one request to the next. Those that are markup, such as an attribute's, do not count.

It works on the bytes, so it needs neither a parser nor the page's encoding. The sketches are
stored, so none of this may change.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

_BLOCK = 2**18


class Sketches(NamedTuple):
    words: int
    numbers: int


def _powers() -> NDArray[np.uint64]:
    """For each ending, what it adds to the sketch of words and to that of numbers."""
    endings = np.arange(1 << 16, dtype="<u2")

    def among(characters: bytes, either_or_both: np.ufunc) -> NDArray[np.bool_]:
        is_member = np.isin(np.arange(256), list(characters))
        return np.ravel(either_or_both.outer(is_member, is_member))

    is_markup = among(bytes(range(33)) + b"<>\"'=/", np.logical_or)
    is_number = among(b"0123456789", np.logical_or) | among(b"abcdef", np.logical_and)
    mixed = endings.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15)
    mixed = (mixed ^ (mixed >> np.uint64(32))) * np.uint64(0xD6E8FEB86659FD93)
    power = np.where(is_markup, np.uint64(0), np.uint64(1) << (mixed >> np.uint64(58)))
    return np.stack([power * ~is_number, power * is_number])


_WORDS, _NUMBERS = _powers().view(np.int64)


def of(body: bytes) -> Sketches:
    words = numbers = 0
    for start in range(0, len(body) - 2, _BLOCK):
        block = np.frombuffer(body, np.int8)[start : start + _BLOCK + 2]
        following = block[2:]  # Signed, so a byte beyond ASCII is less than a space.
        cuts = ((following <= 32) | (following == 60)).nonzero()[0]
        endings = np.ndarray(len(following), "<u2", block, strides=(1,)).take(cuts).astype(np.intp)
        words += int(np.add.reduce(_WORDS[endings]))
        numbers += int(np.add.reduce(_NUMBERS[endings]))
    return Sketches(_wrapped(words), _wrapped(numbers))


def _wrapped(total: int) -> int:
    return (total + 2**63) % 2**64 - 2**63
