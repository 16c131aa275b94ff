"""Draws cells of a grid evenly, with a scrambled Sobol sequence. It uses only integers, so every platform agrees."""

import hashlib
import math
from collections.abc import Iterator, Sequence

_BITS = 32  # a coordinate is a fraction with this many binary digits
_INDEX_BITS = 10  # enough for the 1,000 points that a sweep may have

# For each dimension after the first, its primitive polynomial and its first direction numbers. They are those of
# S. Joe and F. Y. Kuo, as SciPy has them.
# fmt: off
_DIMENSIONS = (
    (3, 1), (7, 1, 3), (11, 1, 3, 1), (13, 1, 1, 1), (19, 1, 1, 3, 3), (25, 1, 3, 5, 13), (37, 1, 1, 5, 5, 17),
    (41, 1, 1, 5, 5, 5), (47, 1, 1, 7, 11, 19), (55, 1, 1, 5, 1, 1), (59, 1, 1, 1, 3, 11), (61, 1, 3, 5, 5, 31),
    (67, 1, 3, 3, 9, 7, 49), (91, 1, 1, 1, 15, 21, 21), (97, 1, 3, 1, 13, 27, 49), (103, 1, 1, 1, 15, 7, 5),
    (109, 1, 3, 1, 15, 13, 25), (115, 1, 1, 5, 5, 19, 61), (131, 1, 3, 7, 11, 23, 15, 103),
    (137, 1, 3, 7, 13, 13, 15, 69), (143, 1, 1, 3, 13, 7, 35, 63), (145, 1, 3, 5, 9, 1, 25, 53),
    (157, 1, 3, 1, 13, 9, 35, 107), (167, 1, 3, 1, 5, 27, 61, 31), (171, 1, 1, 5, 11, 19, 41, 61),
    (185, 1, 3, 5, 3, 3, 13, 69), (191, 1, 1, 7, 13, 1, 19, 1), (193, 1, 3, 7, 5, 13, 19, 59),
    (203, 1, 1, 3, 9, 25, 29, 41), (211, 1, 3, 5, 13, 23, 1, 55), (213, 1, 3, 7, 3, 13, 59, 17),
)
# fmt: on


def draw(sizes: Sequence[int], count: int, seed: int) -> list[int]:
    """The numbers of `count` different cells of a grid with these `sizes`, which must have that many.

    A larger `count` starts with the same cells. Where the sequence hits a cell again, the next free one is taken.
    """
    cells = [0] * count
    for dimension, size in enumerate(sizes):
        fractions = _coordinates(dimension, count, seed)
        cells = [cell * size + (fraction * size >> _BITS) for cell, fraction in zip(cells, fractions, strict=True)]
    total, taken = math.prod(sizes), dict[int, None]()
    for cell in cells:
        while cell in taken:
            cell = (cell + 1) % total
        taken[cell] = None
    return list(taken)


def _coordinates(dimension: int, count: int, seed: int) -> list[int]:
    """One coordinate of the first `count` points. A random triangular matrix and a shift scramble it, evenly still."""
    shift, *noise = _random_words(f"{seed} {dimension}", 1 + _INDEX_BITS)
    columns = [(1 << (_BITS - 1) | word >> 1) >> digit for digit, word in enumerate(noise)]
    coordinates = [shift]
    for digits, number in enumerate(_direction_numbers(dimension), 1):
        if len(coordinates) >= count:
            break
        direction = 0
        for digit in range(digits):
            direction ^= columns[digit] * (number >> (digits - 1 - digit) & 1)
        coordinates += [each ^ direction for each in coordinates]
    return coordinates[:count]


def _direction_numbers(dimension: int) -> list[int]:
    """Extends the table's numbers by Sobol's recurrence."""
    if dimension == 0:
        return [1] * _INDEX_BITS
    polynomial, *numbers = _DIMENSIONS[dimension - 1]
    degree = len(numbers)
    while len(numbers) < _INDEX_BITS:
        number = numbers[-degree]
        for back in range(1, degree + 1):
            number ^= (numbers[-back] << back) * (polynomial >> (degree - back) & 1)
        numbers.append(number)
    return numbers


def _random_words(key: str, count: int) -> Iterator[int]:
    noise = hashlib.shake_128(key.encode()).digest(4 * count)
    return (int.from_bytes(noise[start : start + 4]) for start in range(0, len(noise), 4))
