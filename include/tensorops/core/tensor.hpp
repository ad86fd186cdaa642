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
    TENSOROPS_PER_BUILD explicit host_buffer(std::int64_t bytes) {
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
    TENSOROPS_PER_BUILD void zero(std::int64_t bytes) {
        if (bytes > 0) __builtin_memset(data_, 0, static_cast<std::size_t>(bytes));
    }
    TENSOROPS_PER_BUILD host_buffer clone(std::int64_t bytes) const {
        host_buffer copy(bytes);
        if (bytes > 0) __builtin_memcpy(copy.data_, data_, static_cast<std::size_t>(bytes));
        return copy;
    }

private:
    static constexpr std::align_val_t alignment{64};
    void* data_ = nullptr;
};

/// What `tensor` and `device_tensor` share. `Buffer` is the kind of memory. They do not inherit its constructors, since
/// an inherited one cannot be TENSOROPS_PER_BUILD.
template <class Self, class Buffer, class T, dim... E>
class owner : public extents_base<T, E...> {
    static_assert(!std::is_const_v<T>, "tensorops: an owner's element type cannot be const");
    using base = extents_base<T, E...>;

public:
    static constexpr memory lives_in = Buffer::lives_in;
    static constexpr bool is_strided = false;

    /// A copy of the elements.
    TENSOROPS_PER_BUILD Self clone() const { return Self(*this, buffer_.clone(bytes())); }

    TENSOROPS_PER_BUILD T* data() { return static_cast<T*>(buffer_.data()); }
    TENSOROPS_PER_BUILD const T* data() const { return static_cast<const T*>(buffer_.data()); }
    TENSOROPS_PER_BUILD std::int64_t stride(int axis) const { return view().stride(axis); }
    // The dims are written out for nvcc: see `without_first`.
    TENSOROPS_PER_BUILD tensorops::view<T, dim{E.min, E.max}...> view() {
        return {unchecked{}, data(), this->extents()};
    }
    TENSOROPS_PER_BUILD tensorops::view<const T, dim{E.min, E.max}...> view() const {
        return {unchecked{}, data(), this->extents()};
    }
    TENSOROPS_PER_BUILD auto operator[](std::int64_t i) { return view()[i]; }
    TENSOROPS_PER_BUILD auto operator[](std::int64_t i) const { return view()[i]; }
    TENSOROPS_PER_BUILD auto subview(int axis, std::int64_t begin, std::int64_t end) {
        return view().subview(axis, begin, end);
    }
    TENSOROPS_PER_BUILD auto subview(int axis, std::int64_t begin, std::int64_t end) const {
        return view().subview(axis, begin, end);
    }

    // Standard containers call these from code that all builds share, so they hold nothing but scalar moves.
    owner(owner&& other) noexcept : base(by_scalars{}, other), buffer_(std::move(other.buffer_)) {}
    owner& operator=(owner&& other) noexcept {
        this->take_extents(other);
        buffer_ = std::move(other.buffer_);
        return *this;
    }
    ~owner() = default;

protected:
    TENSOROPS_PER_BUILD owner(uninitialized /*tag*/, const typename base::extents_type& all)
        : base("tensor", all), buffer_(bytes()) {}
    TENSOROPS_PER_BUILD explicit owner(const typename base::extents_type& all) : owner(uninitialized{}, all) {
        buffer_.zero(bytes());
    }
    TENSOROPS_PER_BUILD owner(const base& like, Buffer buffer) : base(like), buffer_(std::move(buffer)) {}

    TENSOROPS_PER_BUILD std::int64_t bytes() const { return this->size() * std::int64_t{sizeof(T)}; }
    Buffer buffer_;
};

} // namespace detail

/// Row-major elements in host memory, aligned to 64 bytes and constructed as zeros. Move-only: copy with `clone()`.
template <class T, dim... E>
class tensor : public detail::owner<tensor<T, E...>, detail::host_buffer, T, E...> {
    using base = detail::owner<tensor, detail::host_buffer, T, E...>;
    using all_extents = typename base::extents_type;

public:
    /// Zeros, with each extent at its minimum.
    TENSOROPS_PER_BUILD tensor() : base(all_extents{E.min...}) {}
    /// Zeros. Every extent is given, and those that the type fixes are checked.
    TENSOROPS_PER_BUILD explicit tensor(const all_extents& all) : base(all) {}
    // Without these two, `({n})` and `({})` could as well mean the move constructor.
    template <std::integral I>
        requires(sizeof...(E) == 1)
    TENSOROPS_PER_BUILD explicit tensor(const I (&only)[1]) : base(all_extents{only[0]}) {}
    TENSOROPS_PER_BUILD explicit tensor(std::initializer_list<detail::uninitialized> /*no extents*/)
        requires(sizeof...(E) == 0)
        : tensor() {}
    TENSOROPS_PER_BUILD tensor(detail::uninitialized tag, const all_extents& all) : base(tag, all) {}
    TENSOROPS_PER_BUILD tensor(const base& like, detail::host_buffer buffer) : base(like, std::move(buffer)) {}

    /// Indices are not checked.
    template <std::integral... I>
    TENSOROPS_PER_BUILD T& operator()(I... index) {
        return this->view()(index...);
    }
    template <std::integral... I>
    TENSOROPS_PER_BUILD const T& operator()(I... index) const {
        return this->view()(index...);
    }
    TENSOROPS_PER_BUILD T* begin() { return this->data(); }
    TENSOROPS_PER_BUILD T* end() { return this->data() + this->size(); }
    TENSOROPS_PER_BUILD const T* begin() const { return this->data(); }
    TENSOROPS_PER_BUILD const T* end() const { return this->data() + this->size(); }
};

} // namespace tensorops
