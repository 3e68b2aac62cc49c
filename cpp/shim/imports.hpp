// The functions that libsycl imports from its lower layer, the Unified Runtime (UR). The shim calls
// some of them, and puts hooks in the place of others.
#pragma once

#include "hooks/adapter.hpp"

namespace sycl_clock::shim {

namespace ur = hooks::ur;

class Import {
 public:
  explicit Import(const char* name);

  [[nodiscard]] void* address() const { return address_; }

  // Calls the real function. The arguments must have the sizes of its parameters.
  template <class... Arguments>
  ur::Result operator()(Arguments... arguments) const {
    return reinterpret_cast<ur::Result (*)(hooks::Passed<Arguments>...)>(address_)(arguments...);
  }

  // Makes libsycl call `hook` instead, and tells whether it could.
  template <class Function>
  bool redirect(Function* hook) const {
    return redirect_to(reinterpret_cast<void*>(hook));
  }

 private:
  [[nodiscard]] bool redirect_to(void* hook) const;

  const char* name_;
  void* address_;
};

}  // namespace sycl_clock::shim
