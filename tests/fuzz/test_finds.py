"""Replays the fuzzers' seeds, and every input that they once failed on."""

from pathlib import Path

import pytest

from tests.fuzz import targets


@pytest.mark.parametrize("target", targets.SEEDS, ids=lambda target: target.__name__)
def test_the_target_holds_on_its_seeds_and_finds(target):
    seeds = [seed.encode() if isinstance(seed, str) else seed for seed in targets.SEEDS[target]]
    finds = [path.read_bytes() for path in Path(__file__).parent.glob(f"finds/{target.__name__}-*")]
    for data in seeds + finds:
        target(data)
