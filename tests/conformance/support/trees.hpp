// Seeded trees of PETSc's solvers, as options.
#pragma once

#include "conformance/support/solving.hpp"

namespace conformance {

struct Tree {
  std::string method;   ///< The outermost KSP's type.
  std::string options;  ///< All but that.
  bool is_singular;
  bool is_transposed;
};

/// Made of parts that can all be described. With `is_spread` the blocks inside a rank make no sums of their own.
Tree random_tree(unsigned seed, bool is_spread = false);

/// A matrix with two unknowns a node, that suits any tree.
OwnedMat matrix_for(const Tree& tree, const char* type);

/// The same reason, and the same norms and solution to within rounding.
testing::AssertionResult same_history(const Outcome& actual, const Outcome& expected);

}  // namespace conformance
