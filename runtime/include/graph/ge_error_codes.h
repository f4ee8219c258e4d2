#pragma once

#include <cstdint>

namespace ge {
inline namespace embedded {

using graphStatus = uint32_t;

constexpr graphStatus GRAPH_SUCCESS = 0;
constexpr graphStatus GRAPH_FAILED = 0xFFFFFFFF;
constexpr graphStatus GRAPH_NULL_PTR = 50331538;
constexpr graphStatus GRAPH_PARAM_INVALID = 50331649;

} // namespace embedded
} // namespace ge
