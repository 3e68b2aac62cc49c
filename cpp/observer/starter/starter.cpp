// The starter loads the observer once the program has initialised Level Zero.
//
// CUDA and OpenCL load a tool that a variable names, but Level Zero has no such variable, and a
// tool that initialised it first would change its mode and break a later `fork`. So this library is
// preloaded, and stands before `zeInit` and `zeInitDrivers`. A runtime that has the loader's stub
// linked in finds those two with `dlsym`, so it stands before that too, for those two names only.
//
// It is in every process under the command. So it has no constructor and links no library, and does
// nothing in a process that leaves Level Zero alone.
#include <dlfcn.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>

// Before glibc 2.34 these are in libdl, which a process that never calls the starter may lack.
#pragma weak dladdr
#pragma weak dlopen
#pragma weak dlvsym

#define SYCL_CLOCK_ENTRY extern "C" __attribute__((visibility("default")))

namespace {

using Lookup = void* (*)(void*, const char*);
// Level Zero's results. Its header is not needed for two functions that are only passed on.
using Result = std::uint32_t;
constexpr Result kSuccess = 0;
constexpr Result kUninitialized = 0x78000001;

// The `dlsym` that the program would have called.
Lookup real_dlsym() {
  static Lookup known = nullptr;
  Lookup found = __atomic_load_n(&known, __ATOMIC_RELAXED);
  if (found == nullptr) {
    const auto of_libc = reinterpret_cast<Lookup>(dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.2.5"));
    void* const next = of_libc(RTLD_NEXT, "dlsym");
    found = next == nullptr ? of_libc : reinterpret_cast<Lookup>(next);
    __atomic_store_n(&known, found, __ATOMIC_RELAXED);
  }
  return found;
}

Result start_observer_after(Result result) {
  const char* const path = result == kSuccess ? secure_getenv("SYCL_CLOCK_TAP") : nullptr;
  void* const observer = path == nullptr ? nullptr : dlopen(path, RTLD_LAZY);
  if (observer != nullptr) {
    reinterpret_cast<void (*)()>(real_dlsym()(observer, "sycl_clock_level_zero_started"))();
  }
  return result;
}

template <class... Parameters>
struct Initialiser {
  // What `dlsym` last found under the function's name.
  static inline void* looked_up = nullptr;

  static Result call(void* real, Parameters... arguments) {
    using Function = Result (*)(Parameters...);
    return real == nullptr ? kUninitialized
                           : start_observer_after(reinterpret_cast<Function>(real)(arguments...));
  }

  static Result call_looked_up(Parameters... arguments) {
    return call(__atomic_load_n(&looked_up, __ATOMIC_RELAXED), arguments...);
  }

  static void* look_up(void* library, const char* name) {
    void* const real = real_dlsym()(library, name);
    if (real == nullptr || is_own(real)) {
      return real;
    }
    __atomic_store_n(&looked_up, real, __ATOMIC_RELAXED);
    return reinterpret_cast<void*>(call_looked_up);
  }

  // Calls what the caller would have been linked to: the next definition in the whole process, or
  // else the one among its own libraries, or else the loader's.
  static Result call_linked(const void* caller, const char* name, Parameters... arguments) {
    void* real = real_dlsym()(RTLD_NEXT, name);
    Dl_info from{};
    const char* const libraries[] = {dladdr(caller, &from) == 0 ? nullptr : from.dli_fname,
                                     "libze_loader.so.1"};
    for (const char* const path : libraries) {
      void* const library =
          real == nullptr && path != nullptr ? dlopen(path, RTLD_LAZY | RTLD_NOLOAD) : nullptr;
      real = library == nullptr ? real : real_dlsym()(library, name);
      real = is_own(real) ? nullptr : real;
    }
    return call(real, arguments...);
  }

  static bool is_own(const void* function) {
    Dl_info its{};
    Dl_info own{};
    return dladdr(function, &its) != 0 && dladdr(static_cast<void*>(&looked_up), &own) != 0 &&
           its.dli_fbase == own.dli_fbase;
  }
};

using Init = Initialiser<std::uint32_t>;
using InitDrivers = Initialiser<void*, void*, void*>;

}  // namespace

SYCL_CLOCK_ENTRY Result zeInit(std::uint32_t flags) {
  return Init::call_linked(__builtin_return_address(0), "zeInit", flags);
}

SYCL_CLOCK_ENTRY Result zeInitDrivers(void* count, void* drivers, void* wanted) {
  return InitDrivers::call_linked(__builtin_return_address(0), "zeInitDrivers", count, drivers,
                                  wanted);
}

// Chooses the function that answers a call of `dlsym`. A sanitizer makes such calls before it is
// ready to have `strcmp` called, but only with RTLD_NEXT or RTLD_DEFAULT.
extern "C" __attribute__((used)) Lookup sycl_clock_choose_lookup(void* library, const char* name) {
  if (library == RTLD_NEXT || library == RTLD_DEFAULT) {
    return real_dlsym();
  }
  if (std::strcmp(name, "zeInit") == 0) {
    return Init::look_up;
  }
  return std::strcmp(name, "zeInitDrivers") == 0 ? InitDrivers::look_up : real_dlsym();
}

// `dlsym` tells its caller by the return address, so the way on must be a jump and not a call.
asm(R"(
  .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  .cfi_startproc
  endbr64
  sub $24, %rsp
  .cfi_adjust_cfa_offset 24
  mov %rdi, (%rsp)
  mov %rsi, 8(%rsp)
  call sycl_clock_choose_lookup
  mov (%rsp), %rdi
  mov 8(%rsp), %rsi
  add $24, %rsp
  .cfi_adjust_cfa_offset -24
  jmp *%rax
  .cfi_endproc
  .size dlsym, . - dlsym
)");
