"""Counts the words that a generator makes up, and sorts them."""

from collections.abc import Iterator


def words(count: int) -> Iterator[str]:
    for number in range(count):
        yield f"word{number * 7919 % 50021}"


def tally(count: int) -> dict[str, int]:
    counts: dict[str, int] = {}
    for word in words(count):
        counts[word] = counts.get(word, 0) + 1
    return counts


print(sorted(tally(3_000_000))[0])
