#include "lists.hpp"

#include <utility>

namespace sycl_clock::observer::level_zero {
namespace {

std::string version_of(ze_driver_handle_t driver) {
  auto facts = blank<ze_driver_properties_t>(ZE_STRUCTURE_TYPE_DRIVER_PROPERTIES);
  if (driver == nullptr || loader().zeDriverGetProperties(driver, &facts) != ZE_RESULT_SUCCESS) {
    return "unknown";
  }
  const std::uint32_t version = facts.driverVersion;
  return std::to_string(version >> 24U) + "." + std::to_string((version >> 16U) & 0xFFU) + "." +
         std::to_string(version & 0xFFFFU);
}

std::uint32_t announce(ze_device_handle_t device, ze_driver_handle_t driver) {
  // This type asks for the timer's rate in hertz. A driver that does not know it gives a tick's
  // length in nanoseconds, which is a far smaller number.
  constexpr double kSlowestTimerHz = 100'000;
  auto facts = blank<ze_device_properties_t>(ZE_STRUCTURE_TYPE_DEVICE_PROPERTIES_1_2);
  loader().zeDeviceGetProperties(device, &facts);
  const auto resolution = static_cast<double>(facts.timerResolution);
  return channel().device({resolution < kSlowestTimerHz ? resolution : 1e9 / resolution,
                           0,
                           facts.kernelTimestampValidBits,
                           Api::LevelZero,
                           {}},
                          std::data(facts.name), version_of(driver),
                          library_of(reinterpret_cast<void*>(loader().zeDeviceGetProperties)));
}

bool can_compute(ze_device_handle_t device, std::uint32_t ordinal) {
  std::uint32_t count = 0;
  loader().zeDeviceGetCommandQueueGroupProperties(device, &count, nullptr);
  std::vector groups(count, blank<ze_command_queue_group_properties_t>(
                                ZE_STRUCTURE_TYPE_COMMAND_QUEUE_GROUP_PROPERTIES));
  loader().zeDeviceGetCommandQueueGroupProperties(device, &count, groups.data());
  return ordinal < count &&
         (groups[ordinal].flags & ZE_COMMAND_QUEUE_GROUP_PROPERTY_FLAG_COMPUTE) != 0;
}

}  // namespace

void Lists::created(ze_command_list_handle_t handle, const Description& description) {
  Card& card = cards_[description.device];
  if (card.id == 0) {
    card = {description.device, announce(description.device, drivers[description.context])};
  }
  std::shared_ptr<Stock>& stock = stocks_[description.context];
  if (!stock) {
    stock = std::make_shared<Stock>(description.context);
  }
  lists_[handle] = {description, &card, stock, can_compute(card.handle, description.ordinal),
                    {},          {}};
}

bool Lists::meet(ze_command_list_handle_t handle) {
  const Loader& ze = loader();
  Description found{};
  ze_bool_t is_immediate = 0;
  if (find(handle) == nullptr && ze.zeCommandListIsImmediate != nullptr &&
      ze.zeCommandListIsImmediate(handle, &is_immediate) == ZE_RESULT_SUCCESS &&
      is_immediate != 0 &&
      ze.zeCommandListGetContextHandle(handle, &found.context) == ZE_RESULT_SUCCESS &&
      ze.zeCommandListGetDeviceHandle(handle, &found.device) == ZE_RESULT_SUCCESS) {
    found.is_immediate = true;
    created(handle, found);
  }
  return find(handle) != nullptr;
}

void Lists::forget() {
  runs.read();
  for (const auto& [context, stock] : std::exchange(stocks_, {})) {
    stock->leave();
  }
  lists_.clear();
  runs = {};
}

Lists::List* Lists::find(ze_command_list_handle_t handle) {
  const auto found = lists_.find(handle);
  return found == lists_.end() ? nullptr : &found->second;
}

void Lists::clear(ze_command_list_handle_t handle) {
  if (List* const list = find(handle)) {
    list->commands.clear();
    list->events.clear();
  }
}

void Lists::destroy(ze_context_handle_t context) {
  runs.read();
  drivers.erase(context);
  if (const auto stock = stocks_.extract(context)) {
    stock.mapped()->close();
  }
}

const Lists::Description* Lists::description_of(ze_command_list_handle_t handle) const {
  const auto found = lists_.find(handle);
  return found == lists_.end() ? nullptr : &found->second.description;
}

// On an in-order list, Intel's driver makes an ordinary event counter-based, and a question about
// one of those waits for its kernel. It leaves an event alone that a list has reset.
std::shared_ptr<const Slot> Lists::take_slot(ze_command_list_handle_t handle, const List& list,
                                             bool is_for_copy) {
  auto slot = list.stock->take(is_for_copy);
  if (slot && list.description.is_immediate && list.description.is_in_order &&
      list.stock->is_new(slot->event)) {
    loader().zeCommandListAppendEventReset(handle, slot->event);
  }
  return slot;
}

// The copy needs no wait list, since whatever orders the event's reuse also orders the copy.
Source Lists::copy_out(ze_command_list_handle_t handle, const List& list, ze_event_handle_t event) {
  // The copy is a kernel of the driver's, so a copy engine cannot run it.
  const auto slot = list.can_compute ? take_slot(handle, list, true) : nullptr;
  if (!slot ||
      loader().zeCommandListAppendQueryKernelTimestamps(
          handle, 1, &event, slot->copy, nullptr, slot->event, 0, nullptr) != ZE_RESULT_SUCCESS) {
    return {};
  }
  if (!list.description.is_in_order) {
    loader().zeCommandListAppendBarrier(handle, nullptr, 0, nullptr);
  }
  return {slot->event, slot, true};
}

void Lists::before_reuse(ze_command_list_handle_t handle, ze_event_handle_t event) {
  List* const list = find(handle);
  if (list != nullptr) {
    list->thread = this_thread();
  }
  if (event == nullptr) {
    return;
  }
  if (list != nullptr && !list->description.is_immediate) {
    if (const auto index = std::exchange(list->events[event], std::nullopt)) {
      list->commands[*index].source = copy_out(handle, *list, event);
    }
  } else if (const void* const queue = runs.unfinished_in(event)) {
    // Nothing orders a counter-based event's reuse on another list, so the copy follows the run on
    // that one's own list. A list takes one thread at a time, which is known only of this thread's.
    auto* const copier = events[event].is_counter_based
                             ? static_cast<ze_command_list_handle_t>(const_cast<void*>(queue))
                             : handle;
    List* const its = find(copier);
    const bool can_copy = list != nullptr && its != nullptr && its->thread == this_thread();
    // The driver keeps 64 KiB for each copy until the list ends, so later runs are waited for.
    constexpr std::uint32_t kMostCopies = 2048;
    constexpr std::uint64_t kLongestWaitNs = 1'000'000'000;
    if (can_copy && ++its->copies > kMostCopies &&
        loader().zeEventHostSynchronize(event, kLongestWaitNs) == ZE_RESULT_SUCCESS &&
        runs.unfinished_in(event) == nullptr) {
      return;
    }
    runs.move(event, can_copy ? copy_out(copier, *its, event) : Source{});
  }
}

Runs::Stale Lists::stale_in(const Source& source) {
  const bool can_be_stale =
      source.event != nullptr && !source.slot && !events[source.event].is_counter_based;
  return can_be_stale ? Runs::stale_in(source.event) : std::nullopt;
}

Appending Lists::before_append(ze_command_list_handle_t handle, ze_event_handle_t& event) {
  before_reuse(handle, event);
  const List* const list = find(handle);
  const auto known = events.find(event);
  const EventKind kind = known == events.end() ? EventKind{} : known->second;
  Appending appending;
  if (list != nullptr && kind.has_timestamps) {
    appending.source.event = event;
    appending.stale = list->description.is_immediate ? stale_in(appending.source) : std::nullopt;
  } else if (list != nullptr && (event == nullptr || is_attached ||
                                 (kind.is_counter_based && list->description.is_in_order))) {
    if (const auto slot = take_slot(handle, *list, false)) {
      appending.source = {slot->event, slot, false};
      appending.replaced = std::exchange(event, slot->event);
      appending.is_in_order = list->description.is_in_order;
    }
  }
  appending.began_ns = now_ns();
  return appending;
}

void Lists::after_append(ze_command_list_handle_t handle, const Work& work, Appending appending) {
  List& list = lists_.at(handle);
  if (list.description.is_immediate) {
    runs.add(appending.began_ns, work, std::move(appending.source), appending.stale,
             {handle, list.description.is_in_order, list.card, list.stock});
    return;
  }
  if (appending.source.event != nullptr && !appending.source.slot) {
    list.events[appending.source.event] = list.commands.size();
  }
  list.commands.push_back({work, std::move(appending.source), {}});
}

void Lists::before_execute(ze_command_list_handle_t handle) {
  List* const list = find(handle);
  if (list == nullptr) {
    note("the commands of a cloned command list are not seen");
    return;
  }
  for (const auto& [event, index] : list->events) {
    before_reuse(nullptr, event);
  }
  for (Recorded& command : list->commands) {
    // An event that the list's last execution has yet to signal cannot be reset.
    if (command.source.slot && runs.unfinished_in(command.source.event) == nullptr) {
      loader().zeEventHostReset(command.source.event);
    }
    command.stale = stale_in(command.source);
  }
}

void Lists::after_execute(ze_command_list_handle_t handle, const void* queue,
                          std::int64_t began_ns) {
  if (const List* const list = find(handle)) {
    for (const Recorded& command : list->commands) {
      runs.add(began_ns, command.work, command.source, command.stale,
               {queue, list->description.is_in_order, list->card, list->stock});
    }
  }
}

}  // namespace sycl_clock::observer::level_zero
