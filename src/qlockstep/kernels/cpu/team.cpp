#include "cpu/team.h"

#include <algorithm>
#include <system_error>
#include <utility>

namespace qlockstep {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPollInterval = std::chrono::milliseconds(100);

// Waking a sleeping thread takes longer than most gaps between two rounds.
constexpr auto kSpinTime = std::chrono::microseconds(300);

// Less work than this takes no longer than starting a thread.
constexpr double kCostPerWorker = 1 << 17;

template <class Done>
void spin_until(Done done) {
    for (const auto end = Clock::now() + kSpinTime; !done() && Clock::now() < end;) std::this_thread::yield();
}

}  // namespace

Team::Team(int threads, std::function<void()> poll)
    : size_(std::max(threads, 1)), poll_(std::move(poll)), last_poll_(Clock::now()) {}

Team::~Team() {
    {
        const std::lock_guard lock(mutex_);
        closing_ = true;
        round_++;
    }
    started_.notify_all();
    for (std::thread& helper : helpers_) helper.join();
}

int Team::workers_for(std::size_t items, double cost) const {
    return int(std::max(1.0, std::min({double(size_), double(items), cost / kCostPerWorker})));
}

void Team::for_each(std::size_t items, double cost, const Job& job) {
    const int workers = workers_for(items, cost);
    try {
        while (int(helpers_.size()) + 1 < workers) {
            helpers_.emplace_back(&Team::serve, this, int(helpers_.size()) + 1, round_.load());
        }
    } catch (const std::system_error&) {
        // The system allows no more threads. Those that exist take all the items, with the same result.
    }
    {
        const std::lock_guard lock(mutex_);
        job_ = &job;
        items_ = items;
        batch_ = std::max<std::size_t>(1, items / (64 * std::size_t(workers)));
        next_item_ = 0;
        workers_ = workers;
        if (workers > 1) round_++;
    }
    if (workers > 1) started_.notify_all();
    work(0);
    spin_until([&] { return busy_ == 0; });
    std::unique_lock lock(mutex_);
    while (!finished_.wait_for(lock, kPollInterval, [&] { return busy_ == 0; })) {
        lock.unlock();
        poll_if_due();
        lock.lock();
    }
    job_ = nullptr;
    if (error_) std::rethrow_exception(error_);
}

bool Team::should_stop(int worker) {
    if (worker == 0) poll_if_due();
    return stopped_;
}

void Team::poll_if_due() {
    if (!poll_ || stopped_ || Clock::now() - last_poll_ < kPollInterval) return;
    try {
        poll_();
    } catch (...) {
        const std::lock_guard lock(mutex_);
        error_ = std::current_exception();
        stopped_ = true;
    }
    last_poll_ = Clock::now();
}

void Team::serve(int worker, std::uint64_t seen_round) {
    while (true) {
        spin_until([&] { return round_ != seen_round; });
        std::unique_lock lock(mutex_);
        started_.wait(lock, [&] { return round_ != seen_round; });
        if (closing_) return;
        seen_round = round_;
        if (!job_ || worker >= workers_) continue;
        busy_++;
        lock.unlock();
        work(worker);
        lock.lock();
        if (--busy_ == 0) finished_.notify_one();
    }
}

void Team::work(int worker) {
    try {
        for (std::size_t first; (first = next_item_.fetch_add(batch_)) < items_;) {
            for (std::size_t item = first; item < std::min(first + batch_, items_); item++) {
                if (should_stop(worker)) return;
                (*job_)(item, worker);
            }
        }
    } catch (...) {
        const std::lock_guard lock(mutex_);
        if (!error_) error_ = std::current_exception();
        stopped_ = true;
    }
}

}  // namespace qlockstep
