// Threads that linger for a moment after their task. Waking one is far quicker than starting one, above all while
// another library's threads spin on the other cores.
#pragma once

#include <functional>

namespace qlockstep {

// The task must not throw. Throws std::system_error if the system allows no more threads.
void run_on_another_thread(std::function<void()> task);

}  // namespace qlockstep
