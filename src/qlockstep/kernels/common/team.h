// The threads of one call. No two teams share a thread, so calls from several threads are safe.
#pragma once

#include <atomic>
#include <chrono>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

namespace qlockstep {

class Team {
  public:
    using Job = std::function<void(std::size_t item, int worker)>;

    // `poll` runs on the calling thread about ten times a second, and throws to stop the work.
    Team(int threads, std::function<void()> poll);
    ~Team();

    int size() const { return size_; }

    // Runs each item once, on as many threads as `cost`, in amplitudes handled over all items, pays for.
    // The calling thread is worker 0. Rethrows what a job or `poll` threw.
    void for_each(std::size_t items, double cost, const Job& job);

    // How many threads `for_each` would use.
    int workers_for(std::size_t items, double cost) const;

    // Long jobs ask this now and then.
    bool should_stop(int worker);

    // For long work on the calling thread, between calls of `for_each`. Throws what `poll` threw.
    void stop_if_asked();

  private:
    // Helpers share it, so that the caller never waits for one that has no item.
    struct Board;

    void work(int worker);
    void poll_if_due();
    void stop_with_current_error();

    const int size_;
    int helpers_ = 0;
    std::function<void()> poll_;
    std::chrono::steady_clock::time_point last_poll_;
    std::shared_ptr<Board> board_;
    const Job* job_ = nullptr;
    std::size_t items_ = 0, batch_ = 1;
    std::atomic<std::size_t> next_item_{0};
    std::atomic<bool> stopped_{false};
    std::exception_ptr error_;
};

}  // namespace qlockstep
