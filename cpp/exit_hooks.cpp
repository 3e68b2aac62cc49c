// Tells the shim and the observer's reader that the process has begun to exit, before any
// destructor. This is linked into the program even where the shim is a library that is loaded
// later.
#include <dlfcn.h>
#include <sys/syscall.h>
#include <unistd.h>

// cpp/shim/lifetime.cpp defines it. Until a shim is loaded, it does nothing.
extern "C" void sycl_clock_begin_exit();
// src/observer/exit.rs defines it.
extern "C" void sycl_clock_end_requests();

namespace {

void begin_exit() {
  sycl_clock_end_requests();
  sycl_clock_begin_exit();
}

// The main thread's thread-local destructors run before any static destructor, including those
// that the runtime's JIT registers late, which an atexit handler could not precede.
struct MainThread {
  ~MainThread() { begin_exit(); }
};

__attribute__((constructor)) void hook_main_thread() {
  if (syscall(SYS_gettid) == getpid()) {
    thread_local const MainThread hook;
  }
}

}  // namespace

// Any thread can call `exit`. A handler would come too late, since the runtime registers
// destructors for as long as it works, and those run first. So this takes the place of the C
// library's function within the program, and then calls that.
extern "C" __attribute__((weak)) void exit(int status) noexcept {
  begin_exit();
  reinterpret_cast<void (*)(int)>(dlsym(RTLD_NEXT, "exit"))(status);
  __builtin_unreachable();
}
