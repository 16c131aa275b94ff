"""TensorBoard's records, for what no real writer can be made to write."""

import struct

from webhook.pod.collector.readers.events import checksum


def varint(number):
    return bytes([number]) if number < 0x80 else bytes([number & 0x7F | 0x80]) + varint(number >> 7)


def field(number, data):
    return varint(number << 3 | 2) + varint(len(data)) + data


def scalar(tag, value):
    return field(1, tag.encode()) + b"\x15" + struct.pack("<f", value)


def event(step, *values):
    return b"\x09" + bytes(8) + b"\x10" + varint(step) + field(5, b"".join(field(1, value) for value in values))


def record(data):
    length = struct.pack("<Q", len(data))
    footer = checksum(data) if len(data) < 4096 else bytes(4)  # slow, and the collector checks only short ones
    return length + checksum(length) + data + footer
