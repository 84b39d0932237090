#pragma once

#include "exec/vec_state.hpp"

namespace cudamanaged {

/// While it lives, the accessors know that only a window of the entries is touched.
class WindowScope {
 public:
  WindowScope(VecState& state, const Window& window) : state_(state) { state.window = window; }
  ~WindowScope() { state_.window.reset(); }
  WindowScope(const WindowScope&) = delete;
  WindowScope& operator=(const WindowScope&) = delete;

 private:
  VecState& state_;
};

}  // namespace cudamanaged
