// Shows AddressSanitizer the bounds of arrays that share an allocation. In any other build this does nothing.
#pragma once

#include <cstddef>

#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/asan_interface.h>
#endif

namespace geir {

#ifdef __SANITIZE_ADDRESS__
constexpr size_t kRedZoneBytes = 64; // The gap to leave after an array.

inline void ForbidAccess(const void* start, size_t bytes)
{
    __asan_poison_memory_region(start, bytes);
}

inline void AllowAccess(const void* start, size_t bytes)
{
    __asan_unpoison_memory_region(start, bytes);
}
#else
constexpr size_t kRedZoneBytes = 0;

inline void ForbidAccess(const void*, size_t) {}
inline void AllowAccess(const void*, size_t) {}
#endif

} // namespace geir
