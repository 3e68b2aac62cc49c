// An ordinary SYCL program for the tap to watch. Its first argument chooses a scenario, and the
// comment on each says what a profile of it must hold. What it prints is the same on every run.
// Compile it with -fsycl-device-code-split=per_kernel, since no device has both clocks.
#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <chrono>
#include <csignal>
#include <cstdlib>
#include <numeric>
#include <sycl_clock_regions.hpp>
#include <thread>

#include "spin.hpp"

class add_index;
class double_buffer;
class increment;
class await_host;

namespace {

sycl::queue in_order() { return sycl::queue(sycl::property::queue::in_order()); }

// Five kernels of 2 µs to 1 ms, 200 launches each. Arguments: `out-of-order`, `profiling`, and
// `after=SECONDS`, which lets the process age between its first launch and the others.
void known(const Arguments& arguments) {
  bool ordered = true;
  bool profiling = false;
  int age = 0;
  for (const std::string& argument : arguments) {
    ordered = ordered && argument != "out-of-order";
    profiling = profiling || argument == "profiling";
    age = argument.rfind("after=", 0) == 0 ? std::stoi(argument.substr(6)) : age;
  }
  const sycl::property::queue::in_order order;
  const sycl::property::queue::enable_profiling stamps;
  sycl::queue q = ordered ? (profiling ? sycl::queue({order, stamps}) : in_order())
                          : (profiling ? sycl::queue(stamps) : sycl::queue());
  spin<0>(q).wait();
  std::this_thread::sleep_for(std::chrono::seconds(age));
  for (int round = 0; round < 200; ++round) {
    spin<2'000>(q).wait();
    spin<3'200>(q).wait();
    spin<10'000>(q).wait();
    spin<100'000>(q).wait();
    spin<1'000'000>(q).wait();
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
  sycl::ext::oneapi::experimental::command_graph recording(q.get_context(), q.get_device());
  recording.begin_recording(q);
  spin<100'000>(q, 5);
  q.single_task<increment>([=] { ++*count; });
  recording.end_recording();
  auto executable = recording.finalize();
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
// while they run, and `stuck` does so with a kernel of 12 s behind them. `kill`, `crash` and
// `exec` wait for them and stay quiet for a second first.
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
  q.wait();
  std::this_thread::sleep_for(std::chrono::seconds(1));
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
  const Scenarios scenarios{{"known", known},         {"memory", memory},   {"threads", threads},
                            {"graph", graph},         {"regions", regions}, {"kokkos", kokkos},
                            {"handshake", handshake}, {"ending", ending},   {"forks", forks},
                            {"no-work", no_work}};
  return run_scenario(scenarios, argc, argv);
}
