// What a sweep does for each of its sets beside simulating it.
#include <cmath>

#include "dense/binding/binding.h"
#include "dense/cpu/sample.h"

namespace qlockstep {
namespace {

using Rows = nb::ndarray<const double, nb::ndim<2>, nb::c_contig, nb::device::cpu>;

// Keeps a sum exactly, as numbers that do not overlap, smallest first (Shewchuk, 1997).
class ExactSum {
  public:
    void add(double value) {
        std::size_t kept = 0;
        for (const double part : parts_) {
            const double sum = value + part, of_part = sum - value;
            const double lost = (value - (sum - of_part)) + (part - of_part);
            if (lost != 0) parts_[kept++] = lost;
            value = sum;
        }
        parts_.resize(kept);
        parts_.push_back(value);
        is_finite_ &= std::isfinite(value);
    }

    // Rounds once, to the nearest, and starts again.
    double take() {
        double sum = 0, lost = 0;
        std::size_t left = parts_.size();
        while (left && lost == 0) {
            const double before = sum, part = parts_[--left];
            sum += part;
            lost = part - (sum - before);
        }
        // What looked like a tie is none if the smaller parts lean the same way.
        if (left && (lost < 0) == (parts_[left - 1] < 0) && (sum + 2 * lost) - sum == 2 * lost) sum += 2 * lost;
        parts_.clear();
        return std::exchange(is_finite_, true) ? sum + 0.0 : NAN;
    }

  private:
    std::vector<double> parts_;
    bool is_finite_ = true;
};

auto weighted_sums(const Rows& rows, const Vector<const double>& weights, const Vector<const std::int64_t>& columns) {
    require(weights.size() == columns.size(), "each weight has a column");
    for (std::size_t i = 0; i < columns.size(); i++) require(std::size_t(columns(i)) < rows.shape(1), "no such column");
    std::vector<double> sums(rows.shape(0));
    ExactSum sum;
    for (std::size_t row = 0; row < sums.size(); row++) {
        for (std::size_t i = 0; i < weights.size(); i++) sum.add(weights(i) * rows(row, columns(i)));
        sums[row] = sum.take();
    }
    return to_numpy(std::move(sums));
}

auto chain_of_places(std::uint64_t place, std::size_t count) {
    std::vector<std::uint64_t> places(count);
    for (std::uint64_t& own : places) own = place = branch_place(place, 0);
    return to_numpy(std::move(places));
}

}  // namespace

void bind_sums(nb::module_& module) {
    module.def("weighted_sums", weighted_sums);
    module.def("chain_of_places", chain_of_places);
}

}  // namespace qlockstep
