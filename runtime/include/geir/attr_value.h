#pragma once

#include <string>
#include <type_traits>
#include <variant>

#include "exe_graph/runtime/continuous_vector.h"
#include "graph/tensor.h"

namespace geir {

template <typename T>
using AttrList = gert::TypedContinuousVector<T>;

using AttrValue = std::variant<bool, int64_t, float, ge::AscendString, AttrList<bool>, AttrList<int64_t>,
                               AttrList<float>, ge::DataType, ge::Tensor>;

// The alternative of AttrValue that stores a T.
template <typename T>
struct StoredAttr {
    using Type = std::conditional_t<
        std::is_integral_v<T> && !std::is_same_v<T, bool>, int64_t,
        std::conditional_t<std::is_floating_point_v<T>, float,
                           std::conditional_t<std::is_convertible_v<T, const char*>, ge::AscendString, T>>>;
};

template <typename T>
struct StoredAttr<std::vector<T>> {
    using Type = AttrList<typename StoredAttr<T>::Type>;
};

template <typename T>
AttrValue ToAttrValue(const T& value)
{
    return typename StoredAttr<T>::Type(value);
}

inline AttrValue ToAttrValue(const std::string& value)
{
    return ge::AscendString(value.data(), value.size());
}

} // namespace geir
