#include "common/team.h"

#include <algorithm>
#include <condition_variable>
#include <mutex>
#include <system_error>
#include <utility>

#include "common/idle_threads.h"

namespace qlockstep {
namespace {

using Clock = std::chrono::steady_clock;

constexpr auto kPollInterval = std::chrono::milliseconds(100);

// Waking a sleeping thread takes longer than most gaps between two rounds.
constexpr auto kSpinTime = std::chrono::microseconds(200);

// Less work than this takes no longer than waking a thread.
constexpr double kCostPerWorker = 1 << 17;

// It does not yield: that would hand a whole time slice to any other library's spinning thread.
template <class Done>
void spin_until(Done done) {
    for (const auto end = Clock::now() + kSpinTime; !done() && Clock::now() < end;) {
    }
}

}  // namespace

struct Team::Board {
    std::mutex mutex;
    std::condition_variable started, finished;
    std::atomic<std::uint64_t> round{0};
    std::atomic<int> busy{0};
    int wanted = 0;  // helpers below this number may join the round
    bool closed = false;

    void serve(Team* team, int worker) {
        for (std::uint64_t seen = 0;;) {
            spin_until([&] { return round != seen; });
            std::unique_lock lock(mutex);
            started.wait(lock, [&] { return round != seen; });
            if (closed) return;
            seen = round;
            if (worker >= wanted) continue;
            busy++;
            lock.unlock();
            team->work(worker);
            lock.lock();
            if (--busy == 0) finished.notify_one();
        }
    }
};

Team::Team(int threads, std::function<void()> poll)
    : size_(std::max(threads, 1)),
      poll_(std::move(poll)),
      last_poll_(Clock::now()),
      board_(std::make_shared<Board>()) {}

Team::~Team() {
    const std::lock_guard lock(board_->mutex);
    board_->closed = true;
    board_->round++;
    board_->started.notify_all();
}

int Team::workers_for(std::size_t items, double cost) const {
    return int(std::max(1.0, std::min({double(size_), double(items), cost / kCostPerWorker})));
}

void Team::for_each(std::size_t items, double cost, const Job& job) {
    const int workers = workers_for(items, cost);
    Board& board = *board_;
    try {
        for (; helpers_ + 1 < workers; helpers_++) {
            run_on_another_thread([board = board_, team = this, worker = helpers_ + 1] { board->serve(team, worker); });
        }
    } catch (const std::system_error&) {
        // The system allows no more threads. Those that exist take all the items, with the same result.
    }
    std::unique_lock lock(board.mutex);
    job_ = &job;
    items_ = items;
    batch_ = std::max<std::size_t>(1, items / (64 * std::size_t(workers)));
    next_item_ = 0;
    board.wanted = workers;
    if (workers > 1) board.round++;
    lock.unlock();
    if (workers > 1) board.started.notify_all();
    work(0);
    if (board.busy) spin_until([&] { return board.busy == 0; });
    lock.lock();
    while (board.busy && !board.finished.wait_for(lock, kPollInterval, [&] { return board.busy == 0; })) {
        lock.unlock();
        poll_if_due();
        lock.lock();
    }
    board.wanted = 0;
    if (error_) std::rethrow_exception(error_);
}

bool Team::should_stop(int worker) {
    if (worker == 0) poll_if_due();
    return stopped_;
}

void Team::stop_if_asked() {
    if (should_stop(0)) std::rethrow_exception(error_);
}

void Team::poll_if_due() {
    if (!poll_ || stopped_ || Clock::now() - last_poll_ < kPollInterval) return;
    try {
        poll_();
    } catch (const std::exception&) {
        stop_with_current_error();
    }
    last_poll_ = Clock::now();
}

void Team::stop_with_current_error() {
    if (!stopped_.exchange(true)) error_ = std::current_exception();
}

void Team::work(int worker) {
    try {
        for (std::size_t first; (first = next_item_.fetch_add(batch_)) < items_;) {
            for (std::size_t item = first; item < std::min(first + batch_, items_); item++) {
                if (should_stop(worker)) return;
                (*job_)(item, worker);
            }
        }
    } catch (const std::exception&) {
        stop_with_current_error();
    }
}

}  // namespace qlockstep
