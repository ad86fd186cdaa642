// Exchanging tensors through DLPack.
#include <op/checks.hpp>
#include <tensorops/dlpack.hpp>

TEST_CASE("a DLTensor is viewed in place, with its offset and strides") {
    float numbers[8] = {0, 1, 2, 3, 4, 5, 6, 7};
    int64_t extents[] = {2, 3};
    int64_t strides[] = {1, 2};
    DLTensor theirs{numbers, {kDLCPU, 0}, 2, {kDLFloat, 32, 1}, extents, nullptr, 2 * sizeof(float)};
    auto x = to::from_dlpack(theirs).as<to::view<const float, to::dyn, 3>>();
    CHECK(x.data() == numbers + 2);
    theirs.strides = strides;
    CHECK(to::from_dlpack(theirs).as<test::strided_matrix<float>>()(1, 2) == 7);
}

TEST_CASE("another device, type or rank is refused") {
    float number = 0;
    DLTensor theirs{&number, {kDLROCM, 1}, 0, {kDLFloat, 32, 1}, nullptr, nullptr, 0};
    CHECK_REFUSED("the tensor is on ROCm device 1, but must be on the host", to::from_dlpack(theirs));
    CHECK_REFUSED("but must be on ROCm device 0", to::from_dlpack(theirs, {kDLROCM, 0}));
    CHECK(to::from_dlpack(theirs, {kDLROCM, 1}).rank() == 0);
    theirs.device = {kDLCUDAHost, 0};
    CHECK_REFUSED("is f32[], but must be", to::from_dlpack(theirs).as<to::view<double>>());
    theirs.dtype.lanes = 4;
    CHECK_REFUSED("no element type has code 2, 32 bits and 4 lane(s)", to::from_dlpack(theirs));
    theirs.ndim = 9;
    CHECK_REFUSED("the rank is 9", to::from_dlpack(theirs));
    theirs.ndim = 1;
    CHECK_REFUSED("the shape is a null pointer", to::from_dlpack(theirs));
}

TEST_CASE("managed memory is the host's and every CUDA device's, and pinned memory only the host's") {
    float number = 0;
    DLTensor theirs{&number, {kDLCUDAManaged, 0}, 0, {kDLFloat, 32, 1}, nullptr, nullptr, 0};
    for (const DLDevice user : {DLDevice{kDLCPU, 0}, {kDLCUDA, 0}, {kDLCUDA, 1}, {kDLCUDAManaged, 0}})
        CHECK(to::from_dlpack(theirs, user).data() == &number);
    CHECK_REFUSED("is on CUDA managed memory 0, but must be on ROCm device 0", to::from_dlpack(theirs, {kDLROCM, 0}));
    for (const DLDeviceType pinned : {kDLCUDAHost, kDLROCMHost}) {
        theirs.device = {pinned, 0};
        CHECK(to::from_dlpack(theirs).data() == &number);
        CHECK_REFUSED("is on the host, but must be on CUDA device 0", to::from_dlpack(theirs, {kDLCUDA, 0}));
    }
    theirs.device = {kDLCUDA, 0};
    CHECK_REFUSED("but must be on CUDA managed memory", to::from_dlpack(theirs, {kDLCUDAManaged, 0}));
}

TEST_CASE("a tensor is lent, or given away") {
    auto y = test::counting<matrix<std::uint16_t>>({2, 3});
    const std::uint16_t* elements = y.data();
    to::dlpack_ptr<> lent = to::to_dlpack(y.subview(1, 1, 3));
    CHECK(lent->dl_tensor.data == elements + 1);
    CHECK(lent->dl_tensor.dtype.code == kDLUInt);
    CHECK(lent->dl_tensor.dtype.bits == 16);
    CHECK(to::from_dlpack(*lent).strides() == to::axis_list{3, 1});
    CHECK_REFUSED("the tensor is on the host", to::to_dlpack(y, {kDLCUDA, 0}));

    DLManagedTensor* given = to::to_dlpack(std::move(y)).release();
    CHECK(given->dl_tensor.data == elements);
    CHECK(to::from_dlpack(*given).as<to::view<std::uint16_t, 2, 3>>()(1, 2) == 5);
    given->deleter(given);
}

TEST_CASE("a versioned tensor keeps const elements read-only") {
    const matrix<bool> mask({2, 3});
    const auto lent = to::to_dlpack<DLManagedTensorVersioned>(mask);
    CHECK(lent->flags == DLPACK_FLAG_BITMASK_READ_ONLY);
    CHECK(lent->dl_tensor.dtype.code == kDLBool);
    CHECK(to::from_dlpack(*lent).is<to::view<const bool, 2, 3>>());
    CHECK_REFUSED("is read-only", to::from_dlpack(*lent).as<to::view<bool, 2, 3>>());
    lent->version.major = 2;
    CHECK_REFUSED("the major version is 2", to::from_dlpack(*lent));
}
