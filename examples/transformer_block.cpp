// A causal pre-norm transformer block as one function, for any sequence length.
#include "model_check.hpp"

namespace {

namespace to = tensorops;
using to::dyn;
using to::value;

constexpr int width = 64;
constexpr int heads = 4;
constexpr int head_width = width / heads;
constexpr int hidden = 4 * width;
constexpr float temperature = 0.25F; // 1 / sqrt(head_width)
constexpr float masked = -std::numeric_limits<float>::infinity();

constexpr auto attention = [](value qkv) {
    // These slices and transposes move nothing: they become the strides that the products read with.
    const auto heads_of = [&](int part) {
        return transpose(reshape(slice(qkv, 1, part * width, (part + 1) * width), {0, heads, head_width}), {1, 0, 2});
    };
    const value scores = matmul(heads_of(0), transpose(heads_of(1), {0, 2, 1})) * temperature;
    const value weights = softmax(where(iota(scores, 2) <= iota(scores, 1), scores, masked), -1);
    return reshape(transpose(matmul(weights, heads_of(2)), {1, 0, 2}), {0, width});
};

constexpr auto block = [](value x, value scale_1, value qkv, value qkv_bias, value out, value out_bias, value scale_2,
                          value up, value up_bias, value down, value down_bias) {
    x = x + (matmul(attention(matmul(layer_norm(x, scale_1), qkv) + qkv_bias), out) + out_bias);
    return x + (matmul(gelu(matmul(layer_norm(x, scale_2), up) + up_bias), down) + down_bias);
};

using sequence = to::tensor<float, dyn, width>;
using per_feature = to::tensor<float, width>;

struct weights {
    per_feature scale_1 = example::random<per_feature>({width}, 1);
    per_feature scale_2 = example::random<per_feature>({width}, 1);
    example::linear<width, 3 * width> qkv;
    example::linear<width, width> out;
    example::linear<width, hidden> up;
    example::linear<hidden, width> down;
};

reference::array exact_block(reference::array x, const weights& w) {
    using reference::array;
    const auto norm = [](const array& y, const per_feature& scale) {
        const array centred = y - reduce_mean(y, {-1});
        return centred / sqrt(reduce_mean(centred * centred, {-1}) + 1e-5) * reference::from(scale);
    };
    const array qkv = w.qkv.exact(norm(x, w.scale_1));
    array mixed = slice(x, 1, 0, 0, 1);
    for (int first = 0; first < width; first += head_width) {
        const auto head = [&](int part) {
            return slice(qkv, 1, part * width + first, part * width + first + head_width, 1);
        };
        const array scores = matmul(head(0), transpose(head(1), {1, 0})) * temperature;
        const array shares = softmax(where(iota(scores, 1) <= iota(scores, 0), scores, -1e4), -1);
        mixed = reference::concat({mixed, matmul(shares, head(2))}, 1);
    }
    x = x + w.out.exact(mixed);
    const array y = w.up.exact(norm(x, w.scale_2));
    return x + w.down.exact(y * (erf(y / std::sqrt(2.0)) + 1) / 2);
}

} // namespace

int main() {
    const weights w;
    bool right = true;
    for (const int length : {1, 7, 40}) {
        const auto x = example::random<sequence>({length, width}, 1);
        sequence y({length, width});
        const auto call = to::prepare(to::host{}, block, y, x, w.scale_1, w.qkv.weight, w.qkv.bias, w.out.weight,
                                      w.out.bias, w.scale_2, w.up.weight, w.up.bias, w.down.weight, w.down.bias);
        call();
        if (length == 40) std::cout << call;
        std::cout << length << " tokens: " << call.stage_count() << " stages, " << call.workspace_bytes()
                  << " bytes of workspace, ";
        right &= example::matches(y, exact_block(reference::from(x), w));
    }
    return right ? 0 : 1;
}
