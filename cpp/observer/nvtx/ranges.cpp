// Turns NVTX's ranges into regions. Each library that uses NVTX loads the tool that
// NVTX_INJECTION64_PATH names, and has it fill in a table of functions.
#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

#include <codecvt>
#include <locale>

#include "../regions.hpp"

namespace sycl_clock::observer::nvtx {
namespace {

// A domain's handle and a registered string's both point to one of these.
struct Name {
  const char* text;
};

std::string narrow(const wchar_t* text) {
  std::string bytes;
  observe([&] {
    if (text != nullptr) {
      bytes = std::wstring_convert<std::codecvt_utf8<wchar_t>>("?").to_bytes(text);
    }
  });
  return bytes;
}

template <class Handle>
Handle named(const char* text) {
  return reinterpret_cast<Handle>(handle_of<Name>(text, [](const char* own) { return Name{own}; }));
}

// The ranges of each domain nest apart from the others'. The default domain has no handle.
std::uint64_t key_of(nvtxDomainHandle_t domain) {
  return domain == nullptr ? 1 : reinterpret_cast<std::uintptr_t>(domain);
}

// A range that is started and ended has an id for its key. No address is as high as these.
constexpr nvtxRangeId_t kFirstId = std::uint64_t{1} << 63;
std::atomic<nvtxRangeId_t> next_range{kFirstId};

void begin(const char* text, std::uint64_t key) {
  push(key < kFirstId ? Scope::Range : Scope::LooseRange, text == nullptr ? "" : text, key);
}
void begin(const wchar_t* text, std::uint64_t key) { begin(narrow(text).c_str(), key); }
void begin(const nvtxEventAttributes_t* range, std::uint64_t key) {
  const int type = range == nullptr ? NVTX_MESSAGE_UNKNOWN : range->messageType;
  // NOLINTBEGIN(cppcoreguidelines-pro-type-union-access): the type tells the member.
  if (type == NVTX_MESSAGE_TYPE_UNICODE) {
    begin(range->message.unicode, key);
  } else if (type == NVTX_MESSAGE_TYPE_REGISTERED && range->message.registered != nullptr) {
    begin(reinterpret_cast<const Name*>(range->message.registered)->text, key);
  } else {
    begin(type == NVTX_MESSAGE_TYPE_ASCII ? range->message.ascii : nullptr, key);
  }
  // NOLINTEND(cppcoreguidelines-pro-type-union-access)
}

// These two answer as NVTX does when there is no tool.
int push_in(nvtxDomainHandle_t domain, const nvtxEventAttributes_t* range) {
  begin(range, key_of(domain));
  return NVTX_NO_PUSH_POP_TRACKING;
}
int pop_in(nvtxDomainHandle_t domain) {
  pop(key_of(domain));
  return NVTX_NO_PUSH_POP_TRACKING;
}

template <class Text>
int push_range(const Text* text) {
  begin(text, key_of(nullptr));
  return NVTX_NO_PUSH_POP_TRACKING;
}

template <class Text>
nvtxRangeId_t start_range(const Text* text) {
  const nvtxRangeId_t id = next_range++;
  begin(text, id);
  return id;
}
void end_range(nvtxRangeId_t id) {
  if (id >= kFirstId) {
    pop(id, true);
  }
}

// One of the caller's tables of functions.
class Table {
 public:
  Table(const NvtxExportTableCallbacks& tables, NvtxCallbackModule module) {
    tables.GetModuleFunctionTable(module, &entries_, &size_);
  }

  template <class Function>
  void set(unsigned id, Function function) const {
    if (id < size_ && entries_[id] != nullptr) {
      *entries_[id] = reinterpret_cast<NvtxFunctionPointer>(+function);
    }
  }

 private:
  NvtxFunctionTable entries_ = nullptr;
  unsigned size_ = 0;
};

}  // namespace

SYCL_CLOCK_ENTRY int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t find) {
  using Domain = nvtxDomainHandle_t;
  const auto* const tables =
      static_cast<const NvtxExportTableCallbacks*>(find(NVTX_ETID_CALLBACKS));
  if (tables == nullptr) {
    return 0;
  }
  const Table core(*tables, NVTX_CB_MODULE_CORE);
  core.set(NVTX_CBID_CORE_RangePushA, push_range<char>);
  core.set(NVTX_CBID_CORE_RangePushW, push_range<wchar_t>);
  core.set(NVTX_CBID_CORE_RangePushEx, push_range<nvtxEventAttributes_t>);
  core.set(NVTX_CBID_CORE_RangePop, [] { return pop_in(nullptr); });
  core.set(NVTX_CBID_CORE_RangeStartA, start_range<char>);
  core.set(NVTX_CBID_CORE_RangeStartW, start_range<wchar_t>);
  core.set(NVTX_CBID_CORE_RangeStartEx, start_range<nvtxEventAttributes_t>);
  core.set(NVTX_CBID_CORE_RangeEnd, end_range);

  const Table domains(*tables, NVTX_CB_MODULE_CORE2);
  domains.set(NVTX_CBID_CORE2_DomainRangePushEx, push_in);
  domains.set(NVTX_CBID_CORE2_DomainRangePop, pop_in);
  domains.set(NVTX_CBID_CORE2_DomainRangeStartEx,
              [](Domain, const nvtxEventAttributes_t* range) { return start_range(range); });
  domains.set(NVTX_CBID_CORE2_DomainRangeEnd, [](Domain, nvtxRangeId_t id) { end_range(id); });
  domains.set(NVTX_CBID_CORE2_DomainCreateA, named<Domain>);
  domains.set(NVTX_CBID_CORE2_DomainCreateW,
              [](const wchar_t* text) { return named<Domain>(narrow(text).c_str()); });
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringA,
              [](Domain, const char* text) { return named<nvtxStringHandle_t>(text); });
  domains.set(NVTX_CBID_CORE2_DomainRegisterStringW, [](Domain, const wchar_t* text) {
    return named<nvtxStringHandle_t>(narrow(text).c_str());
  });
  return 1;
}

}  // namespace sycl_clock::observer::nvtx
