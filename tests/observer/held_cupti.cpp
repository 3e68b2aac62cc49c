// A CUPTI that another tool has subscribed to, and a program that loads a tool as CUDA's driver
// does.
#include <dlfcn.h>

#include <cstdlib>

// This is CUPTI_ERROR_MULTIPLE_SUBSCRIBERS_NOT_SUPPORTED.
extern "C" int cuptiSubscribe() { return 39; }
extern "C" int cuptiActivityRegisterTimestampCallback() { return 0; }

int main() {
  void* const tool = dlopen(std::getenv("CUDA_INJECTION64_PATH"), RTLD_LAZY);
  return reinterpret_cast<int (*)()>(dlsym(tool, "InitializeInjection"))() == 1 ? 0 : 1;
}
