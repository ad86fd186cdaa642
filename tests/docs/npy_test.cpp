// The code in docs/npy.md. It is compiled but not called, since it names a reader's files.
#include <tensorops/npy.hpp>
namespace to = tensorops;

bool reads_and_writes_files() {
    auto table = to::load_npy<float, to::dyn, 384>("table.npy");
    to::save_npy("first_half.npy", table.subview(1, 0, 192));
    to::shape held = to::npy_shape("tokens.npy");
    bool narrow = held.dtype() == to::dtype::i32;
    return narrow;
}
