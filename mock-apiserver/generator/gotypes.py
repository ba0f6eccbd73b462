"""Reads the run-time type information of a Go program built for 64-bit Linux."""

import re
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Offsets into Go's `abi.Type`, and into the records that follow it.
FLAGS, KIND, NAME, EXTRA = 20, 23, 40, 48
STRUCT_FIELDS, STRUCT_PACKAGE = 56, 80
HAS_PACKAGE, EXTRA_STAR, NAMED = 1, 2, 4
HAS_TAG, EMBEDDED = 2, 8
KINDS = {
    1: "bool",
    2: "int",
    5: "int32",
    6: "int64",
    8: "uint8",
    14: "float64",
    20: "interface",
    21: "map",
    22: "pointer",
    23: "slice",
    24: "string",
    25: "struct",
}


class Program:
    """An ELF file, addressed as it is once loaded."""

    def __init__(self, path: Path) -> None:
        self.data = path.read_bytes()
        (table,) = struct.unpack_from("<Q", self.data, 0x28)
        count, names = struct.unpack_from("<HH", self.data, 0x3C)
        headers = [struct.unpack_from("<IIQQQQ", self.data, table + 64 * n) for n in range(count)]
        self.sections: dict[str, tuple[int, int, int]] = {}
        for name, _, _, address, offset, size in headers:
            start = headers[names][4] + name
            self.sections[self.data[start : self.data.index(b"\0", start)].decode()] = (address, offset, size)
        # A position-independent program keeps its pointers in relocations, and its types beside them.
        relocations = struct.iter_unpack("<QQQ", self.section(".rela")) if ".rela" in self.sections else ()
        self.pointers = {address: target for address, _, target in relocations}
        prefix = ".data.rel.ro" if self.pointers else ""
        self.types = self.sections[prefix or ".rodata"][0]
        self.links = self.section(f"{prefix}.typelink")

    def section(self, name: str) -> bytes:
        _, offset, size = self.sections[name]
        return self.data[offset : offset + size]

    def offset(self, address: int) -> int:
        return next(offset + address - at for at, offset, size in self.sections.values() if at <= address < at + size)

    def number(self, layout: str, address: int) -> int:
        return int(struct.unpack_from(layout, self.data, self.offset(address))[0])

    def pointer(self, address: int) -> int:
        return self.pointers.get(address) or self.number("<Q", address)

    def text(self, offset: int) -> tuple[str, int]:
        length = shift = 0
        while True:
            byte = self.data[offset]
            length, shift, offset = length | (byte & 0x7F) << shift, shift + 7, offset + 1
            if byte < 0x80:
                return self.data[offset : offset + length].decode(), offset + length

    def name(self, address: int) -> tuple[str, str, int]:
        """An `abi.Name`: its text, its tag and its flags."""
        offset = self.offset(address)
        flags = self.data[offset]
        text, end = self.text(offset + 1)
        return text, self.text(end)[0] if flags & HAS_TAG else "", flags

    def structs(self) -> Iterator["Type"]:
        """Every named struct to which the program takes a pointer."""
        for (offset,) in struct.iter_unpack("<i", self.links):
            link = Type(self, self.types + offset)
            if link.kind == "pointer" and link.element.kind == "struct" and link.element.flags & HAS_PACKAGE:
                yield link.element


@dataclass(frozen=True)
class Field:
    name: str
    type: "Type"
    tags: dict[str, str]
    embedded: bool


@dataclass(frozen=True)
class Type:
    program: Program
    address: int

    @property
    def flags(self) -> int:
        return self.program.number("B", self.address + FLAGS)

    @property
    def kind(self) -> str:
        return KINDS.get(self.program.number("B", self.address + KIND) & 31, "other")

    @property
    def named(self) -> bool:
        return bool(self.flags & NAMED)

    @property
    def name(self) -> str:
        """As Go prints it: `v1.Pod`."""
        text = self.program.name(self.program.types + self.program.number("<i", self.address + NAME))[0]
        return text[1:] if self.flags & EXTRA_STAR else text

    @property
    def package(self) -> str:
        """The import path of a named struct."""
        return self.program.name(self.program.types + self.program.number("<i", self.address + STRUCT_PACKAGE))[0]

    @property
    def element(self) -> "Type":
        return Type(self.program, self.program.pointer(self.address + EXTRA + (8 if self.kind == "map" else 0)))

    def fields(self) -> Iterator[Field]:
        first = self.program.pointer(self.address + STRUCT_FIELDS)
        for number in range(self.program.number("<Q", self.address + STRUCT_FIELDS + 8)):
            name, tag, flags = self.program.name(self.program.pointer(first + 24 * number))
            of = Type(self.program, self.program.pointer(first + 24 * number + 8))
            yield Field(name, of, dict(re.findall(r'(\w+):"([^"]*)"', tag)), bool(flags & EMBEDDED))
