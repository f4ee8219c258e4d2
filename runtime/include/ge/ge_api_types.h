#pragma once

#include <cstdint>

#include "graph/tensor.h"

namespace ge {
inline namespace embedded {

using Status = uint32_t;

constexpr Status SUCCESS = 0;
constexpr Status FAILED = 0xFFFFFFFF;

const char_t* const OPTION_EXEC_DEVICE_ID = "ge.exec.deviceId";
const char_t* const OPTION_GRAPH_RUN_MODE = "ge.graphRunMode";

} // namespace embedded
} // namespace ge
