// Builds the bytes of a .npy file by hand, with no help from the library.
#pragma once

#include <string>
#include <string_view>

inline std::string npy_bytes(std::string_view header, std::string_view data, int version = 1) {
    std::string bytes = "\x93NUMPY";
    bytes += {static_cast<char>(version), '\0'};
    for (int i = 0; i < (version == 1 ? 2 : 4); ++i) bytes += static_cast<char>(header.size() >> (8 * i));
    return bytes.append(header).append(data);
}
