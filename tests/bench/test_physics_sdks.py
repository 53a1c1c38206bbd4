"""Users' photonic and neutral-atom programs on the real SDKs. `make bench-check` runs this."""

import json
import subprocess
import sysconfig
from pathlib import Path

import pytest

from qlockstep.bench import BackendSpec, BenchmarkRunner, ExecutionOptions, environments
from qlockstep.bench.adapters.walrus import WalrusAdapter
from qlockstep.bench.sources import read_workload

pytestmark = pytest.mark.sdks
EXAMPLES = Path(__file__).parents[2] / "examples"
ONCE = [ExecutionOptions(repeats=1)]


@pytest.fixture
def _no_compiling(monkeypatch):
    """Numba would take minutes over loop hafnians and gates in Fock space, and these programs are small."""
    monkeypatch.setenv("NUMBA_DISABLE_JIT", "1")


def beside(sdk, script, folder):
    """Runs a script in which the SDK and the bench share an interpreter, and gives the JSON that it prints."""
    start = f"import site; site.addsitedir({sysconfig.get_path('purelib')!r})\n"
    command = [environments.folder_of(sdk) / "bin" / "python", "-c", start + script]
    done = subprocess.run(command, capture_output=True, text=True, cwd=folder, check=False)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout.splitlines()[-1])


class HafnianWalrus(WalrusAdapter):
    """The other method runs only when it is compiled."""

    def settings(self, job):
        return [{"method": "hafnian"}]


class MirroredWalrus(HafnianWalrus):
    def read(self, output, job):
        return super().read(output[::-1], job)


@pytest.mark.usefixtures("_no_compiling")
def test_a_blackbird_file_runs_and_a_wrong_answer_is_wrong(tmp_path):
    text = (EXAMPLES / "squeezed_light.xbb").read_text().replace("1.0\n", "1.0\ntarget fock (cutoff_dim=4)\n", 1)
    (file := tmp_path / "light.xbb").write_text(text, encoding="utf-8-sig", newline="\r\n")
    runner = BenchmarkRunner()
    runner.register(BackendSpec.strawberry_fields("fock", cutoff_dim=2), name="cut")
    runner.register(HafnianWalrus(), name="hafnian")
    runner.register(MirroredWalrus(), name="mirrored")
    workload = read_workload(file)
    assert workload.circuit.cutoff_dim == 4
    cut, hafnian, mirrored = runner.sweep([workload], ["cut", "hafnian", "mirrored"], ONCE)
    assert (hafnian.status, mirrored.status, cut.settings) == ("ok", "wrong", {"cutoff_dim": 2})
    assert (cut.status, cut.result.figures["lost_to_cutoff"] > 0.1) == ("unchecked", True)


STRAWBERRY_FIELDS = """
import json
import os
import numpy as np
from scipy import integrate
integrate.simps = integrate.simpson
import strawberryfields as sf
from scipy.stats import unitary_group
from strawberryfields import ops
from qlockstep.bench import BenchmarkRunner, ExecutionOptions
from qlockstep.bench.physics import photons, strawberry_listing
from qlockstep.bench.physics.photon_reference import by_moments
from qlockstep.bench.physics.reading import read_program

program = sf.Program(3)
with program.context as q:
    ops.GraphEmbed(np.array([[0.0, 1, 1], [1, 0, 0], [1, 0, 1]]), mean_photon_per_mode=0.1) | q
    ops.Dgate(2 * program.params("x"), 1).H | q[2]
    ops.MZgate(0.4, 1.1).H | (q[2], q[0])
    ops.CXgate(0.3).H | (q[1], q[0])
    ops.S2gate(0.2, 0.5).H | (q[2], q[1])
    ops.BSgate(0.4, 1.1).H | (q[1], q[0])
    ops.Fourier | q[1]
    ops.BSgate() | (q[1], q[2])
answers = {}

def refusal(read, source):
    try:
        read(source)
    except Exception as error:
        return str(error)

answers["unbound"] = refusal(read_program, program)
program.bind_params({"x": 0.2})
read = read_program(program).description
state = sf.Engine("gaussian").run(program).state
answers["error"] = abs(by_moments(read)[:35] - [state.fock_prob(list(own)) for own in read.patterns[:35]]).max()
saved = sf.Program(2)
with saved.context as q:
    ops.Fock(1) | q[1]
    ops.Fourier | q[1]
    ops.Interferometer(np.array([[0.6, 0.8j], [0.8j, 0.6]])) | q
    ops.MeasureFock() | q
listing = strawberry_listing.listing(strawberry_listing._loaded(sf.io.to_blackbird(saved).serialize()))
answers["is_saved_alike"] = photons.read_listing(listing) == read_program(saved).description
load = lambda line: strawberry_listing.listing(strawberry_listing._loaded(f"name a\\nversion 1.0\\n{line}\\n"))
open("part.xbb", "w").write("name Part\\nversion 1.0\\nBSgate(1, 2) | [0, 1]\\n")
typed = load('include "part.xbb"\\nPart    | [1,2]    # one\\n\\t\\nPart\\t| [0,1]\\nMeasure | 0')
answers["typed"] = [operation[1:3] for operation in typed["operations"]]
lines = ["Rgate({x}) | 0", 'Pgate("1") | 0', "MeasureFock(select=1) | 0", "Rgate(q0) | 1", "Rgate(1 | 0", "Foo | 0"]
lines.append("for int m in 0:1000000000\\n    Rgate(1) | m")
answers["refusals"] = [refusal(load, line) for line in lines]

def random_program(seed, light, ending, measured):
    rng, program = np.random.default_rng(seed), sf.Program(len(light))
    with program.context as q:
        for mode, preparation in zip(q, light):
            preparation | mode
        gates = [gate(*rng.uniform(0, 3, 2)) for gate in (ops.BSgate, ops.MZgate, ops.sMZgate, ops.MZgate)]
        gates += [gates[0].H, ops.MZgate(0, 1), ops.Rgate(rng.uniform(0, 3)), gates[1].H]
        for gate in [*gates, ops.Interferometer(unitary_group.rvs(len(q), random_state=rng)), *ending]:
            gate | [q[mode] for mode in rng.permutation(len(q))[: gate.ns]]
        ops.MeasureFock() | [q[mode] for mode in measured]
    return program

programs = [
    random_program(1, [ops.Fock(2), ops.Vac, ops.Fock(1)], [ops.LossChannel(0.8)], [2, 0]),
    random_program(2, [ops.Squeezed(0.2, 1), ops.Squeezed(0.1, 2)], [ops.S2gate(0.1, 2), ops.LossChannel(0.7)], [1]),
    random_program(3, [ops.Fock(1), ops.Coherent(0.3)], [ops.Kgate(0.4), ops.CKgate(1), ops.CZgate(0.2)], [0, 1]),
]
programs[0].backend_options["cutoff_dim"] = 5
records = BenchmarkRunner().sweep(programs, ["sf_fock", "sf_tf"], [ExecutionOptions(repeats=1)])
answers["settings"] = records[0].settings
# These two share their compiled kernels with the tests of the families.
del os.environ["NUMBA_DISABLE_JIT"]
records += BenchmarkRunner().sweep(programs, ["sf_gaussian", "thewalrus"], [ExecutionOptions(repeats=1)])
answers["records"] = [(record.status, record.reason) for record in records]
print(json.dumps(answers))
"""


@pytest.mark.usefixtures("_no_compiling")
def test_a_program_object_means_what_strawberry_fields_makes_of_it_and_runs(tmp_path):
    answers = beside("strawberry_fields", STRAWBERRY_FIELDS, tmp_path)
    assert answers["error"] < 1e-10
    assert answers["is_saved_alike"]
    statuses, reasons = zip(*answers["records"], strict=True)
    assert statuses == (*["ok"] * 6, "unavailable", "ok", "ok", "ok", "unavailable", "unavailable"), reasons
    assert answers["settings"] == {"cutoff_dim": 5}
    assert "bind_params" in answers["unbound"]
    assert answers["typed"] == [["BSgate", [1, 2]], ["BSgate", [0, 1]], ["MeasureFock", [0]]]
    causes = ["no value (x)", "is text", "select is not read", "a measurement", "line 3", "(Foo)", "limit of 64 modes"]
    assert [cause for cause, refusal in zip(causes, answers["refusals"], strict=True) if cause not in refusal] == []


BLOQADE = """
import json
import numpy as np
from bloqade.analog import constant, linear, save, start
from bloqade.analog.atom_arrangement import Square
from bloqade.analog.ir.control.waveform import Poly
from qlockstep.bench.physics.reading import read_program

rng, errors = np.random.default_rng(1), []
draw = lambda most: round(rng.uniform(0.2, 1) * most, 3)

def waveform(most):
    curve = Poly([draw(most), -draw(most), draw(most)], 0.6)[draw(0.2):0.5]
    return (linear(draw(0.4), 0.0, draw(most)).append(curve) - constant(draw(0.3), draw(most))) * draw(1)

def distance(source, program):
    emulator = program.bloqade.python()
    theirs = emulator.run_callback(lambda state, *_: abs(state.data) ** 2, waveform_runtime="python")[0]
    return abs(theirs - list(read_program(source).answer().probabilities.values())).max()

atoms = start.add_position([(0, 0), (0, 7), (8, 0), (8, 6)], [True, False, True, True]).rydberg
programs = [
    atoms.rabi.amplitude.location(2, 0.5).apply(waveform(15)).uniform.constant("x", 0.3)
    .phase.uniform.apply(waveform(3)).detuning.scale([0.1, 0.2, 0.7, 1.0]).apply(waveform(20)).assign(x=4),
    Square(2, lattice_spacing=7.0).rydberg.rabi.amplitude.uniform.apply(waveform(15))
    .phase.location([0, 3], [1, 0.4]).apply(waveform(3)).detuning.uniform.apply(waveform(20)),
]
for index, program in enumerate(programs):
    save(program.bloqade.python().run(1, waveform_runtime="python"), f"{index}.json")
    errors += [distance(program, program), distance(f"{index}.json", program)]
sampled = atoms.rabi.amplitude.uniform.fn(lambda time: 9 * np.sin(3 * time), 0.5).sample(0.07, "linear")
errors.append(distance(sampled.bloqade.python(), sampled))
device = atoms.rabi.amplitude.uniform.piecewise_linear([0.1, 0.3, 0.1], [0, 10, 10, 0]).phase.uniform
device = device.piecewise_constant([0.2, 0.3], [0, 1.3]).detuning.scale([0.5, 1, 0.2, 0])
device = device.piecewise_linear([0.25, 0.25], [0, 9, 0])
batch = device.braket.local_emulator()._compile(1)
errors += [distance(own, device) for own in (batch, batch.tasks[0].task_ir.program, device.quera.mock()._compile(1))]
# Bloqade's solver would step over this pulse.
paused = start.add_position((0, 0)).rydberg.rabi.amplitude.uniform.piecewise_constant([20, 0.1, 20], [0, 20, 0])
save(paused.bloqade.python().run(1, waveform_runtime="python"), "2.json")
free, refusals = atoms.rabi.amplitude.uniform.constant("x", 1), []
for own in (free, free.batch_assign(x=[1, 2]), free.parallelize(20), paused.fn(lambda t: t, 1), start):
    try:
        read_program(own)
    except Exception as error:
        refusals.append(str(error))
print(json.dumps([errors, refusals]))
"""


def test_programs_of_bloqade_mean_what_it_makes_of_them_and_run(tmp_path):
    errors, refusals = beside("bloqade", BLOQADE, tmp_path)
    assert max(errors) < 2e-4
    causes = ["no value (x)", "batch of 2", "parallelize", "Python function", "not a whole program"]
    assert [cause for cause, refusal in zip(causes, refusals, strict=True) if cause not in refusal] == []
    records = BenchmarkRunner().sweep([*tmp_path.glob("*.json"), EXAMPLES / "atom_chain.json"], ["bloqade"], ONCE)
    assert [(record.status, record.reason) for record in records] == [("ok", "")] * 4
