#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <initializer_list>
#include <limits>

namespace gert {
inline namespace embedded {

class Shape {
public:
    static constexpr size_t kMaxDimNum = 25;
    static constexpr int64_t kInvalidDimValue = std::numeric_limits<int64_t>::min();

    // Only the dimensions in use are ever set or copied: every eager call builds a dozen shapes.
    Shape() {}
    Shape(std::initializer_list<int64_t> dims)
    {
        for (const int64_t dim : dims) {
            AppendDim(dim);
        }
    }
    Shape(const Shape& other) { *this = other; }
    Shape& operator=(const Shape& other)
    {
        rank_ = other.rank_;
        for (size_t i = 0; i < rank_; ++i) {
            dims_[i] = other.dims_[i];
        }
        return *this;
    }

    bool operator==(const Shape& other) const
    {
        return std::equal(dims_, dims_ + rank_, other.dims_, other.dims_ + other.rank_, std::equal_to<>());
    }
    bool operator!=(const Shape& other) const { return !(*this == other); }

    size_t GetDimNum() const { return rank_; }
    void SetDimNum(size_t rank)
    {
        rank = std::min(rank, kMaxDimNum);
        while (rank_ < rank) {
            dims_[rank_++] = 0;
        }
        rank_ = rank;
    }
    bool IsScalar() const { return rank_ == 0; }
    void SetScalar() { rank_ = 0; }

    int64_t GetDim(size_t index) const { return index < rank_ ? dims_[index] : kInvalidDimValue; }
    // As in GE, setting a dimension past the end raises the rank.
    void SetDim(size_t index, int64_t value)
    {
        if (index < kMaxDimNum) {
            SetDimNum(std::max(rank_, index + 1));
            dims_[index] = value;
        }
    }
    Shape& AppendDim(int64_t value)
    {
        if (rank_ < kMaxDimNum) {
            dims_[rank_++] = value;
        }
        return *this;
    }
    const int64_t& operator[](size_t index) const { return dims_[index]; }
    int64_t& operator[](size_t index) { return dims_[index]; }

    // The number of elements, or kInvalidDimValue if that overflows.
    int64_t GetShapeSize() const
    {
        int64_t size = 1;
        for (size_t i = 0; i < rank_; ++i) {
            if (__builtin_mul_overflow(size, dims_[i], &size)) {
                return kInvalidDimValue;
            }
        }
        return size;
    }

private:
    size_t rank_ = 0;
    int64_t dims_[kMaxDimNum];
};

} // namespace embedded
} // namespace gert
