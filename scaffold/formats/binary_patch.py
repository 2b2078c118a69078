"""Format a change as a git binary patch, which refers to the old text instead of quoting it.

The encoding is the delta format in gitformat-pack(5).
"""

import base64
import hashlib
import re
import string
import zlib

from scaffold.formats import diff, patch
from scaffold.system.files import encode_text

_TOKEN = r"\w+|\W"
_MAX_COPY_LENGTH = 0xFFFF
_MAX_INSERT_LENGTH = 0x7F
_COPY_OPCODE = b"\xbf"  # Followed by a 4-byte offset and a 2-byte length.
_LINE_LENGTH_CODES = string.ascii_uppercase + string.ascii_lowercase  # For 1 to 52 bytes.


def compute_blob_id(text: str, algorithm: str) -> str:
    data = encode_text(text)
    return hashlib.new(algorithm, b"blob %d\0%b" % (len(data), data)).hexdigest()


def format_binary_patch(path: str, old: str | None, new: str | None, algorithm: str) -> str:
    """Return the patch from `old` to `new`, for a repository whose object IDs use `algorithm`."""
    # Git rejects a delta without instructions, and its `literal` form is the new text.
    encoding, data = (
        ("delta", _encode_delta(old, new)) if old and new else ("literal", encode_text(new or ""))
    )
    compressed = zlib.compress(data)
    old_id, new_id = (compute_blob_id(text or "", algorithm) for text in (old, new))
    if new is None:
        new_id = "0" * len(new_id)
    line_length = len(_LINE_LENGTH_CODES)
    lines = [
        f"{patch.format_header(path, old, new)}index {old_id}..{new_id}",
        "GIT binary patch",
        f"{encoding} {len(data)}",
    ]
    for start in range(0, len(compressed), line_length):
        chunk = compressed[start : start + line_length]
        lines.append(
            _LINE_LENGTH_CODES[len(chunk) - 1] + base64.b85encode(chunk, pad=True).decode()
        )
    return "\n".join(lines) + "\n\n"


def _encode_delta(old: str, new: str) -> bytes:
    """Encode `new` as copies from `old`. Only a word that `old` lacks is included literally."""
    old_tokens = re.findall(_TOKEN, old)
    offsets = [0]
    for token in old_tokens:
        offsets.append(offsets[-1] + len(encode_text(token)))
    offset_by_token = dict(zip(old_tokens, offsets, strict=False))
    delta = bytearray(_encode_size(offsets[-1]) + _encode_size(len(encode_text(new))))
    copied_offset = 0
    for hunk in diff.compute_hunks(old_tokens, re.findall(_TOKEN, new)):
        delta += _encode_copy(copied_offset, offsets[hunk.start])
        for token in hunk.lines:
            data, offset = encode_text(token), offset_by_token.get(token)
            delta += (
                _encode_insert(data) if offset is None else _encode_copy(offset, offset + len(data))
            )
        copied_offset = offsets[hunk.end]
    return bytes(delta + _encode_copy(copied_offset, offsets[-1]))


def _encode_size(size: int) -> bytes:
    return bytes([size]) if size < 0x80 else bytes([size & 0x7F | 0x80]) + _encode_size(size >> 7)


def _encode_copy(start: int, end: int) -> bytes:
    return b"".join(
        _COPY_OPCODE
        + offset.to_bytes(4, "little")
        + min(end - offset, _MAX_COPY_LENGTH).to_bytes(2, "little")
        for offset in range(start, end, _MAX_COPY_LENGTH)
    )


def _encode_insert(data: bytes) -> bytes:
    chunks = (
        data[start : start + _MAX_INSERT_LENGTH]
        for start in range(0, len(data), _MAX_INSERT_LENGTH)
    )
    return b"".join(bytes([len(chunk)]) + chunk for chunk in chunks)
