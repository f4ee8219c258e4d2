#pragma once

#include "exe_graph/runtime/shape.h"
#include "graph/types.h"

namespace Ops::Base {

inline bool IsUnknownRank(const gert::Shape& shape)
{
    return shape.GetDimNum() == 1 && shape[0] == ge::UNKNOWN_DIM_NUM;
}

inline void SetUnknownRank(gert::Shape& shape)
{
    shape = gert::Shape{ge::UNKNOWN_DIM_NUM};
}

inline bool IsUnknownShape(const gert::Shape& shape)
{
    for (size_t i = 0; i < shape.GetDimNum(); ++i) {
        if (shape[i] == ge::UNKNOWN_DIM) {
            return true;
        }
    }
    return false;
}

inline void SetUnknownShape(int64_t rank, gert::Shape& shape)
{
    shape = gert::Shape();
    for (int64_t i = 0; i < rank; ++i) {
        shape.AppendDim(ge::UNKNOWN_DIM);
    }
}

inline const gert::Shape& EnsureNotScalar(const gert::Shape& shape)
{
    static const gert::Shape kOneElement{1};
    return shape.IsScalar() ? kOneElement : shape;
}

} // namespace Ops::Base
