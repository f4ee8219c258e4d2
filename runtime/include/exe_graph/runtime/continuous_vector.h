#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

namespace gert {
inline namespace embedded {

// The value of a list attribute.
class ContinuousVector {
public:
    size_t GetSize() const { return size_; }
    const void* GetData() const { return bytes_.data(); }

protected:
    ContinuousVector(size_t size, size_t elementBytes) : size_(size), bytes_(size * elementBytes) {}

    size_t size_;
    std::vector<std::byte> bytes_;
};

template <typename T>
class TypedContinuousVector : public ContinuousVector {
public:
    template <typename Source>
    explicit TypedContinuousVector(const std::vector<Source>& values) : ContinuousVector(values.size(), sizeof(T))
    {
        std::copy(values.begin(), values.end(), reinterpret_cast<T*>(bytes_.data()));
    }

    const T* GetData() const { return reinterpret_cast<const T*>(bytes_.data()); }
};

} // namespace embedded
} // namespace gert
