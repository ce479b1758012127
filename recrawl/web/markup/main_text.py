"""The sketch of a page's main text, by native/sketch.c. changes/similarity.sql compares two."""

import struct

import turbohtml
import webencodings

from recrawl.web import native

_INTEGERS = struct.Struct("<7q")


def decoded(text: bytes, encoding: str | None) -> str:
    codec = webencodings.lookup(encoding or "") or webencodings.UTF8
    return turbohtml.unescape(codec.codec_info.decode(text, "replace")[0])


def sketch(text: str | None) -> list[int] | None:
    """It is empty for a text without letters, and None if the text is unknown."""
    if text is None or not native.compiled:
        return None
    integers = _INTEGERS.unpack(native.compiled.sketch(text))
    return [*integers] if any(integers) else []
