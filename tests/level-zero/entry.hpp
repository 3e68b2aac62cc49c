// What the driver's entry points share. The loader gets them through the `zeGet...ProcAddrTable`
// functions at the end of each file, and answers with an error for any that a table leaves null.
#pragma once

#include <level_zero/ze_api.h>
#include <level_zero/ze_ddi.h>

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <iostream>
#include <new>
#include <stdexcept>
#include <string>
#include <vector>

namespace stand_in {

// Ends a call with an error. The reason goes to standard error, since the adapters pass on only
// the code.
struct Refusal : std::runtime_error {
  Refusal(ze_result_t code, const std::string& reason) : std::runtime_error(reason), code(code) {}
  ze_result_t code;
};

// `entry<function>` is `function` with its exceptions turned into error codes.
template <auto Function, class... Parameters>
ze_result_t entry(Parameters... arguments) noexcept {
  try {
    return Function(arguments...);
  } catch (const Refusal& refusal) {
    std::cerr << "stand-in driver: " << refusal.what() << '\n';
    return refusal.code;
  } catch (const std::bad_alloc&) {
    return ZE_RESULT_ERROR_OUT_OF_HOST_MEMORY;
  } catch (const std::exception& error) {
    std::cerr << "stand-in driver: " << error.what() << '\n';
    return ZE_RESULT_ERROR_UNKNOWN;
  }
}

// The entry point for a hint that means nothing on a CPU, or for a handle that owns nothing.
template <class... Parameters>
ze_result_t nothing_to_do(Parameters... /*arguments*/) noexcept {
  return ZE_RESULT_SUCCESS;
}

// A handle is the address of its object, whose class names the handle's type as `Handle`.
template <class Object>
Object& object(typename Object::Handle handle) {
  if (handle == nullptr) {
    throw Refusal(ZE_RESULT_ERROR_INVALID_NULL_HANDLE, "a handle is null");
  }
  return *reinterpret_cast<Object*>(handle);
}

template <class Object>
typename Object::Handle handle_of(Object* object) {
  return reinterpret_cast<typename Object::Handle>(object);
}

template <class Object>
ze_result_t destroy(typename Object::Handle handle) {
  delete &object<Object>(handle);
  return ZE_RESULT_SUCCESS;
}

// The one handle of a kind that has no state: the driver or a context.
template <class Handle>
Handle only() {
  static std::uint64_t place = 0;
  return reinterpret_cast<Handle>(&place);
}

// Answers a query for a list of one item, and tells whether the caller wants the item itself.
template <class Item>
bool wants_item(std::uint32_t* count, const Item* items) {
  const bool wants = *count > 0 && items != nullptr;
  *count = 1;
  return wants;
}

// Answers a query for a list, which the caller first makes without room to learn its length.
template <class Item>
ze_result_t give_list(const std::vector<Item>& list, std::uint32_t* count, Item* items) {
  const bool wants_items = *count > 0 && items != nullptr;
  *count = wants_items ? std::min<std::uint32_t>(*count, list.size()) : list.size();
  std::copy_n(list.begin(), wants_items ? *count : 0, items);
  return ZE_RESULT_SUCCESS;
}

// Answers a query for a text, which the caller first makes without a buffer to learn its size.
inline ze_result_t give_text(const std::string& text, std::size_t* size, char* buffer) {
  if (buffer == nullptr || *size == 0) {
    *size = text.size() + 1;
  } else {
    buffer[text.copy(buffer, *size - 1)] = '\0';
  }
  return ZE_RESULT_SUCCESS;
}

// Zeroes a structure of properties, but for the two fields that the caller sets.
template <class Properties>
Properties& cleared(Properties* properties) {
  Properties blank{};
  blank.stype = properties->stype;
  blank.pNext = properties->pNext;
  return *properties = blank;
}

// The structure of the given type among those that a caller has linked through `pNext`, or null.
template <class Extension>
Extension* chained(const void* next, ze_structure_type_t type) {
  auto* link = static_cast<ze_base_properties_t*>(const_cast<void*>(next));
  while (link != nullptr && link->stype != type) {
    link = static_cast<ze_base_properties_t*>(link->pNext);
  }
  return reinterpret_cast<Extension*>(link);
}

}  // namespace stand_in
