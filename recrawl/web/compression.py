"""Unpacks gzip where curl cannot: in a file, or in a body of several members (RFC 1952, 2.2)."""

import zlib

GZIP_MAGIC = b"\x1f\x8b"
_PIECE = 4096  # Each member's end copies what is left of its piece.


def gunzip(packed: bytes, limit: int) -> tuple[bytes, bool]:
    """Return up to `limit` bytes, and whether they are all. Junk after a member is ignored."""
    unpacked, position = bytearray(), 0
    while packed.startswith(GZIP_MAGIC, position):
        member = zlib.decompressobj(wbits=31)
        while not member.eof:
            piece = packed[position : position + _PIECE]
            try:
                unpacked += member.decompress(piece, limit + 1 - len(unpacked))
            except zlib.error:
                return bytes(unpacked), False
            if not piece or len(unpacked) > limit:
                return bytes(unpacked[:limit]), False
            position += len(piece) - len(member.unused_data)
    return bytes(unpacked), True
