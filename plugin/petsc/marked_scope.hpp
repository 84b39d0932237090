// A mark on the call stack, for code that PETSc calls back and that has no other way to know who is above it.
#pragma once

namespace cudamanaged {

/// Each tag is a mark of its own. Scopes may nest.
template <class Tag>
class MarkedScope {
 public:
  MarkedScope() { ++depth_; }
  ~MarkedScope() { --depth_; }
  MarkedScope(const MarkedScope&) = delete;
  MarkedScope& operator=(const MarkedScope&) = delete;

  static bool active() { return depth_ > 0; }

 private:
  static inline int depth_ = 0;
};

}  // namespace cudamanaged
