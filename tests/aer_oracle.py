"""Aer's own answers under a noise model."""

import numpy as np
from qiskit_aer import AerSimulator


def density_matrix(circuit, model):
    saving = circuit.copy()
    saving.save_density_matrix()
    simulator = AerSimulator(method="density_matrix", noise_model=model, max_parallel_threads=1)
    return np.asarray(simulator.run(saving, shots=1).result().data()["density_matrix"])


def counts(circuit, model, shots):
    simulator = AerSimulator(noise_model=model, max_parallel_threads=1, seed_simulator=1)
    return simulator.run(circuit, shots=shots).result().get_counts()
