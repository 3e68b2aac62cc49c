#include "release.hpp"

#include <elf.h>
#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <string_view>

namespace sycl_clock::tap {
namespace {

using ur::Entry;

constexpr std::array<std::string_view, 4> kKnownReleases{"2025.3.", "2026.0.", "2026.1.",
                                                         "2026.2."};

constexpr std::array<std::size_t, kKnownReleases.size()> kTableSizes{212, 230, 235, 241};

struct Slots {
  Entry entry;
  const char* name;
  std::array<int, kKnownReleases.size()> by_release;
};
constexpr int kNone = -1;

#define SYCL_CLOCK_NAMED(entry) Entry::entry, "ur" #entry

// A function's slot is its place in the release's ur_api_funcs.def, counted from 0. The
// binaries of 2025.3 have one more slot than that list, at 122, which moves all after it.
constexpr std::array<Slots, ur::kEntries> kSlots{{
    {SYCL_CLOCK_NAMED(AdapterRelease), {1, 1, 1, 1}},
    {SYCL_CLOCK_NAMED(AdapterGetInfo), {4, 4, 4, 4}},
    {SYCL_CLOCK_NAMED(DeviceGetInfo), {204, 221, 226, 232}},
    {SYCL_CLOCK_NAMED(DeviceRetain), {205, 222, 227, 233}},
    {SYCL_CLOCK_NAMED(DeviceGetNativeHandle), {209, 226, 231, 237}},
    {SYCL_CLOCK_NAMED(ContextCreate), {13, 13, 13, 13}},
    {SYCL_CLOCK_NAMED(ContextRetain), {14, 14, 14, 14}},
    {SYCL_CLOCK_NAMED(ContextRelease), {15, 15, 15, 15}},
    {SYCL_CLOCK_NAMED(EventGetInfo), {20, 20, 20, 20}},
    {SYCL_CLOCK_NAMED(EventGetProfilingInfo), {21, 21, 21, 21}},
    {SYCL_CLOCK_NAMED(EventWait), {22, 22, 22, 22}},
    {SYCL_CLOCK_NAMED(EventRetain), {23, 23, 23, 23}},
    {SYCL_CLOCK_NAMED(EventRelease), {24, 24, 24, 24}},
    {SYCL_CLOCK_NAMED(EventGetNativeHandle), {25, 25, 25, 25}},
    {SYCL_CLOCK_NAMED(ProgramCreateWithIL), {28, 28, 28, 29}},
    {SYCL_CLOCK_NAMED(ProgramCreateWithBinary), {29, 29, 29, 30}},
    {SYCL_CLOCK_NAMED(ProgramBuild), {30, 30, 30, 31}},
    {SYCL_CLOCK_NAMED(ProgramCompile), {31, 31, 31, 32}},
    {SYCL_CLOCK_NAMED(ProgramLink), {32, 32, 32, 33}},
    {SYCL_CLOCK_NAMED(ProgramBuildExp), {42, kNone, kNone, kNone}},
    {SYCL_CLOCK_NAMED(ProgramCompileExp), {43, kNone, kNone, kNone}},
    {SYCL_CLOCK_NAMED(ProgramLinkExp), {44, kNone, kNone, kNone}},
    {SYCL_CLOCK_NAMED(ProgramBuildExpWithFlags), {kNone, 43, 43, 44}},
    {SYCL_CLOCK_NAMED(ProgramCompileExpWithFlags), {kNone, 44, 44, 45}},
    {SYCL_CLOCK_NAMED(ProgramLinkExpWithFlags), {kNone, 45, 45, 46}},
    {SYCL_CLOCK_NAMED(KernelCreate), {45, 46, 46, 47}},
    {SYCL_CLOCK_NAMED(KernelCreateWithNativeHandle), {52, 53, 53, 54}},
    {SYCL_CLOCK_NAMED(KernelGetInfo), {46, 47, 47, 48}},
    {SYCL_CLOCK_NAMED(KernelGetGroupInfo), {47, 48, 48, 49}},
    {SYCL_CLOCK_NAMED(KernelSetArgValue), {54, 55, 55, kNone}},
    {SYCL_CLOCK_NAMED(KernelSetArgPointer), {56, 57, 57, kNone}},
    {SYCL_CLOCK_NAMED(QueueGetInfo), {62, 63, 63, 60}},
    {SYCL_CLOCK_NAMED(QueueCreate), {63, 64, 64, 61}},
    {SYCL_CLOCK_NAMED(QueueRelease), {65, 66, 66, 63}},
    {SYCL_CLOCK_NAMED(QueueFinish), {68, 69, 69, 66}},
    {SYCL_CLOCK_NAMED(QueueFlush), {69, 70, 70, 67}},
    {SYCL_CLOCK_NAMED(QueueBeginGraphCaptureExp), {kNone, 71, 71, 68}},
    {SYCL_CLOCK_NAMED(QueueBeginCaptureIntoGraphExp), {kNone, 72, 72, 69}},
    {SYCL_CLOCK_NAMED(QueueIsGraphCaptureEnabledExp), {kNone, 74, 74, 71}},
    {SYCL_CLOCK_NAMED(MemImageCreate), {76, 81, 82, 79}},
    {SYCL_CLOCK_NAMED(MemBufferCreate), {77, 82, 83, 80}},
    {SYCL_CLOCK_NAMED(MemRelease), {79, 84, 85, 82}},
    {SYCL_CLOCK_NAMED(USMHostAlloc), {124, 131, 132, 128}},
    {SYCL_CLOCK_NAMED(USMDeviceAlloc), {125, 132, 133, 129}},
    {SYCL_CLOCK_NAMED(USMSharedAlloc), {126, 133, 134, 130}},
    {SYCL_CLOCK_NAMED(USMFree), {127, 134, 135, 131}},
    {SYCL_CLOCK_NAMED(USMGetMemAllocInfo), {128, 135, 136, 132}},
    {SYCL_CLOCK_NAMED(EnqueueKernelLaunch), {90, kNone, kNone, kNone}},
    {SYCL_CLOCK_NAMED(EnqueueKernelLaunchWithChain), {kNone, 95, 96, kNone}},
    {SYCL_CLOCK_NAMED(EnqueueKernelLaunchWithArgsExp), {kNone, 121, 122, 118}},
    {SYCL_CLOCK_NAMED(EnqueueMemBufferRead), {93, 98, 99, 95}},
    {SYCL_CLOCK_NAMED(EnqueueMemBufferWrite), {94, 99, 100, 96}},
    {SYCL_CLOCK_NAMED(EnqueueMemBufferReadRect), {95, 100, 101, 97}},
    {SYCL_CLOCK_NAMED(EnqueueMemBufferWriteRect), {96, 101, 102, 98}},
    {SYCL_CLOCK_NAMED(EnqueueMemBufferCopy), {97, 102, 103, 99}},
    {SYCL_CLOCK_NAMED(EnqueueMemBufferCopyRect), {98, 103, 104, 100}},
    {SYCL_CLOCK_NAMED(EnqueueMemBufferFill), {99, 104, 105, 101}},
    {SYCL_CLOCK_NAMED(EnqueueMemImageRead), {100, 105, 106, 102}},
    {SYCL_CLOCK_NAMED(EnqueueMemImageWrite), {101, 106, 107, 103}},
    {SYCL_CLOCK_NAMED(EnqueueMemImageCopy), {102, 107, 108, 104}},
    {SYCL_CLOCK_NAMED(EnqueueMemBufferMap), {103, 108, 109, 105}},
    {SYCL_CLOCK_NAMED(EnqueueMemUnmap), {104, 109, 110, 106}},
    {SYCL_CLOCK_NAMED(EnqueueUSMFill), {105, 110, 111, 107}},
    {SYCL_CLOCK_NAMED(EnqueueUSMMemcpy), {106, 111, 112, 108}},
    {SYCL_CLOCK_NAMED(EnqueueUSMPrefetch), {107, 112, 113, 109}},
    {SYCL_CLOCK_NAMED(EnqueueUSMFill2D), {109, 114, 115, 111}},
    {SYCL_CLOCK_NAMED(EnqueueUSMMemcpy2D), {110, 115, 116, 112}},
    {SYCL_CLOCK_NAMED(EnqueueDeviceGlobalVariableWrite), {111, 116, 117, 113}},
    {SYCL_CLOCK_NAMED(EnqueueDeviceGlobalVariableRead), {112, 117, 118, 114}},
    {SYCL_CLOCK_NAMED(EnqueueCommandBufferExp), {120, 126, 127, 124}},
    {SYCL_CLOCK_NAMED(EnqueueGraphExp), {kNone, 130, 131, 127}},
    {SYCL_CLOCK_NAMED(EnqueueNativeCommandExp), {123, 129, 130, 126}},
}};

constexpr bool slots_follow_entries() {
  for (std::size_t index = 0; index < kSlots.size(); ++index) {
    if (static_cast<std::size_t>(kSlots[index].entry) != index) {
      return false;
    }
  }
  return true;
}
static_assert(slots_follow_entries());

bool read_at(int file, std::uint64_t offset, void* into, std::size_t bytes) {
  return pread(file, into, bytes, static_cast<off_t>(offset)) == static_cast<ssize_t>(bytes);
}

// The signature is in the section `.comment`, which is one of the few that hold plain strings and
// are not loaded into memory.
std::string signed_version(int file) {
  constexpr std::string_view kSignature = "oneAPI DPC++/C++ Compiler ";
  constexpr std::size_t kLongestComment = 4096;
  Elf64_Ehdr header{};
  if (!read_at(file, 0, &header, sizeof header)) {
    return {};
  }
  for (std::size_t index = 0; index < header.e_shnum; ++index) {
    Elf64_Shdr section{};
    if (!read_at(file, header.e_shoff + (index * sizeof section), &section, sizeof section) ||
        section.sh_flags != (SHF_MERGE | SHF_STRINGS) || section.sh_size > kLongestComment) {
      continue;
    }
    std::string text(section.sh_size, '\0');
    read_at(file, section.sh_offset, text.data(), text.size());
    if (const std::size_t at = text.find(kSignature); at != std::string::npos) {
      text.erase(0, at + kSignature.size());
      return text.substr(0, text.find_first_not_of("0123456789."));
    }
  }
  return {};
}

}  // namespace

Release release_of(const char* path) {
  Release release;
  if (const int file = open(path, O_RDONLY | O_CLOEXEC); file >= 0) {
    release.version = signed_version(file);
    close(file);
  }
  for (std::size_t index = 0; index < kKnownReleases.size(); ++index) {
    if (release.version.rfind(kKnownReleases[index], 0) == 0) {
      release.known = index;
    }
  }
  return release;
}

std::size_t table_size(std::size_t known) { return kTableSizes[known]; }

const char* name_of(ur::Entry entry) { return kSlots[static_cast<std::size_t>(entry)].name; }

std::optional<std::size_t> slot_of(ur::Entry entry, std::size_t known) {
  const int slot = kSlots[static_cast<std::size_t>(entry)].by_release[known];
  return slot == kNone ? std::nullopt : std::optional<std::size_t>(slot);
}

}  // namespace sycl_clock::tap
