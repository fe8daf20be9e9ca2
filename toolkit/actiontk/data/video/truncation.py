"""Tell a video file that was cut short from one whose frame count is merely wrong.

A decoder takes the end of a truncated file for the end of the video, so compare the file's size with
the sizes that its container records.
"""

import struct
from pathlib import Path
from typing import BinaryIO

_MATROSKA = b"\x1a\x45\xdf\xa3"
_UNKNOWN = 2**32 - 1  # What a recorder that cannot go back writes for a size.


def missing_bytes(path: Path) -> int:
    """Return how much an MP4, AVI or Matroska file lacks; 0 for other files, which record no size."""
    size = path.stat().st_size
    with path.open("rb") as file:
        head = file.read(12)
        if head[4:8] in (b"ftyp", b"moov", b"mdat", b"wide", b"free"):
            end = _mp4_end(file)
        elif head[:4] == b"RIFF":
            end = _avi_end(file)
        else:
            end = _matroska_end(file) if head[:4] == _MATROSKA else 0
    return max(0, end - size)


def _mp4_end(file: BinaryIO) -> int:
    """Return where the last box of media ends. Whatever a phone appends after it is harmless."""
    position = end = 0
    while len(header := _read(file, position, 16)) == 16 and header[4:8].isalnum():
        size, name, large_size = struct.unpack(">I4sQ", header)
        size = large_size if size == 1 else size
        if not 8 <= size < 2**48:
            break
        position += size
        end = position if name in (b"mdat", b"moov", b"moof") else end
    return end


def _avi_end(file: BinaryIO) -> int:
    """Return where the last list of frames ends. The index after it is optional."""
    position = end = 0
    while len(header := _read(file, position, 12)) == 12:
        name, size, kind = struct.unpack("<4sI4s", header)
        if size in (0, _UNKNOWN):
            break
        end = position + 8 + size if kind == b"movi" else end
        position += 12 if name == b"RIFF" else 8 + size + size % 2
    return end


def _matroska_end(file: BinaryIO) -> int:
    """Return where the second element, the segment, ends. Each has a 4-byte id and a size of 1 to 8 bytes."""
    position = 0
    for _ in range(2):
        field = _read(file, position + 4, 8).ljust(8, b"\0")
        width = 9 - field[0].bit_length()
        all_ones = 2 ** (7 * width) - 1
        size = int.from_bytes(field[:width], "big") & all_ones
        if width > 8 or size == all_ones:  # A live recording has no size.
            return 0
        position += 4 + width + size
    return position


def _read(file: BinaryIO, position: int, count: int) -> bytes:
    file.seek(position)
    return file.read(count)
