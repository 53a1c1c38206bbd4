"""Times a call inside this process, for the scripts that measure one part of qlockstep."""

import time


def best_seconds(call, *arguments, **options):
    seconds = []
    for _ in range(3):
        start = time.perf_counter()
        call(*arguments, **options)
        seconds.append(time.perf_counter() - start)
    return min(seconds)
