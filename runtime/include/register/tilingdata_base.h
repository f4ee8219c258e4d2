// Tiling data defined by macros. The toolkit generates the kernel's struct from them; here the kernel includes the same
// definition, so it is a plain struct on both sides.
#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#define BEGIN_TILING_DATA_DEF(Name)                                                         \
    struct Name {                                                                           \
        size_t GetDataSize() const { return sizeof(*this); }                                \
        void SaveToBuffer(void* buffer, size_t capacity) const                              \
        {                                                                                   \
            std::memcpy(buffer, this, sizeof(*this) < capacity ? sizeof(*this) : capacity); \
        }

#define TILING_DATA_FIELD_DEF(Type, name) \
    Type name = {};                       \
    void set_##name(Type value)           \
    {                                     \
        name = value;                     \
    }                                     \
    Type get_##name() const               \
    {                                     \
        return name;                      \
    }

#define TILING_DATA_FIELD_DEF_ARR(Type, count, name) \
    Type name[count] = {};                           \
    void set_##name(const Type* values)              \
    {                                                \
        std::memcpy(name, values, sizeof(name));     \
    }                                                \
    Type* get_##name()                               \
    {                                                \
        return name;                                 \
    }

#define TILING_DATA_FIELD_DEF_STRUCT(Type, name) Type name = {};

#define END_TILING_DATA_DEF }

#define REGISTER_TILING_DATA_CLASS(Op, Name) using GeirTilingDataOf##Op = Name;
