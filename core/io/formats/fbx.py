"""Check an FBX, which only Blender reads."""

import os
import re
import struct
from codecs import BOM_UTF8
from pathlib import Path

_MAGIC = b"Kaydara FBX Binary  \0\x1a\0"
_WIDE_VERSION = 7500  # from which a record's numbers have 64 bits
_ITEM_SIZES = {b"f": 4, b"d": 8, b"i": 4, b"l": 8, b"b": 1, b"c": 1}  # by the code of an array
_ARRAY = struct.Struct("<cIII")  # code, count, encoding, and stored bytes
_DEFLATION = 1032  # the most that zlib packs into a byte
# A texture's whole path, and after it the relative one.
_TEXTURE = re.compile(rb'(?<=File[Nn]ame: ")[^"\n]*(?="\s*RelativeFilename: "([^"\n]+))')


def check_fbx(path: Path) -> bytes | None:
    """Returns the content as Blender needs it, if that is not the file's."""
    content = path.read_bytes()
    if content.startswith(_MAGIC):
        _check_records(content)
    if not content.startswith(BOM_UTF8):
        return None
    folder = os.fsencode(path.absolute().parent)  # the copy will not be beside the textures
    return _TEXTURE.sub(lambda name: os.path.join(folder, name[1].replace(b"\\", b"/")), content.removeprefix(BOM_UTF8))  # noqa: PTH118


def _check_records(content: bytes) -> None:
    """Blender's importer of binary files makes room for whatever their counts say."""
    start = len(_MAGIC) + 4
    version = int.from_bytes(content[len(_MAGIC) : start], "little")
    record = struct.Struct("<QQQB" if version >= _WIDE_VERSION else "<IIIB")
    ends = [len(content)]  # of the file, and of the records that `start` is inside
    while ends:
        if start + record.size > ends[-1]:
            raise ValueError("it is damaged or cut off.")
        end, count, length, name_length = record.unpack_from(content, start)
        properties = start + record.size + name_length
        if end == 0:  # which closes a list of records
            start = ends.pop()
            continue
        if count > length or not properties + length <= end <= ends[-1]:
            raise ValueError("it is cut off, or one of its records claims more than it holds.")
        if count and (code := content[properties : properties + 1]) in _ITEM_SIZES:
            _, items, _, stored = _ARRAY.unpack_from(content, properties)
            if stored > length or items * _ITEM_SIZES[code] > _DEFLATION * stored:
                raise ValueError(f"an array claims {items:,} numbers, which it does not hold.")
        start = properties + length
        if start < end:
            ends.append(end)
