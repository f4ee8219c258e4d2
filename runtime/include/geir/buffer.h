#pragma once

#include <cstddef>
#include <utility>

#include "geir/abi.h"

namespace geir {

// Owns uninitialised memory, aligned to a cache line. Large blocks are recycled through a bounded pool, because
// faulting in fresh pages costs more than most kernels do. Throws std::bad_alloc.
class GEIR_API Buffer {
public:
    Buffer() = default;
    explicit Buffer(size_t bytes);
    Buffer(Buffer&& other) noexcept { *this = std::move(other); }
    Buffer& operator=(Buffer&& other) noexcept
    {
        std::swap(block_, other.block_);
        std::swap(data_, other.data_);
        std::swap(capacity_, other.capacity_);
        return *this;
    }
    ~Buffer();

    template <typename T = std::byte>
    T* Data() const
    {
        return static_cast<T*>(data_);
    }

private:
    void* block_ = nullptr;
    void* data_ = nullptr;
    size_t capacity_ = 0;
};

} // namespace geir
