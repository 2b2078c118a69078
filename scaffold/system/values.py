"""Define the base class of immutable records. A NamedTuple is much slower to define at startup."""

from typing import Self

import msgspec


class Value(msgspec.Struct, frozen=True):
    def updated(self, **fields: object) -> Self:
        return msgspec.structs.replace(self, **fields)
