// Builds kernels at run time, from SYCL source or SPIR-V, and launches them.
#include <cstring>
#include <string>

#include "shim.hpp"
#include "sycl-clock/src/sycl/ffi.rs.h"

namespace sycl_clock::shim {
namespace {

namespace experimental = sycl::ext::oneapi::experimental;

template <class Source>
std::unique_ptr<Program> build(const sycl::queue& queue, experimental::source_language language,
                               const Source& source, const std::vector<std::string>& options) {
  auto bundle =
      experimental::create_kernel_bundle_from_source(queue.get_context(), language, source);
  return std::make_unique<Program>(
      experimental::build(bundle, {queue.get_device()},
                          experimental::properties{experimental::build_options{options}}));
}

template <std::size_t... I>
void parallel_for(sycl::handler& handler, const sycl::kernel& kernel,
                  rust::Slice<const std::size_t> global, rust::Slice<const std::size_t> local) {
  constexpr int dimensions = sizeof...(I);
  const sycl::range<dimensions> items(global[I]...);
  if (local.empty()) {
    handler.parallel_for(items, kernel);
  } else {
    handler.parallel_for(sycl::nd_range(items, sycl::range<dimensions>(local[I]...)), kernel);
  }
}

void set_argument(sycl::handler& handler, int index, const KernelArgument& argument) {
  void* const address = reinterpret_cast<void*>(argument.address);  // NOLINT(*-no-int-to-ptr)
  if (argument.kind == ArgumentKind::Pointer) {
    handler.set_arg(index, address);  // As raw bytes, a pointer fails on the CPU device.
  } else if (argument.kind == ArgumentKind::Local) {
    // This needs a name, since `set_arg` would take a temporary for plain bytes.
    experimental::work_group_memory<char[]> local(argument.size, handler);
    handler.set_arg(index, local);
  } else {
    handler.set_arg(index, experimental::raw_kernel_arg(address, argument.size));
  }
}

}  // namespace

std::unique_ptr<Program> Queue::compile(rust::Str source,
                                        rust::Slice<const rust::Str> options) const {
  const std::vector<std::string> owned(options.begin(), options.end());
  return build(main_.value, experimental::source_language::sycl, std::string(source), owned);
}

std::unique_ptr<Program> Queue::load(rust::Slice<const std::uint8_t> spirv) const {
  std::vector<std::byte> bytes(spirv.size());
  std::memcpy(bytes.data(), spirv.data(), spirv.size());
  return build(main_.value, experimental::source_language::spirv, bytes, {});
}

std::unique_ptr<Kernel> Program::kernel(rust::Str name) const {
  const std::string owned(name);
  if (!value.ext_oneapi_has_kernel(owned)) {
    return nullptr;
  }
  return std::make_unique<Kernel>(value.ext_oneapi_get_kernel(owned));
}

KernelFacts Kernel::facts(const Device& device) const {
  KernelFacts facts{};
  facts.max_work_group =
      value.get_info<sycl::info::kernel_device_specific::work_group_size>(device.value);
  try {
    facts.parameters = value.get_info<sycl::info::kernel::num_args>();
  } catch (const sycl::exception&) {
    facts.parameters = -1;
  }
  return facts;
}

std::unique_ptr<Event> Queue::launch(const Kernel& kernel, rust::Slice<const std::size_t> global,
                                     rust::Slice<const std::size_t> local,
                                     rust::Slice<const KernelArgument> arguments) const {
  const auto describe = [&](sycl::handler& handler) {
    int index = 0;
    for (const KernelArgument& argument : arguments) {
      set_argument(handler, index++, argument);
    }
    if (global.size() == 1) {
      parallel_for<0>(handler, kernel.value, global, local);
    } else if (global.size() == 2) {
      parallel_for<0, 1>(handler, kernel.value, global, local);
    } else {
      parallel_for<0, 1, 2>(handler, kernel.value, global, local);
    }
  };
  return submitted(in_turn([&](sycl::queue& queue) { return queue.submit(describe); }));
}

}  // namespace sycl_clock::shim
