// Running a function many times: `prepare`.
#pragma once

#include <tensorops/execute/run.hpp>

namespace tensorops {

namespace detail::inline TENSOROPS_ABI {

/// Whether an argument of type `Given` can stand where a call was prepared with `prepared`.
constexpr bool can_replace(const argument& prepared, const argument& given) {
    if (prepared.is == layout::number || given.is == layout::number)
        return prepared.is == given.is && (is_floating(prepared.type) || !is_floating(given.type));
    return prepared.type == given.type && prepared.rank == given.rank &&
           ((given.is == layout::packed) == (prepared.is == layout::packed) || prepared.is == layout::outline) &&
           (given.is != layout::strided || prepared.is != layout::dense) &&
           (given.is != layout::outline || prepared.is == layout::outline);
}

template <class X>
struct description_of {
    static constexpr argument value = parameter_of<X>::described;
};

template <class Program, memory Needed, class Outputs, class... Arguments>
struct replacement_check;

template <class Program, memory Needed, class... Outputs, class... Arguments>
struct replacement_check<Program, Needed, types<Outputs...>, Arguments...> {
    static constexpr message find_failure() {
        const graph_view& g = Program::traced::graph;
        message m = output_check<typename Program::traced, Outputs...>::failure;
        if (m.size != 0) return m;
        const list<argument> given = leaves_of<argument, description_of, Arguments...>();
        bool fits = given.size == g.arguments.size;
        for (int i = 0; fits && i < given.size; ++i) fits = can_replace(g.arguments[i], given[i]);
        int i = 0;
        ((fits = fits && Program::outputs::at[i].type == dtype_of<typename Outputs::value_type> &&
                 (Program::outputs::at[i].is_strided || !Outputs::is_strided),
          ++i),
         ...);
        if (!fits)
            return m << "a prepared call takes buffers of the same number, element types, ranks and layouts as it was "
                        "prepared with";
        return check_memory(g, Program::scheduled::schedule, Needed, leaves_of<memory, memory_of, Arguments...>(),
                            {Outputs::lives_in...});
    }
    static constexpr message failure = find_failure();
};

} // namespace detail::inline TENSOROPS_ABI

/// A function bound to an executor and to buffers, with its shapes checked and its workspace allocated. It refers to
/// the buffers, holds copies of numbers, and must not run on two threads at once.
template <class Executor, class Program>
class prepared_call {
    using traced = typename Program::traced;
    using call = detail::call<traced>;
    using base = detail::backend<Executor>;
    using launcher = detail::launcher<Executor, Program>;

public:
    prepared_call(const Executor& executor, const call& checked) : executor_(base::resolve(executor)), call_(checked) {
        memory_ = make_ready(executor_, call_);
    }

    /// Runs on the buffers that it was prepared with. Arguments that decide shapes are read again.
    void operator()() const {
        if constexpr (call::reads_elements)
            run_again(executor_);
        else
            launcher::run(executor_, call_, workspace_.data(), memory_);
    }

    /// Runs on other buffers and numbers, of the same shapes.
    template <class Out, class... Arguments>
        requires(!detail::launches<std::remove_cvref_t<Out>>)
    void operator()(Out&& out, const Arguments&... arguments) const {
        run_on_buffers(executor_, out, arguments...);
    }

    /// Either of those with another executor of its kind, such as one for another stream. The workspace is the same,
    /// so the runs must not overlap in time.
    template <detail::launches Other, class... Buffers>
    void operator()(const Other& other, Buffers&&... buffers) const {
        static_assert(std::is_base_of_v<Other, Executor> && !detail::borrows<Other>,
                      "tensorops: a prepared call takes an executor of its own kind, and keeps its own workspace");
        Executor executor = executor_;
        static_cast<Other&>(executor) = detail::backend<Other>::resolve(other);
        if constexpr (sizeof...(Buffers) == 0)
            run_again(executor);
        else
            run_on_buffers(executor, buffers...);
    }

    /// How many loop nests, or kernels, it runs.
    int stage_count() const { return launcher::stage_count(call_); }
    /// The memory that it owns: values between stages, and scratch.
    std::int64_t workspace_bytes() const { return bytes_; }

    template <class Traits>
    friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& out,
                                                        const prepared_call& self) {
        return out << launcher::describe(self.executor_, self.call_, self.memory_);
    }

private:
    /// After the first time, this allocates only if an argument has made a shape larger, or an input must newly be
    /// copied.
    detail::call_memory make_ready(const Executor& executor, const call& c) const {
        const detail::call_memory needed = launcher::check(executor, c);
        if (needed.total > bytes_) {
            if constexpr (detail::borrows<Executor>)
                workspace_ = base::allocate(executor, needed.total);
            else
                workspace_ = typename base::buffer(needed.total);
            bytes_ = needed.total;
        }
        return needed;
    }

    void run_again(const Executor& executor) const {
        call now = call_;
        if constexpr (call::reads_elements) detail::infer_or_throw(now);
        run_other(executor, now);
    }

    template <class Out, class... Arguments>
    void run_on_buffers(const Executor& executor, Out& out, const Arguments&... arguments) const {
        using check = detail::replacement_check<Program, base::lives_in, detail::output_types<Out>, Arguments...>;
        if constexpr (check::failure.size != 0) {
            decltype(detail::error_of<check>()){};
        } else {
            call now{};
            now.set_inputs(arguments...);
            detail::for_each_index<call::input_count>([&]<int I>() {
                constexpr detail::argument a = traced::graph.arguments[I];
                require_same("prepared call: argument ", I, a.type, a.rank, a.facts, now);
            });
            detail::infer_or_throw(now);
            detail::for_each_index<call::output_count>(
                [&]<int I>() { detail::set_output_or_throw<I>(now, detail::output_at<I>(out)); });
            run_other(executor, now);
        }
    }

    void run_other(const Executor& executor, const call& now) const {
        detail::for_each_index<call::output_count>([&]<int I>() {
            constexpr int first = detail::result_facts(traced::graph, I);
            constexpr int rank = detail::result_rank(traced::graph, I);
            require_same("prepared call: result ", I, Program::outputs::at[I].type, rank, first, now);
        });
        const detail::call_memory needed = make_ready(executor, now);
        launcher::run(executor, now, workspace_.data(), needed);
    }

    void require_same(const char* what, int number, dtype type, int rank, int first, const call& now) const {
        for (int k = first; k < first + rank; ++k)
            if (now.facts[k] != call_.facts[k])
                detail::throw_for_extents(what, number, type, rank, now.facts + first, ", but it was prepared for ",
                                          call_.facts + first);
    }

    Executor executor_;
    call call_;
    detail::call_memory memory_;
    mutable typename base::buffer workspace_;
    mutable std::int64_t bytes_ = 0;
};

/// Checks shapes and allocates once, and returns a `prepared_call`. The arguments are those of `run_into`.
template <detail::launches Executor, class F, class Out, class... Arguments>
auto prepare(const Executor& executor, F /*f*/, Out&& out, Arguments&&... arguments) {
    static_assert(((std::is_lvalue_reference_v<Out> || detail::owns_nothing<std::remove_const_t<Out>>) && ... &&
                   (std::is_lvalue_reference_v<Arguments> || detail::owns_nothing<std::remove_const_t<Arguments>>)),
                  "tensorops: a prepared call refers to its tensors, so they cannot be temporaries");
    using check = detail::check_of<detail::backend<Executor>::lives_in, F, detail::output_types<Out>, Arguments...>;
    if constexpr (check::failure.size != 0) {
        return decltype(detail::error_of<check>()){};
    } else {
        using program = typename check::program_type;
        return prepared_call<Executor, program>(executor,
                                                detail::make_call<typename program::traced>(out, arguments...));
    }
}

} // namespace tensorops
