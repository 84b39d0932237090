// A solver as plain data: a tree of operators, which knows no PETSc and no device.
//
// A node is a struct whose fields() lists all its members, so that comparing, joining and walking are written once.
// Nodes have no sizes: those follow from the data.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <string>
#include <variant>
#include <vector>

#include "solver/settings.hpp"

namespace cudamanaged {

using Hash = std::uint64_t;
Hash mix(Hash so_far, std::uint64_t more);
template <class... More>
Hash mix(Hash so_far, std::uint64_t next, More... more) {
  return mix(mix(so_far, next), more...);
}

/// A tree, or nothing. Copies share it, and it never changes.
class Node {
 public:
  struct Held;

  Node() = default;
  template <class Kind>
  Node(Kind kind);

  explicit operator bool() const { return held_ != nullptr; }
  const Held& held() const { return *held_; }
  template <class Kind>
  const Kind* as() const;

  /// Equal for trees that launch the same kernels, given the same data.
  Hash shape() const;
  /// The same with the numbers that a set-up renews. Equal for trees that can be joined.
  Hash method() const;
  /// Null, or why the first Host node in the tree is one.
  const std::string* obstacle() const;
  /// Whether the tree does to a block-diagonal system what it would do to each block. A sum over all rows does not.
  bool is_separable() const;
  /// Whether it has an inner solve, which gives NaN if it breaks down.
  bool may_fail() const;

 private:
  static std::shared_ptr<const Held> seal(Held held);

  std::shared_ptr<const Held> held_;
};

namespace node {

/// Something of the program's, by a number that the supplier of the data understands.
struct Piece {
  std::uint64_t id;
};

/// Pieces that are laid end to end, or along the diagonal.
struct Data {
  std::vector<Piece> pieces = {};

  explicit operator bool() const { return !pieces.empty(); }
};
struct Matrix : Data {};
struct Values : Data {};
struct Indices : Data {};
/// Has nothing but a stamp, which changes with each set-up of a preconditioner.
struct SetUp : Data {};
/// An operator that the program's own object has set up on the device.
struct Ready : Data {};

/// Numbers that a set-up renews, and that a recorded graph therefore finds in memory.
struct Steps {
  std::vector<PolynomialStep> all;
};

/// The matrix has changed since the set-up, and the preconditioner is to stay as it was.
struct Lag {
  bool is_lagged = false;
};

/// What cannot be described.
struct Host {
  std::string reason;
  auto fields() { return std::tie(); }
};

struct Identity {
  auto fields() { return std::tie(); }
};

struct Prepared {
  Ready ready;
  auto fields() { return std::tie(ready); }
};

struct Product {
  Matrix matrix;
  bool transposed = false;
  Indices rows = {};  ///< If given, only these rows of the matrix, which is not transposed.
  auto fields() { return std::tie(matrix, transposed, rows); }
};

struct Diagonal {
  Values factors;
  auto fields() { return std::tie(factors); }
};

/// The inverses of a matrix's diagonal blocks.
struct PointBlocks {
  Matrix matrix;
  Index even_size;  ///< If there is no list.
  Indices sizes;
  bool transposed;
  SetUp set_up = {};
  Lag lag = {};
  auto fields() { return std::tie(matrix, even_size, sizes, transposed, set_up, lag); }
};

/// The solve with a matrix's triangular factors.
struct Factors {
  Matrix matrix;
  FactorKind kind;
  Index levels = 0;
  Pivoting pivoting = {};
  bool may_shift = true;  ///< Otherwise a small pivot is a refusal.
  Indices rows = {}, columns = {};
  bool transposed = false;
  SetUp set_up = {};
  Lag lag = {};
  auto fields() { return std::tie(matrix, kind, levels, pivoting, may_shift, rows, columns, transposed, set_up, lag); }
};

/// The solve with complete factors, for which any order and any pivots will do. The host checks each result.
struct Direct {
  Matrix matrix;
  bool is_symmetric, must_be_positive;
  bool transposed;
  SetUp set_up;
  Lag lag;
  auto fields() { return std::tie(matrix, is_symmetric, must_be_positive, transposed, set_up, lag); }
};

struct Relaxation {
  Matrix matrix;
  Relaxing relaxing;
  Indices block_sizes = {};  ///< If given, rows are relaxed in these runs.
  auto fields() { return std::tie(matrix, relaxing, block_sizes); }
};

/// Takes orthonormal vectors out.
struct NullSpace {
  bool has_constant;
  std::vector<Values> vectors = {};
  Index spread_rows = 0;  ///< If other devices have rows too, the rows of all.
  auto fields() { return std::tie(has_constant, vectors, spread_rows); }
};

/// y = second (first x). A guess is for the second.
struct Chain {
  Node first, second;
  auto fields() { return std::tie(first, second); }
};

/// y = x[entries]
struct Select {
  Indices entries;
  auto fields() { return std::tie(entries); }
};

/// Select where other devices have rows too, or with `returns` its transpose. It sends messages, so no graph can hold
/// it.
struct Fetch {
  Indices owners, places;  ///< Each entry's device, and its place there. The places' extent is this device's rows.
  bool returns = false;
  auto fields() { return std::tie(owners, places, returns); }
};

/// y[to] += weight solver (x[from] - coupling y). No indices means all, and a negative one stands for no entry.
struct Stage {
  Indices from, to;
  Node solver;
  Node coupling = {};
  Scalar weight = 1;
  bool overwrites = false;  ///< In place of adding.
  bool to_repeats = false;  ///< `to` may name an entry several times. The weight is then 1.
  auto fields() { return std::tie(from, to, solver, coupling, weight, overwrites, to_repeats); }
};

/// One stage after another, from y = 0: subdomains, field splits and matrices of blocks.
struct Stages {
  std::vector<Stage> stages;
  auto fields() { return std::tie(stages); }
};

/// Chebyshev's or Richardson's iteration.
struct Polynomial {
  Node matrix, preconditioner;
  Steps steps;
  bool uses_guess = false;
  auto fields() { return std::tie(matrix, preconditioner, steps, uses_guess); }
};

/// At most so many iterations, with no restart. It ends early only if it has a tolerance.
struct Krylov {
  enum class Method { cg, left_gmres, right_gmres, flexible_gmres };
  enum class Norm { none, preconditioned, unpreconditioned, natural };
  static constexpr int most_iterations = 32;

  Method method;
  Node matrix, preconditioner;
  int iterations;
  bool uses_guess = false;
  Norm norm = Norm::none;
  Real relative_tolerance = 0, absolute_tolerance = 0;
  auto fields() {
    return std::tie(method, matrix, preconditioner, iterations, uses_guess, norm, relative_tolerance,
                    absolute_tolerance);
  }
};

/// One level of multigrid.
struct Cycle {
  Node matrix, down, up, restriction, interpolation, coarser;
  int visits = 1;  ///< Of the coarser level: two in a W-cycle.
  auto fields() { return std::tie(matrix, down, up, restriction, interpolation, coarser, visits); }
};

using Any = std::variant<Host, Identity, Prepared, Product, Diagonal, PointBlocks, Factors, Direct, Relaxation,
                         NullSpace, Chain, Select, Fetch, Stages, Polynomial, Krylov, Cycle>;

}  // namespace node

struct Node::Held {
  node::Any kind;
  Hash shape = 0, method = 0;
  const std::string* obstacle = nullptr;
  bool is_separable = true, may_fail = false;
};

template <class Kind>
Node::Node(Kind kind) : held_(seal({std::move(kind)})) {}

template <class Kind>
const Kind* Node::as() const {
  return held_ ? std::get_if<Kind>(&held_->kind) : nullptr;
}

/// The tree for the block-diagonal system of all these. Nothing unless they are separable, and have one method.
Node join(const std::vector<Node>& blocks);
/// Visits each Data of the tree that has pieces, in an order that depends on the shape alone.
void for_each_data(const Node& tree, const std::function<void(const node::Data&)>& visit);

}  // namespace cudamanaged
