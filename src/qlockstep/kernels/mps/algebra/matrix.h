// Complex matrices in the layout of cpu/loop_table.h, and their products.
#pragma once

#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "common/team.h"
#include "mps/cpu/loop_table.h"

namespace qlockstep::mps {

// The instruction sets that this CPU can run, narrowest first.
std::vector<std::pair<std::string_view, const Loops*>> simd_levels();

// Neither changes a result.
struct Workers {
    const Loops& loops;
    Team& team;

    // Calls `job` for each item below `count`. They take `products` complex multiply-adds in all. A thread takes every
    // so-manieth item, so that it mostly meets the same memory as in the call before.
    template <class Job>
    void share(int count, double products, Job job) const {
        const int threads = team.workers_for(count, kCostOfProduct * products);
        if (threads == 1 && products < kProductsBetweenPolls) {
            for (int item = 0; item < count; item++) job(item);
            return;
        }
        team.for_each(threads, kCostOfProduct * products, [&](std::size_t first, int worker) {
            for (int item = int(first); item < count; item += threads) {
                if (products >= kProductsBetweenPolls && team.should_stop(worker)) return;
                job(item);
            }
        });
    }

  private:
    // More than its time, since the helpers are still awake from the call before.
    static constexpr double kCostOfProduct = 4;
    static constexpr double kProductsBetweenPolls = 1 << 19;
};

// Starts as zeros.
class Matrix : public View {
  public:
    Matrix() = default;
    Matrix(int rows, int columns);
    Matrix(const Matrix& other);
    Matrix(Matrix&&) = default;
    Matrix& operator=(Matrix&&) = default;

    static Matrix identity(int rows, int columns);
    static double bytes_for(double rows, double columns) { return 16 * (rows + 1) * (columns + kStrip); }
    double bytes() const { return bytes_for(rows, columns); }

  private:
    std::unique_ptr<double[]> storage_;
};

void multiply(View left, View right, View product, Workers workers);
Matrix product_of(View left, View right, Workers workers);
void transpose(View from, View to);
Matrix adjoint_of(View matrix);
void scale(View matrix, double factor);

// Squared lengths.
std::vector<double> column_weights(View matrix, Workers workers);
double row_weight(View matrix, int row);
double weight_of(View matrix, Workers workers);

}  // namespace qlockstep::mps
