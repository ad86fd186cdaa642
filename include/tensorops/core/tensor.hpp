// Tensors that own their elements.
#pragma once

#include <tensorops/core/view.hpp>

#include <cstddef>
#include <new>

#ifdef __linux__
#include <sys/mman.h>
#endif

namespace tensorops {

namespace detail {

/// Selects the constructor that leaves the elements for the caller to write.
struct uninitialized {};

/// Host memory, aligned to a cache line.
class host_buffer {
public:
    static constexpr memory lives_in = memory::host;

    host_buffer() = default;
    explicit host_buffer(std::int64_t bytes) {
        if (bytes <= 0) return; // Never negative, but g++ cannot always tell, and warns.
        // A size that overflowed has saturated, and is not worth asking for.
        if (bytes < std::int64_t{1} << 62)
            data_ = ::operator new(static_cast<std::size_t>(bytes), alignment, std::nothrow);
        if (data_ == nullptr) refuse<error>("allocate", "out of host memory for {} bytes", bytes);
#ifdef __linux__
        // Huge pages spare a large tensor most of its page faults and TLB misses. The advice may be declined.
        constexpr std::uintptr_t huge_page = 2 << 20;
        const std::uintptr_t skipped = (0 - reinterpret_cast<std::uintptr_t>(data_)) % huge_page;
        if (static_cast<std::uintptr_t>(bytes) >= 2 * huge_page)
            ::madvise(static_cast<char*>(data_) + skipped, static_cast<std::size_t>(bytes) - skipped, MADV_HUGEPAGE);
#endif
    }
    host_buffer(host_buffer&& other) noexcept : data_(std::exchange(other.data_, nullptr)) {}
    host_buffer& operator=(host_buffer&& other) noexcept {
        // The source keeps its extents, so it must not be left with a buffer of another size.
        host_buffer taken(std::move(other));
        std::swap(data_, taken.data_);
        return *this;
    }
    host_buffer(const host_buffer&) = delete;
    host_buffer& operator=(const host_buffer&) = delete;
    ~host_buffer() {
        if (data_ != nullptr) ::operator delete(data_, alignment);
    }

    void* data() const { return data_; }
    void zero(std::int64_t bytes) {
        if (bytes != 0) __builtin_memset(data_, 0, static_cast<std::size_t>(bytes));
    }
    host_buffer clone(std::int64_t bytes) const {
        host_buffer copy(bytes);
        if (bytes != 0) __builtin_memcpy(copy.data_, data_, static_cast<std::size_t>(bytes));
        return copy;
    }

private:
    static constexpr std::align_val_t alignment{64};
    void* data_ = nullptr;
};

/// What `tensor` and `device_tensor` share. `Buffer` is the kind of memory.
template <class Self, class Buffer, class T, dim... E>
class owner : public extents_base<T, E...> {
    static_assert(!std::is_const_v<T>, "tensorops: an owner's element type cannot be const");
    using base = extents_base<T, E...>;

public:
    static constexpr memory lives_in = Buffer::lives_in;
    static constexpr bool is_strided = false;

    /// Zeros, with each extent at its minimum.
    owner() : owner(typename base::extents_type{E.min...}) {}
    /// Zeros. Every extent is given, and those that the type fixes are checked.
    explicit owner(const typename base::extents_type& all) : owner(uninitialized{}, all) { buffer_.zero(bytes()); }
    // Without these two, `({n})` and `({})` could as well mean the move constructor.
    template <std::integral I>
        requires(sizeof...(E) == 1)
    explicit owner(const I (&only)[1]) : owner(typename base::extents_type{only[0]}) {}
    explicit owner(std::initializer_list<uninitialized> /*no extents*/)
        requires(sizeof...(E) == 0)
        : owner() {}
    template <class... Where>
    owner(uninitialized /*tag*/, const typename base::extents_type& all, const Where&... where)
        : base("tensor", all), buffer_(bytes(), where...) {}

    /// A copy of the elements.
    Self clone() const { return Self(*this, buffer_.clone(bytes())); }

    T* data() { return static_cast<T*>(buffer_.data()); }
    const T* data() const { return static_cast<const T*>(buffer_.data()); }
    std::int64_t stride(int axis) const { return view().stride(axis); }
    // The dims are written out for nvcc: see `without_first`.
    tensorops::view<T, dim{E.min, E.max}...> view() { return {unchecked{}, data(), this->extents()}; }
    tensorops::view<const T, dim{E.min, E.max}...> view() const { return {unchecked{}, data(), this->extents()}; }
    auto operator[](std::int64_t i) { return view()[i]; }
    auto operator[](std::int64_t i) const { return view()[i]; }
    auto subview(int axis, std::int64_t begin, std::int64_t end) { return view().subview(axis, begin, end); }
    auto subview(int axis, std::int64_t begin, std::int64_t end) const { return view().subview(axis, begin, end); }

    owner(const base& like, Buffer buffer) : base(like), buffer_(std::move(buffer)) {}

protected:
    std::int64_t bytes() const { return this->size() * std::int64_t{sizeof(T)}; }
    Buffer buffer_;
};

} // namespace detail

/// Row-major elements in host memory, aligned to 64 bytes and constructed as zeros. Move-only: copy with `clone()`.
template <class T, dim... E>
class tensor : public detail::owner<tensor<T, E...>, detail::host_buffer, T, E...> {
public:
    using detail::owner<tensor, detail::host_buffer, T, E...>::owner;

    /// Indices are not checked.
    template <std::integral... I>
    T& operator()(I... index) {
        return this->view()(index...);
    }
    template <std::integral... I>
    const T& operator()(I... index) const {
        return this->view()(index...);
    }
    T* begin() { return this->data(); }
    T* end() { return this->data() + this->size(); }
    const T* begin() const { return this->data(); }
    const T* end() const { return this->data() + this->size(); }
};

} // namespace tensorops
