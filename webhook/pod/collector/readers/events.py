"""The scalars in one of TensorBoard's events, which is a protocol buffer, and the checksum that guards it."""

import struct
from collections.abc import Iterator
from typing import Protocol, overload

# The numbers of the fields that we read, from event.proto, summary.proto and tensor.proto.
_EVENT_STEP, _EVENT_SUMMARY, _EVENT_SESSION = 2, 5, 7
_SESSION_START = b"\x08\x01"  # the first field of a SessionLog: its status, START
# The bytes with which that field of an event begins, for a quick search.
PURGE_MARK = rb"\x3a[\x00-\x7f]\x08\x01"
_VALUE_TAG, _VALUE_SIMPLE, _VALUE_TENSOR = 1, 2, 8
_TENSOR_TYPE, _TENSOR_CONTENT = 1, 4
# By a tensor's type: the format of its bytes, and the field that may hold its values instead.
_TYPES = {1: ("<f", 5), 2: ("<d", 6), 3: ("<i", 7), 9: ("<q", 10), 14: ("<f", 13), 19: ("<e", 13)}
_BFLOAT16 = 14
_FIXED_BYTES = {1: 8, 5: 4}  # by wire type
_LONGEST_TAG = 512

_Span = tuple[int, int]


class ByteSource(Protocol):
    @overload
    def __getitem__(self, index: int, /) -> int: ...
    @overload
    def __getitem__(self, span: slice, /) -> bytes: ...


def scalars_in(event: ByteSource, size: int) -> tuple[int, list[tuple[str, float]]]:
    """The event's step, and each scalar with its tag. Raises ValueError if it is no event."""
    try:
        fields = dict(_fields(event, 0, size))
        step = _signed(_varint(event, fields[_EVENT_STEP][0])[0]) if _EVENT_STEP in fields else 0
        values = (dict(_fields(event, *span)) for _, span in _fields(event, *fields.get(_EVENT_SUMMARY, (0, 0))))
        return step, [scalar for value in values if (scalar := _scalar(event, value))]
    except (IndexError, struct.error) as error:
        raise ValueError(error) from None


def is_purge(event: ByteSource, size: int) -> bool:
    """Whether the event, which `scalars_in` could read, withdraws what was written for its step and later ones."""
    return any(
        field == _EVENT_SESSION and event[at : at + 2] == _SESSION_START for field, (at, _) in _fields(event, 0, size)
    )


def _scalar(event: ByteSource, value: dict[int, _Span]) -> tuple[str, float] | None:
    start, end = value.get(_VALUE_TAG, (0, 0))
    if _VALUE_SIMPLE in value:
        number = struct.unpack_from("<f", event[value[_VALUE_SIMPLE][0] : value[_VALUE_SIMPLE][0] + 4])[0]
    else:
        number = _only_element(event, *value[_VALUE_TENSOR]) if _VALUE_TENSOR in value else None
    if number is None or not 0 < end - start <= _LONGEST_TAG:
        return None
    return event[start:end].decode(errors="replace"), number


def _only_element(event: ByteSource, start: int, end: int) -> float | None:
    """The number in the tensor between `start` and `end`; None unless it holds exactly one."""
    if end - start > 64:  # more than one number
        return None
    fields = list(_fields(event, start, end))
    kind = next((_varint(event, span[0])[0] for field, span in fields if field == _TENSOR_TYPE), 0)
    if kind not in _TYPES:
        return None
    layout, list_field = _TYPES[kind]
    data = b"".join(event[slice(*span)] for field, span in fields if field == _TENSOR_CONTENT)
    listed = b"".join(event[slice(*span)] for field, span in fields if field == list_field)
    if listed and kind in (1, 2):
        data = listed
    elif listed:  # as varints, which for the short floats hold their bits
        bits, after = _varint(listed, 0)
        data = bits.to_bytes(10, "little")[: 2 if list_field == 13 else struct.calcsize(layout)] + listed[after:]
    data = b"\0\0" + data if kind == _BFLOAT16 else data
    return float(struct.unpack(layout, data)[0]) if len(data) == struct.calcsize(layout) else None


def _fields(data: ByteSource, at: int, end: int) -> Iterator[tuple[int, _Span]]:
    """The number of each field of a message, with where its content is."""
    while at < end:
        key, start = _varint(data, at)
        if key & 7 == 0:
            at = _varint(data, start)[1]
        elif key & 7 == 2:
            size, start = _varint(data, start)
            at = start + size
        else:
            at = start + _FIXED_BYTES.get(key & 7, end + 1)
        if at > end:
            raise ValueError("a field runs past its message")
        yield key >> 3, (start, at)


def _varint(data: ByteSource, at: int) -> tuple[int, int]:
    """The number, and where it ends."""
    if (byte := data[at]) < 0x80:
        return byte, at + 1
    number = 0
    for index in range(10):
        number |= ((byte := data[at + index]) & 0x7F) << 7 * index
        if byte < 0x80:
            return number, at + index + 1
    raise ValueError("a number has no end")


def _signed(number: int) -> int:
    return (number + 2**63) % 2**64 - 2**63


def _crc_of_byte(crc: int) -> int:
    for _ in range(8):
        crc = crc >> 1 ^ 0x82F63B78 * (crc & 1)
    return crc


_CRC_TABLE = [_crc_of_byte(byte) for byte in range(256)]


def checksum(data: bytes) -> bytes:
    """CRC-32C, masked as in TensorFlow's record files."""
    crc = 0xFFFFFFFF
    for byte in data:
        crc = _CRC_TABLE[crc & 0xFF ^ byte] ^ crc >> 8
    crc ^= 0xFFFFFFFF
    return (((crc >> 15 | crc << 17) + 0xA282EAD8) & 0xFFFFFFFF).to_bytes(4, "little")
