#pragma once

#include <cstring>
#include <string_view>
#include <vector>

#include "graph/types.h"

namespace ge {
inline namespace embedded {

// Holds no std::string, so it crosses between code built with either value of _GLIBCXX_USE_CXX11_ABI.
class AscendString {
public:
    AscendString() = default;
    AscendString(const char_t* text) : AscendString(text, text == nullptr ? 0 : std::strlen(text)) {}
    AscendString(const char_t* text, size_t length) : text_(length + 1)
    {
        std::string_view(text, length).copy(text_.data(), length);
    }

    const char_t* GetString() const { return text_.empty() ? "" : text_.data(); }
    size_t GetLength() const { return text_.empty() ? 0 : text_.size() - 1; }

    bool operator==(const AscendString& other) const { return View() == other.View(); }
    bool operator!=(const AscendString& other) const { return View() != other.View(); }
    bool operator<(const AscendString& other) const { return View() < other.View(); }

private:
    std::string_view View() const { return {GetString(), GetLength()}; }

    std::vector<char> text_;
};

} // namespace embedded
} // namespace ge
