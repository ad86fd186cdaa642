// What an executor that is driven from the host supplies.
#pragma once

#include <tensorops/core/config.hpp>

namespace tensorops::detail::inline TENSOROPS_ABI {

/// What `run`, `run_into` and `prepare` need of an executor. Each executor specialises it, with:
///
/// - `executor_type`, itself;
/// - `lives_in`, and `owner<T, E...>`: its memory, and the tensor that `run` returns;
/// - `resolve(executor)`: the executor with its defaults filled in, which later members get;
/// - `make<Owner>(executor, extents)`, and workspaces with `data()`: `allocate(executor, bytes)` for one call, and
///   `buffer(bytes)` for a prepared one;
/// - `needs_scratch<Stage>`, and where that is true `scratch_bytes<Stage>(executor, binding)`;
/// - optionally `spares_scratch<Stage>`: the stage also runs with null for scratch, which `describe` is then told;
/// - `checks_indices_first`, and where that is true `check_indices<Stage, Given>(binding)`;
/// - `copy(executor, to, from, bytes)`, within its memory;
/// - `run<Stage>(executor, binding, scratch)` and `describe<Stage>(executor, binding)`;
/// - on the host, `group<Scheduled, Group>`, which has the interface of a `routed_stage`.
template <class Executor>
struct backend;

template <class Executor>
concept launches = requires { backend<Executor>::lives_in; };

template <class Executor, class Stage>
concept can_spare_scratch = backend<Executor>::template spares_scratch<Stage>;

/// Whether the workspace is the caller's. Then `allocate` serves prepared calls too.
template <class Executor>
concept borrows = requires(const Executor& executor) { executor.workspace; };

} // namespace tensorops::detail::inline TENSOROPS_ABI
