// Gives up and retakes the GIL.
//
// Before Python 3.14, a daemon thread that asks for the GIL while the interpreter shuts down is ended by an unwind,
// which aborts the process once it meets a destructor. Such a thread sleeps for good here, as it does from 3.14 on.
#pragma once

#include <Python.h>

#include <chrono>
#include <thread>

namespace qlockstep {

class WithoutGil {
  public:
    WithoutGil() : state_(PyEval_SaveThread()) {}
    WithoutGil(const WithoutGil&) = delete;
    ~WithoutGil() { retake(); }

    // Only on the thread that gave up the GIL.
    template <class Call>
    void with_gil(Call call) const {
        retake();
        struct Release {
            ~Release() { PyEval_SaveThread(); }
        } release;
        call();
    }

  private:
    __attribute__((noinline)) void retake() const {
        struct Sleeper {
            bool is_unwinding = true;
            ~Sleeper() {
                while (is_unwinding) std::this_thread::sleep_for(std::chrono::hours(1));
            }
        } sleeper;
        PyEval_RestoreThread(state_);
        sleeper.is_unwinding = false;
    }

    PyThreadState* state_;
};

}  // namespace qlockstep
