"""Holds memory on three marked lines, and prints how much each should have."""

import sys
import zlib


def texts():
    return [f"text number {i:09}" for i in range(200_000)]  # small


def compress():
    return [zlib.compressobj() for _ in range(20)]


def main():
    small = texts()
    large = bytearray(30_000_000)  # large
    native = compress()  # native
    print("small", sys.getsizeof(small) + len(small) * sys.getsizeof(small[0]))
    print("large", len(large))
    print("native", len(native) * 268_000)


main()
