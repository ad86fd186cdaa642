// A reference to something callable. It compiles and runs much faster than std::function where nothing is optimised.
#pragma once

#include <concepts>

namespace reference {

template <class Signature>
class callback;

/// It must not outlive the call that it is passed to.
template <class Result, class... Arguments>
class callback<Result(Arguments...)> {
public:
    template <std::invocable<Arguments...> F>
    callback(const F& f)
        : target_(&f), call_([](const void* target, Arguments... arguments) -> Result {
              return (*static_cast<const F*>(target))(arguments...);
          }) {}

    Result operator()(Arguments... arguments) const { return call_(target_, arguments...); }

private:
    const void* target_;
    Result (*call_)(const void*, Arguments...);
};

} // namespace reference
