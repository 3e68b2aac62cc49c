#include "cards.hpp"

#include <stdexcept>

namespace stand_in {
namespace {

constexpr std::uint64_t kKiB = 1ULL << 10;
constexpr std::uint64_t kMiB = 1ULL << 20;
constexpr std::uint64_t kGiB = 1ULL << 30;

constexpr std::uint32_t ip_version(std::uint32_t architecture, std::uint32_t release,
                                   std::uint32_t revision) {
  return architecture << 22 | release << 14 | revision;
}

Card a_series() {
  Card card{"a-series", "Arc A-series stand-in (dg2)", 0x56a0, ip_version(12, 55, 8)};
  card.cores = 32;
  card.engines_per_core = 16;
  card.core_mhz = 2400;
  card.cache_bytes = 16 * kMiB;
  card.memory_bytes = 16 * kGiB;
  card.largest_allocation = (4 * kGiB) - (8 * kKiB);
  card.sub_group_sizes = {8, 16, 32};
  card.local_memory_bytes = 64 * kKiB;
  card.has_fp64 = false;
  card.copy_pattern_bytes = 16;
  return card;
}

Card iris_xe() {
  Card card = a_series();
  card.option = "iris-xe";
  card.name = "Iris Xe stand-in (tgllp)";
  card.device_id = 0x9a49;
  card.ip_version = ip_version(12, 0, 0);
  card.is_integrated = true;
  card.cores = 6;
  card.threads_per_engine = 7;
  card.core_mhz = 1300;
  card.cache_bytes = 3840 * kKiB;
  card.most_group_items = 512;
  card.has_matrix_units = false;
  card.copy_pattern_bytes = 0;
  card.ring_commands = 56;
  return card;
}

Card max_1100() {
  Card card{"max", "Max stand-in (pvc)", 0x0bda, ip_version(12, 60, 7)};
  card.cores = 56;
  card.core_mhz = 1550;
  card.cache_bytes = 108 * kMiB;
  card.memory_bytes = 48 * kGiB;
  card.memory_bytes_per_ns = 1228;
  card.ticks_per_second = 12'500'000;
  card.writes_back = false;
  return card;
}

Card max_1550() {
  Card card = max_1100();
  card.option = "max-1550";
  card.name = "Max 1550 stand-in (pvc)";
  card.device_id = 0x0bd5;
  card.tiles = 2;
  card.cores = 64;
  card.core_mhz = 1600;
  card.cache_bytes = 192 * kMiB;
  card.memory_bytes = 64 * kGiB;
  card.memory_bytes_per_ns = 1638;
  return card;
}

Card b_series() {
  Card card{"b-series", "Arc B-series stand-in (bmg)", 0xe20b, ip_version(20, 1, 0)};
  card.cores = 20;
  card.core_mhz = 2850;
  card.cache_bytes = 18 * kMiB;
  card.memory_bytes = 12 * kGiB;
  card.memory_bytes_per_ns = 456;
  card.kernel_timestamp_bits = 64;
  card.writes_back = false;
  card.compresses = true;
  return card;
}

Card lunar_lake() {
  Card card{"lunar-lake", "Lunar Lake stand-in (lnl)", 0x64a0, ip_version(20, 4, 4)};
  card.is_integrated = true;
  card.cores = 8;
  card.core_mhz = 1950;
  card.cache_bytes = 8 * kMiB;
  card.memory_bytes = 14 * kGiB;
  card.kernel_timestamp_bits = 64;
  return card;
}

}  // namespace

Card card_named(const std::string& option) {
  std::string known;
  for (const Card& card :
       {iris_xe(), a_series(), max_1100(), max_1550(), b_series(), lunar_lake()}) {
    if (card.option == option) {
      return card;
    }
    known += " " + card.option;
  }
  throw std::invalid_argument("STAND_IN_CARD is `" + option + "`, and the cards are" + known);
}

}  // namespace stand_in
