"""Two numbers that tell whether pages have the same words, cheaply enough for a page of any size.

One is the number of spaces. The other is a checksum: the sum, modulo 256, of each lower-case letter
before a space and each byte beyond ASCII. Tokens and numbers affect neither of the two. They are
stored, so their definitions must stay as they are.
"""

import numpy as np

from recrawl.web import native


def of(body: bytes) -> tuple[int, int]:
    if native.compiled:
        found: tuple[int, int] = native.compiled.census(body)
        return found
    everything = np.frombuffer(body, np.uint8)
    byte, counts = everything[:-1], everything[1:] == 32
    spaces = np.count_nonzero(counts)
    # Two arrays serve all steps, since a new one costs more than a step.
    test = byte >= 97
    counts &= test
    counts |= np.greater_equal(byte, 128, out=test)
    terms = np.multiply(byte, counts.view(np.uint8), out=test.view(np.uint8))
    return int(spaces), int(np.add.reduce(terms, dtype=np.uint8))
