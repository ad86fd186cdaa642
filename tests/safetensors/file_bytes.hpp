// The bytes of a safetensors file, for tests.
#pragma once

#include <string>

inline std::string safetensors_bytes(const std::string& header, const std::string& data) {
    std::string length;
    for (int byte = 0; byte < 8; ++byte) length += static_cast<char>(header.size() >> (8 * byte));
    return length + header + data;
}
