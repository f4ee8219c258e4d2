#pragma once

#include <cstddef>
#include <cstdint>

#include "geir/abi.h"

namespace ge {
inline namespace embedded {

using char_t = char;
using float32_t = float;
using float64_t = double;

constexpr int64_t UNKNOWN_DIM = -1;
constexpr int64_t UNKNOWN_DIM_NUM = -2; // The only dimension of a shape whose rank is unknown.

// The numbers are GE's: graph files store them.
enum DataType {
    DT_FLOAT = 0,
    DT_FLOAT16 = 1,
    DT_INT8 = 2,
    DT_INT32 = 3,
    DT_UINT8 = 4,
    DT_INT16 = 6,
    DT_UINT16 = 7,
    DT_UINT32 = 8,
    DT_INT64 = 9,
    DT_UINT64 = 10,
    DT_DOUBLE = 11,
    DT_BOOL = 12,
    DT_STRING = 13,
    DT_COMPLEX64 = 16,
    DT_COMPLEX128 = 17,
    DT_QINT8 = 18,
    DT_QINT16 = 19,
    DT_QINT32 = 20,
    DT_QUINT8 = 21,
    DT_QUINT16 = 22,
    DT_BF16 = 27,
    DT_UNDEFINED = 28,
    DT_INT4 = 29,
    DT_COMPLEX32 = 33,
    DT_HIFLOAT8 = 34,
    DT_FLOAT8_E5M2 = 35,
    DT_FLOAT8_E4M3FN = 36,
    DT_MAX
};

enum Format {
    FORMAT_NCHW = 0,
    FORMAT_NHWC = 1,
    FORMAT_ND = 2,
    FORMAT_NC1HWC0 = 3,
    FORMAT_FRACTAL_Z = 4,
    FORMAT_HWCN = 16,
    FORMAT_C1HWNCoC0 = 25,
    FORMAT_NDHWC = 27,
    FORMAT_FRACTAL_NZ = 29,
    FORMAT_NCDHW = 30,
    FORMAT_NDC1HWC0 = 32,
    FORMAT_RESERVED = 40
};

inline int32_t GetPrimaryFormat(int32_t format)
{
    return format & 0xFF;
}

enum Placement { kPlacementHost = 0, kPlacementDevice = 1 };

// Bytes per element, or -1 for a type that the embedded runtime cannot store.
GEIR_API int GetSizeByDataType(DataType dtype);

inline int64_t GetSizeInBytes(int64_t count, DataType dtype)
{
    return count < 0 || GetSizeByDataType(dtype) < 0 ? -1 : count * GetSizeByDataType(dtype);
}

} // namespace embedded
} // namespace ge
