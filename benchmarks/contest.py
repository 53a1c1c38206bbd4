"""Puts calls that the shipped adapters do not make, such as an Estimator's, through the bench."""

import sys

from qlockstep.bench import BenchmarkRunner, ExecutionOptions


class CallAdapter:
    """`prepare(job)` gives the function to time, and `answer(output)` makes a `QuantumResult` of what that returns."""

    kinds = ("gates", "stim")

    def __init__(self, provider, prepare, answer):
        self.provider, self.convert, self._answer = provider, prepare, answer

    def run(self, call):
        return call()

    def read(self, output, job):
        return self._answer(output)


def results_of(circuit, adapters, **options):
    """The result of each named adapter. The script ends if one fails or is wrong."""
    runner = BenchmarkRunner()
    for name, adapter in adapters.items():
        runner.register(adapter, name=name)
    records = runner.sweep([circuit], list(adapters), [ExecutionOptions(**options)])
    for record in records:
        if record.result.qpu_time_s is None or record.status == "wrong":
            sys.exit(f"FAILED: {record.backend.name} is {record.status}. {record.reason}")
    return [record.result for record in records]
