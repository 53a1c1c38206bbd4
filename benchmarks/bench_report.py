"""Times the bench's commands on a store of 10,000 records: one real record, copied with made-up names and times."""

import subprocess
import sys
import tempfile
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
from clock import best_seconds

from qlockstep.bench import BenchmarkRunner
from qlockstep.bench.families import GROUPS


def copies(real):
    rng = np.random.default_rng(0)
    families = [*GROUPS["standard"], *GROUPS["others"]][:10]
    for index, (run, family, backend, width) in enumerate(product(range(5), families, range(10), range(8, 28))):
        times = (rng.uniform(1, 1.3, 3) * (backend + 1) * 2.0 ** (width - 24)).tolist()
        yield replace(
            real,
            id=str(index),
            run_id=f"run {run}",
            backend=replace(real.backend, name=f"backend {backend}"),
            circuit=replace(real.circuit, name=family, width=width),
            result=replace(real.result, times_s=times),
        )


def main():
    with tempfile.TemporaryDirectory() as folder:
        real = BenchmarkRunner().run("qaoa:10", "qlockstep_cpu", shots=1000)
        added = BenchmarkRunner(Path(folder, "results.db")).store.add(copies(real))
        for line in ("report", "list", "export all.csv", "export all.jsonl"):
            command = [sys.executable, "-m", "qlockstep", "bench", *line.split()]
            seconds = best_seconds(subprocess.run, command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
            print(f"bench {line}, {added:,} records: {seconds:.1f} s", flush=True)


if __name__ == "__main__":
    main()
