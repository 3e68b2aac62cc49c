// An ordinary SYCL program for the observer to watch. Its first argument chooses a scenario, and
// the comment on each says what a profile of it must hold. What it prints is the same on every run.
// Compile it with -fsycl-device-code-split=per_kernel, since no device has both clocks.
#include <dlfcn.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <iostream>
#include <numeric>
#include <sycl_clock_regions.hpp>
#include <thread>

#include "spin.hpp"

class add_index;
class double_buffer;
class increment;
class await_host;
class await_later;
class release_earlier;
class await_destructor;
class shrink;

namespace {

sycl::queue in_order() { return sycl::queue(sycl::property::queue::in_order()); }

// Makes a graph of what `submit` puts on a queue.
auto record(sycl::queue& q, const std::function<void()>& submit) {
  sycl::ext::oneapi::experimental::command_graph recording(q.get_context(), q.get_device());
  recording.begin_recording(q);
  submit();
  recording.end_recording();
  return recording.finalize();
}

// Six kernels of 1.5 µs to 1 ms, 200 launches each, in turns and with a wait after each. Arguments:
// `out-of-order`, `profiling`, `loops` or `graphs` for one kernel after the other with no waits,
// and `after=SECONDS`, which lets the process age between its first launch and the others.
void known(const Arguments& arguments) {
  const auto has = [&](const char* word) {
    return std::count(arguments.begin(), arguments.end(), word) > 0;
  };
  const bool ordered = !has("out-of-order");
  const bool profiling = has("profiling");
  int age = 0;
  for (const std::string& argument : arguments) {
    age = argument.rfind("after=", 0) == 0 ? std::stoi(argument.substr(6)) : age;
  }
  const sycl::property::queue::in_order order;
  const sycl::property::queue::enable_profiling stamps;
  sycl::queue q = ordered ? (profiling ? sycl::queue({order, stamps}) : in_order())
                          : (profiling ? sycl::queue(stamps) : sycl::queue());
  spin<0>(q).wait();
  std::this_thread::sleep_for(std::chrono::seconds(age));
  constexpr int kLaunches = 200;
  const bool has_turns = !has("loops") && !has("graphs");
  for (int round = 0; round < (has_turns ? kLaunches : 1); ++round) {
    for (const auto kernel :
         {spin<1'504>, spin<2'000>, spin<3'200>, spin<10'000>, spin<100'000>, spin<1'000'000>}) {
      if (has("graphs")) {
        q.ext_oneapi_graph(record(q, [&] { kernel(q, kLaunches); })).wait();
      } else {
        kernel(q, has_turns ? 1 : kLaunches).wait();
      }
    }
  }
}

// With 1 MiB each: a memset, two copies to the device, one on it and three back, and a fill. Then
// one kernel of 512 x 512 in groups of 4 x 16, and three launches on a buffer.
void memory(const Arguments& /*unused*/) {
  constexpr std::size_t kSide = 512;
  constexpr std::size_t kCount = kSide * kSide;
  sycl::queue q = in_order();
  std::vector<int> host(kCount, 1);
  int* const first = sycl::malloc_device<int>(kCount, q);
  int* const second = sycl::malloc_device<int>(kCount, q);
  q.memset(second, 0, kCount * sizeof(int));
  q.fill(first, 7, kCount);
  q.copy(host.data(), first, kCount);
  q.copy(host.data(), first, kCount);
  q.parallel_for<add_index>(sycl::nd_range<2>({kSide, kSide}, {4, 16}), [=](sycl::nd_item<2> item) {
    first[item.get_global_linear_id()] += static_cast<int>(item.get_global_id(0));
  });
  q.copy(first, second, kCount);
  for (int copy = 0; copy < 3; ++copy) {
    q.copy(second, host.data(), kCount);
  }
  q.wait();
  sycl::free(first, q);
  sycl::free(second, q);
  {
    sycl::buffer<int> buffer(host.data(), kCount);
    for (int launch = 0; launch < 3; ++launch) {
      q.submit([&](sycl::handler& handler) {
        const sycl::accessor values(buffer, handler);
        handler.parallel_for<double_buffer>(kCount, [=](sycl::id<1> i) { values[i] *= 2; });
      });
    }
  }
  std::printf("%ld\n", std::accumulate(host.begin(), host.end(), 0L));
}

// Four threads launch 500 kernels each in a region, half on a queue of their own and half on a
// shared one. Then every device runs one kernel, on a queue that is dropped while it is busy.
void threads(const Arguments& /*unused*/) {
  sycl::queue shared = in_order();
  std::array<std::thread, 4> workers;
  for (std::thread& worker : workers) {
    worker = std::thread([&] {
      const sycl_clock::region region("worker");
      sycl::queue own;
      spin<10'000>(own, 250);
      spin<10'000>(shared, 250);
      own.wait();
    });
  }
  for (std::thread& worker : workers) {
    worker.join();
  }
  shared.wait();
  for (const sycl::device& device : sycl::device::get_devices()) {
    sycl::event last;
    {
      sycl::queue q(device);
      last = spin<1'000'000>(q);
    }
    last.wait();
  }
}

// Twenty replays of a graph that holds five kernels of 100 µs in a row, and one that counts.
void graph(const Arguments& /*unused*/) {
  sycl::queue q = in_order();
  int* const count = sycl::malloc_shared<int>(1, q);
  *count = 0;
  auto executable = record(q, [&] {
    spin<100'000>(q, 5);
    q.single_task<increment>([=] { ++*count; });
  });
  for (int replay = 0; replay < 20; ++replay) {
    q.ext_oneapi_graph(executable).wait();
  }
  q.wait();
  std::printf("%d\n", *count);
  sycl::free(count, q);
}

// A kernel that ends only after its launch has returned, so nothing may wait for it in the launch.
// With `dropped` it ends only after its queue has gone. That is for OpenCL, where releasing a queue
// does not wait.
void handshake(const Arguments& arguments) {
  sycl::queue q = in_order();
  volatile int* const flag = sycl::malloc_host<int>(1, q);
  *flag = 0;
  q.single_task<await_host>([=] {
    while (*flag == 0) {
    }
  });
  sycl::event last = spin<2'000>(q, 10);
  if (arguments == Arguments{"dropped"}) {
    q = in_order();
  }
  *flag = 1;
  last.wait();
}

// A kernel that ends only once a later one, on another queue, has run.
void relay(const Arguments& /*unused*/) {
  sycl::queue first = in_order();
  sycl::queue second(first.get_context(), first.get_device(), sycl::property::queue::in_order());
  volatile int* const flag = sycl::malloc_host<int>(1, first);
  // A first launch can wait for the device, so both kernels run once with nothing to wait for.
  for (const int start : {1, 0}) {
    *flag = start;
    first.single_task<await_later>([=] {
      while (*flag == 0) {
      }
    });
    second.single_task<release_earlier>([=] { *flag = 1; }).wait();
    first.wait();
  }
}

// A kernel that runs on when `main` returns, until a static destructor stops it. That prints how
// many whole seconds the exit had taken until then.
void resident(const Arguments& /*unused*/) {
  static sycl::queue q = in_order();
  static struct Stopper {
    volatile int* flag = sycl::malloc_host<int>(1, q);
    std::chrono::steady_clock::time_point returned;
    ~Stopper() {
      *flag = 1;
      std::printf("%ld\n", (std::chrono::steady_clock::now() - returned) / std::chrono::seconds(1));
    }
  } stopper;
  *stopper.flag = 0;
  q.single_task<await_destructor>([flag = stopper.flag] {
    while (*flag == 0) {
    }
  });
  stopper.returned = std::chrono::steady_clock::now();
}

// Ten kernels of two lengths on an out-of-order queue, which runs them side by side if it can.
void overlap(const Arguments& /*unused*/) {
  sycl::queue q;
  for (int pair = 0; pair < 5; ++pair) {
    spin<20'000'000>(q);
    spin<13'000'000>(q);
  }
  q.wait();
}

// 200 times, it allocates, runs a kernel of 1 ms, and copies 1 MiB back.
void starved(const Arguments& /*unused*/) {
  sycl::queue q = in_order();
  std::vector<float> host(1 << 18);
  for (int step = 0; step < 200; ++step) {
    float* const x = sycl::malloc_device<float>(host.size(), q);
    spin<1'000'000>(q);
    q.copy(x, host.data(), host.size()).wait();
    sycl::free(x, q);
  }
}

// Sixty launches, each smaller than the last as in a factorisation. One of n work-items takes n * n
// times 10 µs, times the argument. It needs a device that counts nanoseconds.
void shrinking(const Arguments& arguments) {
  sycl::queue q = in_order();
  for (std::size_t n = 60; n > 0; --n) {
    const auto ns = static_cast<std::uint64_t>(std::stod(arguments.at(0)) * 10'000 * n * n);
    q.parallel_for<shrink>(sycl::nd_range<1>(n, 1), [=](sycl::nd_item<1> item) {
      spin_for<sycl_clock::nanosecond_clock>(item.get_global_id(0) == 0 ? ns : 0);
    });
  }
  q.wait();
}

// For each line of its input it does what that says, and then prints an empty line. It can `pause`
// or `resume` the profile. Any other line has it launch so many kernels, and wait for them.
void server(const Arguments& /*unused*/) {
  sycl::queue q = in_order();
  for (std::string line; std::getline(std::cin, line); std::cout << std::endl) {
    if (line == "pause" || line == "resume") {
      (line == "pause" ? sycl_clock::pause_profile : sycl_clock::resume_profile)();
    } else {
      spin<10'000>(q, std::stoi(line)).wait();
    }
  }
}

// Ten kernels, and ten more once the process has given up its `descriptors` or its `user` id.
void restricted(const Arguments& arguments) {
  sycl::queue q = in_order();
  spin<10'000>(q, 10).wait();
  const rlimit none{};
  if ((arguments.at(0) == "user" ? setuid(65534) : setrlimit(RLIMIT_NOFILE, &none)) != 0) {
    std::exit(1);
  }
  spin<10'000>(q, 10).wait();
}

// Ten of "step", each with one kernel and an "inner" of two. Then a name that JSON must escape, a
// pop too many, and "open", which is never closed. `limits` adds more depth and names than fit.
void regions(const Arguments& arguments) {
  sycl::queue q = in_order();
  for (int step = 0; step < 10; ++step) {
    const sycl_clock::region outer("step");
    spin<100'000>(q);
    const sycl_clock::region inner("inner");
    spin<10'000>(q, 2);
  }
  sycl_clock::push_region("a \"quoted\"\\\n größe");
  sycl_clock::pop_region();
  sycl_clock::pop_region();
  if (arguments == Arguments{"limits"}) {
    for (int depth = 0; depth < 100; ++depth) {
      sycl_clock::push_region("deep");
    }
    spin<2'000>(q);
    for (int depth = 0; depth < 100; ++depth) {
      sycl_clock::pop_region();
    }
    for (int name = 0; name < 70'000; ++name) {
      const sycl_clock::region region(std::to_string(name));
    }
  }
  sycl_clock::push_region("open");
  spin<3'200>(q).wait();
}

template <class... Parameters>
void call_tool(void* tool, const char* name, Parameters... arguments) {
  if (void* const function = tool == nullptr ? nullptr : dlsym(tool, name)) {
    reinterpret_cast<void (*)(Parameters...)>(function)(arguments...);
  }
}

// Calls the tool in KOKKOS_TOOLS_LIBS as Kokkos does. In the region "solve" there are three each of
// a loop "axpy" with one kernel, a reduction "dot" with two and a scan "offsets" with one. A deep
// copy follows. It fails if the tool asks for fences.
void kokkos(const Arguments& /*unused*/) {
  struct Space {
    char name[64];
  };
  const char* const path = std::getenv("KOKKOS_TOOLS_LIBS");
  void* const tool = path == nullptr ? nullptr : dlopen(path, RTLD_NOW | RTLD_GLOBAL);
  std::array<bool, 256> settings{tool != nullptr};  // The first is `requires_global_fencing`.
  call_tool(tool, "kokkosp_request_tool_settings", 1U, settings.data());
  if (settings[0]) {
    std::exit(1);
  }
  sycl::queue q = in_order();
  const auto dispatch = [&](const std::string& pattern, const char* label, int kernels) {
    std::uint64_t id = 0;
    call_tool(tool, ("kokkosp_begin_parallel_" + pattern).c_str(), label, 0U, &id);
    spin<100'000>(q, kernels);
    call_tool(tool, ("kokkosp_end_parallel_" + pattern).c_str(), id);
  };
  call_tool(tool, "kokkosp_push_profile_region", "solve");
  for (int step = 0; step < 3; ++step) {
    dispatch("for", "axpy", 1);
    dispatch("reduce", "dot", 2);
    dispatch("scan", "offsets", 1);
  }
  call_tool(tool, "kokkosp_pop_profile_region");
  std::array<char, 4096> host{};
  char* const device = sycl::malloc_device<char>(host.size(), q);
  call_tool(tool, "kokkosp_begin_deep_copy", Space{"SYCLDeviceUSM"}, "x", device, Space{"Host"},
            "x_mirror", host.data(), std::uint64_t{host.size()});
  q.copy(host.data(), device, host.size()).wait();
  call_tool(tool, "kokkosp_end_deep_copy");
  sycl::free(device, q);
  call_tool(tool, "kokkosp_finalize_library");
}

// A hundred kernels of 1 ms, and then the end that the argument names. `exit` leaves with status 3
// while they run, and `stuck` does so with a kernel of 12 s behind them. `_exit` and `quick_exit`
// do so without the usual handlers. `kill`, `crash` and `exec` wait for them and stay quiet for a
// second first, and `linger` then says so and waits for the end of its input.
void ending(const Arguments& arguments) {
  sycl::queue q = in_order();
  spin<1'000'000>(q, 100);
  const std::string& how = arguments.at(0);
  if (how == "stuck") {
    spin<12'000'000'000>(q);
  }
  if (how == "exit" || how == "stuck") {
    std::exit(3);
  }
  if (how == "_exit" || how == "quick_exit") {
    (how == "_exit" ? _exit : std::quick_exit)(3);
  }
  q.wait();
  std::this_thread::sleep_for(std::chrono::seconds(1));
  if (how == "linger") {
    std::puts("lingering");
    std::fflush(stdout);
    std::getchar();
    return;
  }
  if (how == "exec") {
    execl("/proc/self/exe", "program", "memory", nullptr);
  }
  std::raise(how == "kill" ? SIGKILL : SIGSEGV);
}

// Three children: one does SYCL work before the parent has, one does none, and one runs the
// scenario `memory`. The parent launches 20 kernels, and the first child 5.
void forks(const Arguments& /*unused*/) {
  const auto in_child = [](const std::function<void()>& work) {
    const pid_t child = fork();
    if (child == 0) {
      work();
      std::exit(0);
    }
    waitpid(child, nullptr, 0);
  };
  in_child([] {
    sycl::queue q = in_order();
    spin<10'000>(q, 5).wait();
  });
  sycl::queue q = in_order();
  spin<10'000>(q, 10).wait();
  in_child([] { _exit(0); });
  in_child([] { execl("/proc/self/exe", "program", "memory", nullptr); });
  spin<10'000>(q, 10).wait();
}

// Lists the devices and submits nothing.
void no_work(const Arguments& /*unused*/) {
  std::printf("%zu\n", sycl::device::get_devices().size());
}

}  // namespace

int main(int argc, char** argv) {
  const Scenarios scenarios{
      {"known", known},         {"memory", memory},   {"threads", threads},
      {"graph", graph},         {"regions", regions}, {"kokkos", kokkos},
      {"handshake", handshake}, {"ending", ending},   {"forks", forks},
      {"no-work", no_work},     {"relay", relay},     {"resident", resident},
      {"overlap", overlap},     {"starved", starved}, {"restricted", restricted},
      {"shrinking", shrinking}, {"server", server}};
  return run_scenario(scenarios, argc, argv);
}
