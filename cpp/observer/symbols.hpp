// The observer links no driver. It finds their functions at run time, with the types that their
// headers declare.
#pragma once

#include <dlfcn.h>

// The function of this name in a library that `dlopen` gave, or null.
#define SYCL_CLOCK_FIND(library, name) reinterpret_cast<decltype(&::name)>(dlsym(library, #name))

// Declares a member that holds that function. The struct must have a member `library` before it.
// NOLINTNEXTLINE(bugprone-macro-parentheses): `name` is declared here.
#define SYCL_CLOCK_MEMBER(name) decltype(&::name) name = SYCL_CLOCK_FIND(library, name)
