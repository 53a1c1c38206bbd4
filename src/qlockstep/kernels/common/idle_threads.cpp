#include "common/idle_threads.h"

#include <pthread.h>
#include <sched.h>

#include <condition_variable>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace qlockstep {
namespace {

constexpr auto kLingering = std::chrono::seconds(2);

// When no core is idle, as while a BLAS spins after a call, Linux wakes a thread on its waker's core, where the two
// can only take turns. The task is therefore started on any other core, and is then free to move.
std::function<void()> steered(pthread_t thread, std::function<void()> task) {
#ifdef __linux__
    cpu_set_t allowed;
    if (sched_getaffinity(0, sizeof(allowed), &allowed)) return task;
    cpu_set_t others = allowed;
    CPU_CLR(sched_getcpu(), &others);
    pthread_setaffinity_np(thread, sizeof(others), &others);  // fails, harmlessly, if there is no other
    return [allowed, task = std::move(task)] {
        sched_setaffinity(0, sizeof(allowed), &allowed);
        task();
    };
#else
    return task;
#endif
}

struct Sleeper {
    pthread_t thread;
    std::condition_variable posted;
    std::function<void()> task;
};

struct Pool {
    std::mutex mutex;
    std::vector<Sleeper*> sleepers;
};

// Never destroyed, since its threads may outlive `main`. A forked child has none of them, and starts afresh.
Pool* pool = [] {
    pthread_atfork(nullptr, nullptr, [] { pool = new Pool; });
    return new Pool;
}();

void serve(Pool& own, std::function<void()> first_task) {
    Sleeper self{pthread_self(), {}, std::move(first_task)};
    while (true) {
        std::exchange(self.task, nullptr)();
        std::unique_lock lock(own.mutex);
        own.sleepers.push_back(&self);
        if (!self.posted.wait_for(lock, kLingering, [&] { return bool(self.task); })) {
            std::erase(own.sleepers, &self);
            return;
        }
    }
}

}  // namespace

void run_on_another_thread(std::function<void()> task) {
    std::unique_lock lock(pool->mutex);
    if (pool->sleepers.empty()) {
        lock.unlock();
        std::thread(serve, std::ref(*pool), std::move(task)).detach();
        return;
    }
    Sleeper& sleeper = *pool->sleepers.back();
    sleeper.task = steered(sleeper.thread, std::move(task));
    pool->sleepers.pop_back();
    sleeper.posted.notify_one();
}

}  // namespace qlockstep
