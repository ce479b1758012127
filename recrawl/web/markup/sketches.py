"""Three integers that tell whether two pages differ in more than a few words.

A page is cut before each space, each `<`, and each character of the scripts that are written
without spaces. The last and the third last byte before a cut are an *ending*. Each ending stands
for one power of two in one of the integers, and the *sketch* is the three sums. If two pages
differ in n words, their sketches therefore differ by at most n powers of two, and those of
unrelated pages by about 21 in each integer. `apart` in identity/likeness.sql counts them.

The third integer has the endings that may belong to a date or a token, since such things change
from one request to the next. Endings that are markup, such as an attribute's, do not count.

It works on the bytes, so it needs neither a parser nor the page's encoding. Sketches are stored, so
none of this may change.
"""

import numpy as np
from numpy.typing import NDArray

_BLOCK = 2**16  # It bounds the memory, and keeps the work in the processor's cache.
_WORDS, _NUMBERS = 128, 64
_MARKUP = _WORDS + _NUMBERS
_POWERS = (np.uint64(1) << np.arange(64, dtype=np.uint64)).view(np.int64)


def _bits() -> NDArray[np.uint8]:
    """For each ending, the number of its bit among the 192, or `_MARKUP`."""
    endings = np.arange(1 << 16, dtype=np.uint32)
    spread = endings * np.uint32(0x9E3779B1)
    mixed = ((spread ^ (spread >> 15)) * np.uint32(0x85EBCA6B)) >> 25

    def among(characters: bytes) -> NDArray[np.bool_]:
        return np.isin(np.arange(256), list(characters))

    first, last = endings >> 8, endings & 255
    digits, hex_letters = among(b"0123456789"), among(b"abcdef")
    is_number = digits[first] | digits[last] | (hex_letters[first] & hex_letters[last])
    bits = np.where(is_number, _WORDS + mixed // 2, mixed)
    is_markup = among(bytes(range(33)) + b"<>\"'=/;,)}")[last]
    return np.where(is_markup, _MARKUP, bits).astype(np.uint8)


_BITS = _bits()


def of(body: bytes) -> list[int]:
    everything = np.frombuffer(body, np.uint8)
    counts = _count(everything[: _BLOCK + 3])
    for position in range(_BLOCK, len(body), _BLOCK):
        counts += _count(everything[position : position + _BLOCK + 3])
    sketch: list[int] = counts[:_MARKUP].reshape(3, 64).dot(_POWERS).tolist()
    return sketch


def _count(block: NDArray[np.uint8]) -> NDArray[np.intp]:
    following = block[3:]
    # Adding 32 wraps the first bytes of UTF-8's longer characters around to below the space.
    is_cut = following + 32 <= 64
    is_cut |= following == 60
    [cuts] = is_cut.nonzero()
    endings = block.take(cuts).astype(np.uint16)
    endings <<= 8
    endings |= block[2:].take(cuts)
    return np.bincount(_BITS.take(endings), minlength=_MARKUP + 1)
