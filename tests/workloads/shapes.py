"""Python programs of known shape. The first argument chooses one; the second is its seconds."""

import asyncio
import ctypes
import multiprocessing
import subprocess
import sys
import threading
import time

SECONDS = float(sys.argv[2])
SECRET = "value-" + "of-a-variable"


def spin(seconds):
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(i * i for i in range(2000))


def sixty():
    spin(SECONDS * 0.06)


def thirty():
    spin(SECONDS * 0.03)


class Tenth:
    def __init__(self):
        spin(SECONDS * 0.01)


def shares():
    for _ in range(10):
        sixty()  # The line of sixty.
        thirty()
        Tenth()


def produce():
    yield spin(SECONDS)


def generator():
    return list(produce())


async def inner():
    await asyncio.sleep(0)
    spin(SECONDS)


async def outer():
    await inner()


def coroutine():
    asyncio.run(outer())


def descend(depth):
    return descend(depth - 1) if depth else spin(SECONDS)


def recursion():
    descend(700)


def compare(a, b):
    spin(SECONDS)
    return 0


def callback():
    comparison = ctypes.CFUNCTYPE(ctypes.c_int, ctypes.c_void_p, ctypes.c_void_p)(compare)
    ctypes.CDLL(None).qsort(
        (ctypes.c_int * 2)(), ctypes.c_size_t(2), ctypes.c_size_t(4), comparison
    )


def größe():
    计算()


def 计算():
    𠀀()


def 𠀀():
    spin(SECONDS)


def unicode():
    größe()


def even():
    spin(SECONDS / 100)


def odd():
    spin(SECONDS / 100)


def made():
    """Each function is freed before the next is made, and so mostly takes its address."""
    for i in range(100):
        kind = "odd" if i % 2 else "even"
        scope = {kind: globals()[kind]}
        exec(compile(f"def f{i:03}(): {kind}()\nf{i:03}()", "<made>", "exec"), scope)
        scope.clear()


def work():
    spin(SECONDS / 2)


def in_parallel(kind):
    workers = [kind(target=work) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def threads():
    in_parallel(threading.Thread)


def forks():
    in_parallel(multiprocessing.get_context("fork").Process)


def child():
    subprocess.run([sys.executable, __file__, "generator", sys.argv[2]], check=True)


def attached():
    print("ready", flush=True)
    threads()


def damaged():
    """Gives a running function a name that is no string."""
    code = work.__code__
    words = (ctypes.c_uint64 * 24).from_address(id(code))
    places = [i for i in range(24) if words[i] == id(code.co_name)]
    for place in places:
        words[place] = id(SECONDS)
    work()
    for place in places:
        words[place] = id("work")


if __name__ == "__main__":
    globals()[sys.argv[1]]()
