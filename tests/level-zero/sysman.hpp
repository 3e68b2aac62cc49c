// Sysman, the part of Level Zero that reads a card's sensors.
#pragma once

namespace stand_in {

// Starts it in the old way, in which a device's own handle serves it too, if ZES_ENABLE_SYSMAN is
// 1. Only the first call reads that.
void start_sysman_if_asked();

}  // namespace stand_in
