// The threads of one call. No pool is shared, so calls from several threads, and after a fork, are safe.
#pragma once

#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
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

  private:
    void serve(int worker, std::uint64_t seen_round);
    void work(int worker);
    void poll_if_due();

    const int size_;
    std::function<void()> poll_;
    std::chrono::steady_clock::time_point last_poll_;
    std::vector<std::thread> helpers_;
    std::mutex mutex_;
    std::condition_variable started_, finished_;
    const Job* job_ = nullptr;  // set while helpers may join a round
    std::size_t items_ = 0, batch_ = 1;
    std::atomic<std::size_t> next_item_{0};
    std::atomic<std::uint64_t> round_{0};
    std::atomic<int> busy_{0};
    std::atomic<bool> stopped_{false};
    int workers_ = 0;
    bool closing_ = false;
    std::exception_ptr error_;
};

}  // namespace qlockstep
