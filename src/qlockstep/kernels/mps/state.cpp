#include "mps/state.h"

#include <algorithm>

namespace qlockstep::mps {
namespace {

// A split holds its input, reflectors, a copy for the singular values, and its factors.
constexpr double kCopiesInSplit = 5;
// While an operator is multiplied in, what lies ahead is no isometry. So only the noise of the arithmetic is dropped.
constexpr double kRoundingAhead = 1e-28;
// A matrix that is nearer than this to a unitary leaves an isometry one.
constexpr double kUnitarity = 1e-14;

bool is_unitary(const Single& matrix) {
    const auto [a, b, c, d] = matrix;
    const double error = std::abs(norm(a) + norm(c) - 1) + std::abs(norm(b) + norm(d) - 1);
    return error + magnitude(conjugate(a) * b + conjugate(c) * d) < kUnitarity;
}

void add_term(View to, View from, Complex factor, Workers workers) {
    if (factor != Complex{}) workers.loops.add_scaled(to, from, factor);
}

// Several blocks of columns stand side by side, each from the start of a strip.
int width_of(int blocks, int columns) { return (blocks - 1) * padded(columns) + columns; }
View block_of(View matrix, int block, int columns) { return matrix.some_columns(block * padded(columns), columns); }

}  // namespace

State::State(std::vector<int> positions, Cuts cuts, double room_bytes)
    : positions_(std::move(positions)), sites_(positions_.size()), cuts_(cuts), room_bytes_(room_bytes) {
    for (const int position : positions_) {
        sites_[position] = size();
        bytes_ += tensors_.emplace_back(Tensor{Matrix::identity(2, 1), 1}).matrix.bytes();
    }
}

int State::bond(int site, int side) const {
    const Tensor& tensor = tensors_[site];
    return tensor.side == side ? tensor.matrix.columns : tensor.matrix.rows / 2;
}

int State::largest_bond() const {
    int largest = 1;
    for (int site = 0; site < size(); site++) largest = std::max(largest, bond(site, 1));
    return largest;
}

void State::store(int site, Matrix matrix, int side) {
    bytes_ += matrix.bytes() - tensors_[site].matrix.bytes();
    tensors_[site] = {std::move(matrix), side};
}

const Matrix& State::facing(int site, int side) {
    const Matrix& own = tensors_[site].matrix;
    if (tensors_[site].side != side) {
        Matrix turned(2 * own.columns, own.rows / 2);
        for (const int value : {0, 1}) transpose(own.half(value), turned.half(value));
        store(site, std::move(turned), side);
    }
    return own;
}

Outgrown State::outgrown(int site, int side, int bond, double bytes) const {
    return {positions_[site], positions_[std::clamp(site + side, 0, size() - 1)], bond, bytes};
}

void State::require_room(double bytes, int site, int side) const {
    if (bytes_ + bytes > room_bytes_) throw outgrown(site, side, bond(site, side), bytes_ + bytes);
}

double State::normalize(View matrix, Workers workers) const {
    const double length = std::sqrt(weight_of(matrix, workers));
    scale(matrix, 1 / length);
    return length;
}

// Stores the isometry at the site, and returns the rest.
Matrix State::split_off(Matrix matrix, int site, int side, const Cuts& cuts, Workers workers) {
    const bool expects_cut = cuts.cutoff > cuts.rounding || bond(site, side) >= cuts.max_bond;
    std::optional<Factors> factors = split(std::move(matrix), cuts, expects_cut, workers);
    if (!factors) throw outgrown(site, side, cuts.limit, 0);
    store(site, std::move(factors->isometry), side);
    if (factors->discarded) {
        discarded_ += (1 - discarded_) * factors->discarded;
        normalize(factors->rest, workers);
    }
    workers.team.stop_if_asked();
    return std::move(factors->rest);
}

void State::shift(int side, const Cuts& cuts, Workers workers) {
    const int site = std::exchange(centre_, centre_ + side);
    // Across a bond of one, a tensor of norm 1 is an isometry already.
    if (bond(site, side) == 1) return;
    require_room(kCopiesInSplit * facing(site, side).bytes(), site, side);
    const Matrix rest = split_off(facing(site, side), site, side, cuts, workers);
    store(centre_, through(rest, 1, nullptr, centre_, side, workers), side);
}

void State::move_centre(int site, Workers workers) {
    while (centre_ != site) shift(site > centre_ ? 1 : -1, {cuts_.rounding}, workers);
}

// A qubit that is entangled with none serves as a centre wherever it is.
void State::focus(int site, Workers workers) {
    if (bond(site, 1) > 1 || bond(site, -1) > 1) move_centre(site, workers);
}

void State::exchange_labels(int first_position, int second_position) {
    std::swap(positions_[sites_[first_position]], positions_[sites_[second_position]]);
    std::swap(sites_[first_position], sites_[second_position]);
}

std::array<double, 2> State::outcome_weights(int site, Workers workers) {
    focus(site, workers);
    const Matrix& own = tensors_[site].matrix;
    return {weight_of(own.half(0), workers), weight_of(own.half(1), workers)};
}

void State::apply(const Single& matrix, int site, Workers workers) {
    const bool keeps_form = is_unitary(matrix);
    if (!keeps_form) focus(site, workers);
    const auto& [own, side] = tensors_[site];
    Matrix changed(own.rows, own.columns);
    for (int index = 0; index < 4; index++)
        add_term(changed.half(index / 2), own.half(index % 2), matrix[index], workers);
    if (!keeps_form) factor_ = factor_ * normalize(changed, workers);
    store(site, std::move(changed), side);
}

void State::apply(const Pair& matrix, int lower_site, Workers workers) {
    const int side = centre_ <= lower_site ? 1 : -1, site = lower_site + (side < 0), next = site + side;
    move_centre(site, workers);
    const int rows = 2 * bond(site, -side), far = bond(next, side);
    require_room(kCopiesInSplit * Matrix::bytes_for(rows, width_of(2, far)), site, side);
    Matrix changed(rows, width_of(2, far));
    const Matrix joined(rows, far);
    const auto index_of = [&](int own, int other) { return side > 0 ? own + 2 * other : other + 2 * own; };
    for (const int other : {0, 1}) {
        mps::multiply(facing(site, side), facing(next, side).half(other), joined, workers);
        for (int term = 0; term < 8; term++) {
            const int own = term & 1, new_own = term >> 1 & 1, new_other = term >> 2;
            add_term(block_of(changed.half(new_own), new_other, far), joined.half(own),
                     matrix[4 * index_of(new_own, new_other) + index_of(own, other)], workers);
        }
    }
    factor_ = factor_ * normalize(changed, workers);
    const Matrix rest = split_off(std::move(changed), site, side, cuts_, workers);
    Matrix stacked(2 * rest.rows, far);
    for (const int value : {0, 1}) add_term(stacked.half(value), block_of(rest, value, far), {1, 0}, workers);
    store(centre_ = next, std::move(stacked), side);
}

// Multiplies a matrix with a block of columns for each link by a site's tensor, and by the site's core if it has one.
Matrix State::through(View carried, int links, const Core* core, int site, int side, Workers workers) {
    const Matrix& own = facing(site, side);
    const int near = own.rows / 2, far = own.columns, new_links = !core ? links : side > 0 ? core->above : core->below;
    require_room(kCopiesInSplit * Matrix::bytes_for(2.0 * carried.rows, double(new_links) * padded(far)), site, side);
    Matrix result(2 * carried.rows, width_of(new_links, far));
    const Matrix product(core ? carried.rows : 0, far);
    for (int link = 0; link < links; link++) {
        for (const int value : {0, 1}) {
            const View target = core ? View(product) : block_of(result.half(value), link, far);
            mps::multiply(block_of(carried, link, near), own.half(value), target, workers);
            for (int term = 0; core && term < 2 * new_links; term++) {
                const int new_link = term / 2, new_value = term % 2;
                const Single& matrix = side > 0 ? core->at(link, new_link) : core->at(new_link, link);
                add_term(block_of(result.half(new_value), new_link, far), product, matrix[2 * new_value + value],
                         workers);
            }
        }
        if (link % 16 == 15) workers.team.stop_if_asked();
    }
    return result;
}

// The way out multiplies the operator in. The way back is in canonical form, so it finds the true bonds and cuts them.
void State::apply(const Operator& cores, Workers workers) {
    const int side = centre_ - cores.front().site <= cores.back().site - centre_ ? 1 : -1;
    const Core* core = side > 0 ? &cores.front() : &cores.back();
    const int start = core->site, end = (side > 0 ? cores.back() : cores.front()).site;
    move_centre(start, workers);
    const Cuts on_the_way{.rounding = kRoundingAhead, .limit = cuts_.limit == kAnyBond ? kAnyBond : 2 * cuts_.limit};
    Matrix carried = Matrix::identity(bond(start, -side), bond(start, -side));
    for (int site = start, links = 1;; site += side) {
        carried = through(carried, links, core->site == site ? core : nullptr, site, side, workers);
        if (site == end) break;
        if (core->site == site) links = side > 0 ? core->above : core->below, core += side;
        carried = split_off(std::move(carried), site, side, on_the_way, workers);
    }
    factor_ = factor_ * normalize(carried, workers);
    store(centre_ = end, std::move(carried), side);
    while (centre_ != start) shift(-side, cuts_, workers);
}

}  // namespace qlockstep::mps
