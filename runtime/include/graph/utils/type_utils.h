#pragma once

#include <map>
#include <string>

#include "graph/types.h"

namespace ge {
inline namespace embedded {

class TypeUtils {
public:
    static bool GetDataTypeLength(DataType dtype, uint32_t& length)
    {
        const int size = GetSizeByDataType(dtype);
        length = size > 0 ? static_cast<uint32_t>(size) : length;
        return size > 0;
    }

    static std::string DataTypeToSerialString(DataType dtype)
    {
        const std::map<DataType, const char*> names = {
            {DT_FLOAT, "DT_FLOAT"}, {DT_FLOAT16, "DT_FLOAT16"}, {DT_BF16, "DT_BF16"},     {DT_DOUBLE, "DT_DOUBLE"},
            {DT_INT8, "DT_INT8"},   {DT_INT16, "DT_INT16"},     {DT_INT32, "DT_INT32"},   {DT_INT64, "DT_INT64"},
            {DT_UINT8, "DT_UINT8"}, {DT_UINT16, "DT_UINT16"},   {DT_UINT32, "DT_UINT32"}, {DT_UINT64, "DT_UINT64"},
            {DT_BOOL, "DT_BOOL"}};
        return names.count(dtype) != 0 ? names.at(dtype) : "UNDEFINED";
    }

    static std::string FormatToSerialString(Format format)
    {
        const std::map<Format, const char*> names = {
            {FORMAT_NCHW, "NCHW"},           {FORMAT_NHWC, "NHWC"},           {FORMAT_ND, "ND"},
            {FORMAT_NC1HWC0, "NC1HWC0"},     {FORMAT_FRACTAL_Z, "FRACTAL_Z"}, {FORMAT_HWCN, "HWCN"},
            {FORMAT_C1HWNCoC0, "C1HWNCoC0"}, {FORMAT_NDHWC, "NDHWC"},         {FORMAT_FRACTAL_NZ, "FRACTAL_NZ"},
            {FORMAT_NCDHW, "NCDHW"},         {FORMAT_NDC1HWC0, "NDC1HWC0"}};
        return names.count(format) != 0 ? names.at(format) : "RESERVED";
    }
};

} // namespace embedded
} // namespace ge
