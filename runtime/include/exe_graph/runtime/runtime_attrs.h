#pragma once

#include <vector>

#include "geir/attr_value.h"

namespace gert {
inline namespace embedded {

// A node's attributes by position. A getter returns null past the end; the named ones also do for another type.
class RuntimeAttrs {
public:
    size_t GetAttrNum() const { return values_.size(); }

    template <typename T>
    const T* GetAttrPointer(size_t index) const
    {
        if (index >= values_.size()) {
            return nullptr;
        }
        const void* address = GetStr(index);
        if (address == nullptr) {
            address = std::visit([](const auto& value) -> const void* { return &value; }, values_[index]);
        }
        return static_cast<const T*>(address);
    }

    const bool* GetBool(size_t index) const { return Get<bool>(index); }
    const int64_t* GetInt(size_t index) const { return Get<int64_t>(index); }
    const float* GetFloat(size_t index) const { return Get<float>(index); }
    const char* GetStr(size_t index) const
    {
        const auto* text = Get<ge::AscendString>(index);
        return text == nullptr ? nullptr : text->GetString();
    }
    const TypedContinuousVector<int64_t>* GetListInt(size_t index) const { return Get<geir::AttrList<int64_t>>(index); }
    const TypedContinuousVector<float>* GetListFloat(size_t index) const { return Get<geir::AttrList<float>>(index); }

    RuntimeAttrs() = default;
    explicit RuntimeAttrs(std::vector<geir::AttrValue> values) : values_(std::move(values)) {}
    const std::vector<geir::AttrValue>& Values() const { return values_; }

private:
    template <typename T>
    const T* Get(size_t index) const
    {
        return index < values_.size() ? std::get_if<T>(&values_[index]) : nullptr;
    }

    std::vector<geir::AttrValue> values_;
};

} // namespace embedded
} // namespace gert
