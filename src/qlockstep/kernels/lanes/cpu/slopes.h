// The derivatives of weighted sums of means, for many sets of angles.
#pragma once

#include <span>

#include "lanes/cpu/run.h"

namespace qlockstep::lanes {

// Each sum has the products and the weights from its start to the next.
struct Sums {
    std::span<const std::int64_t> starts, members;
    const double* weights;

    std::size_t size() const { return starts.size() - 1; }
};

struct SlopeRequest {
    const double* sets;
    std::size_t width, count;
    Sums sums;
    // For each set: a row of means, and for each sum a row of `width` derivatives, which start as 0.
    double *means, *by_slot;
};

// Every step from the first with an open angle on must be unitary.
class Slopes {
  public:
    Slopes(const Program& program, const Means& means);

    const Program& program() const { return program_; }
    std::size_t products() const { return means_.size(); }
    void run(const SlopeRequest& request, const Loops& loops, const PauliLoops& wide_loops, Team& team,
             double& done) const;

  private:
    WayBack way_back(const Sums& sums, std::size_t row, const double* cosines, const double* sines,
                     double* by_slot) const;
    void run_one(const SlopeRequest& request, std::size_t set, const Loops& loops, const PauliLoops& wide_loops,
                 Worker worker) const;
    void run_side_by_side(const SlopeRequest& request, std::size_t first, std::size_t end, const Loops& loops,
                          Worker worker) const;

    const Program& program_;
    const Means& means_;
    std::vector<double> adjoints_;
    unsigned first_step_;
};

}  // namespace qlockstep::lanes
