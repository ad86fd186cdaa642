// What the workloads in oneDNN share: an engine, buffers, and a sequence of primitives.
#pragma once

#include <dnnl.hpp>

#include <unordered_map>
#include <vector>

namespace bench {

using dnnl::algorithm;
using dnnl::memory;
using dnnl::normalization_flags;
using tag = memory::format_tag;
inline constexpr auto inference = dnnl::prop_kind::forward_inference;

inline const dnnl::engine& engine() {
    static const dnnl::engine cpu(dnnl::engine::kind::cpu, 0);
    return cpu;
}

/// Primitives with their arguments, run in order.
class sequence {
public:
    sequence& then(const dnnl::primitive& primitive, const std::unordered_map<int, memory>& arguments) {
        auto& added = steps.emplace_back(step{primitive, arguments, {}});
        for (const auto& [role, buffer] : arguments) added.handles.push_back({role, buffer.get()});
        return *this;
    }

    // The C call, because the C++ one builds a vector of arguments each time.
    void operator()() {
        for (const auto& s : steps) {
            const auto count = static_cast<int>(s.handles.size());
            dnnl::error::wrap_c_api(dnnl_primitive_execute(s.primitive.get(), stream.get(), count, s.handles.data()),
                                    "could not execute a primitive");
        }
        stream.wait();
    }

private:
    struct step {
        dnnl::primitive primitive;
        std::unordered_map<int, memory> owners;
        std::vector<dnnl_exec_arg_t> handles;
    };
    std::vector<step> steps;
    dnnl::stream stream{engine()};
};

inline memory wrap(const void* data, const memory::dims& extents, memory::data_type type, tag layout) {
    return {{extents, type, layout}, engine(), const_cast<void*>(data)};
}

} // namespace bench
