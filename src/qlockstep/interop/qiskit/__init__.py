"""A Qiskit backend, the two V2 primitives, and gradients.

`Backend` lists the options that they share. An error is a `QlockstepError`, and also the `ValueError`, `TypeError` or
`AttributeError` that Qiskit would raise.

Small differences from Aer, beside those in the guide:

- `configuration()`, `num_qubits`, and the options `n_qubits` and `target` do not describe or set the device. Read the
  backend's `target`.
- A seed gives samples that are independent for each PUB and each set of values.
- A parameter in `global_phase` is bound by `parameter_binds`, where Aer leaves it out.
- An observable keeps its terms below 1e-8, and may be zero or hold projectors such as "0+r".
- Clbits outside any register form a further group of a key, where Aer cuts them off.
- A circuit with clbits and no measurement counts them as 0, where Aer has no counts.
- A saved statevector, unitary or Clifford whose qubits `transpile` has reordered is as before transpiling.
- A saved stabilizer after a measurement is the same state, perhaps with other generators.
- `pershot` and `unnormalized` give one entry or term after a reset of an untouched qubit, since shots cannot differ.
- `save_superop`, `set_superop`, the instructions for matrix product states, and `save_unitary` under noise are refused.

Save and set instructions may stand anywhere in a circuit. These engines carry them out:

    save_probabilities, save_probabilities_dict,            dense, trajectories, density and frames
        save_amplitudes_squared, save_expectation_value,
        save_expectation_value_variance
    save_density_matrix                                     dense, trajectories and density
    save_statevector, save_statevector_dict,                dense and trajectories
        save_amplitudes, save_unitary
    save_stabilizer, save_clifford                          frames
    set_statevector, set_unitary, set_stabilizer            any that runs the rest
    set_density_matrix                                      density

- `save_state` on a `Backend` saves the state of its `method`, by Aer's rule if that is automatic, though only Pauli
  noise keeps a stabilizer. In `qlockstep.run` it saves the statevector.
- Each label may be used once, so not in a `for` loop, and "counts" and "memory" are taken.
- A circuit that saves its unitary may save nothing else, and has no noise, reset or measurement.
- The first qubit of an instruction is the lowest bit of its indices. The inputs of a unitary or a Clifford are in the
  order of the circuit's qubits.
- A set instruction overwrites the state, with its global phase. `transpile` gathers the global phases of the gates
  that it rewrites at the start, so a save in mid-circuit or after a set then has another global phase, as in Aer.
- A dictionary of a stabilizer state's probabilities may have 2^20 entries.
- The `Sampler` and the `Estimator` pass over saves in silence.

A save sees the state of each shot that passes it, after that shot's outcomes. Those are the shots of the counts.

- A statevector, amplitudes, a stabilizer or a unitary are those of the last shot. Other values are means over shots.
- `unnormalized=True` gives the sum over the shots.
- `pershot=True` gives a list in the order of `memory`. Shots with one history share one object.
- `conditional=True` gives a dictionary of the above, by the value of the clbits at the save, in hexadecimal.
- If nothing before the final measurements can tell shots apart, a list has one entry and a sum one term.

Noise and resets are treated as in Aer's two methods. The density engine averages them exactly, and draws only the
outcomes of measurements. The others draw a history for each shot, so a mean has the error of that many shots, and a
variance is the mean of each history's own. The planner takes the least work, but the density engine only for means on
up to 13 qubits. For a list, a sum or a variance it draws histories, unless a `Backend`'s method is the density matrix,
by name or by Aer's rule. `method="density_matrix"` or `engine="density"` asks for the exact average.
"""

from qlockstep.interop.qiskit._backend import Backend
from qlockstep.interop.qiskit._estimator import Estimator
from qlockstep.interop.qiskit._gradient import EstimatorGradient
from qlockstep.interop.qiskit._sampler import Sampler

__all__ = ["Backend", "Estimator", "EstimatorGradient", "Sampler"]
