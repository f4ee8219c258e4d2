// The bounds-checked memory calls that come with the toolkit, which tiling code often uses.
#pragma once

#include <cerrno>
#include <cstring>

#define EOK 0
using errno_t = int;

inline errno_t memset_s(void* dst, size_t capacity, int value, size_t bytes)
{
    if (dst == nullptr || bytes > capacity) {
        return dst == nullptr ? EINVAL : ERANGE;
    }
    std::memset(dst, value, bytes);
    return EOK;
}

inline errno_t memcpy_s(void* dst, size_t capacity, const void* src, size_t bytes)
{
    if (dst == nullptr || src == nullptr || bytes > capacity) {
        return bytes > capacity ? ERANGE : EINVAL;
    }
    std::memcpy(dst, src, bytes);
    return EOK;
}
