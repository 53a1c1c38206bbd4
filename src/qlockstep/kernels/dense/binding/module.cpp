#include "dense/binding/binding.h"

NB_MODULE(_native, module) {
    // JAX and Torch keep modules alive past the end of Python, and with them our compiled circuits.
    nanobind::set_leak_warnings(false);
    module.attr("MAX_QUBITS") = qlockstep::kMaxQubits;
    qlockstep::bind_programs(module);
    qlockstep::bind_slices(module);
    qlockstep::bind_sweeps(module);
    qlockstep::bind_sums(module);
    qlockstep::bind_states(module);
    qlockstep::bind_outputs(module);
    qlockstep::bind_density(module);
    qlockstep::bind_lanes(module);
    qlockstep::bind_trajectories(module);
}
