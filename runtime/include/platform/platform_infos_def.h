#pragma once

#include <cstdint>

namespace fe {
inline namespace embedded {

// The simulated chip as tiling sees it, through platform_ascendc::PlatformAscendC.
struct PlatFormInfos {
    int32_t architecture; // __CCE_AICORE__
    uint32_t vectorCores;
    uint64_t ubBytes;
    uint64_t l2Bytes;
    uint32_t toolkitWorkspaceBytes;
};

} // namespace embedded
} // namespace fe
