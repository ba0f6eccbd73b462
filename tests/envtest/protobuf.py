"""Protobuf as text, read without a schema. A length is left out, since it counts bytes that differ from run to run."""

import json
import re

MAGIC = b"k8s\0"
# The seconds from 2020 on, which are taken for times.
RECENT = range(1_577_836_800, 1 << 32)


def varint(data: bytes, at: int) -> tuple[int, int]:
    end = next(index for index in range(at, len(data) + 1) if data[index] < 0x80) + 1
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(data[at:end])), end


def message(data: bytes) -> str:
    fields, at = [], 0
    while at < len(data):
        tag, at = varint(data, at)
        if tag & 7 == 1:
            shown, at = data[at : at + 8].hex(), at + 8
        else:
            number, at = varint(data, at)
            shown = "TIME" if number in RECENT else str(number)
            if tag & 7 == 2 and at + number <= len(data):
                shown, at = text(data[at : at + number]), at + number
            elif tag & 7 or not tag:
                raise IndexError(tag)
        fields.append(f"{tag >> 3}:{shown}")
    return "{" + " ".join(fields) + "}"


def text(data: bytes) -> str:
    """A message, or a string if it reads as none. A string of digits is taken for a resourceVersion."""
    if data.isdigit():
        return '"N"'
    if re.fullmatch(rb"[ -~]*", data):
        return json.dumps(data.decode())
    try:
        return "k8s" * data.startswith(MAGIC) + message(data.removeprefix(MAGIC))
    except IndexError:
        return data.hex()
