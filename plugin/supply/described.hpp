#pragma once

#include "reader/reader.hpp"
#include "supply/supplier.hpp"

namespace cudamanaged {

/// A solver's operators, from their reading to their launches. It lasts from one solve to the next, and so does what it
/// has on the device.
class Described {
 public:
  struct Part {
    Part() = default;
    Part(Node read) : tree(std::move(read)), obstacle(tree.obstacle() ? *tree.obstacle() : "") {}
    /// Whether it can be applied on the device.
    explicit operator bool() const { return tree && obstacle.empty(); }

    Node tree;
    std::string obstacle;
    double flops = 0;
    bool takes_any_step = false;  ///< Whether its operator has a matrix().
    bool waits_for_device = false;
  };

  /// Sets the parts that are wanted.
  using Read = std::function<void(const Reader&)>;

  /// read(), and supply() on this rank alone. Blocks that fail as one are taken one by one.
  void prepare(const Read& set_parts, std::size_t rows);
  /// Given a group, every rank of its communicator reads its own pieces.
  void read(const Read& set_parts, const Group* group, bool joins_blocks = true);
  /// Sends the parts' data and builds them once, which may show an obstacle. `rows` are those of the group. Collective.
  void supply(Group& group, std::size_t rows);

  /// The factors of a part that multiplies entry by entry. They are a null Vec for the identity. Before supply() they
  /// are the program's own Vec.
  std::optional<Vec> diagonal(const Part& part) const;
  /// Null unless the part is the product with a matrix of ours.
  Mat own_matrix(const Part& part) const;

  /// The Vecs that the operation of bind() must have among its operands.
  Uses uses() const { return supplier_.uses(); }
  OperatorPtr bind(const Part& part, const Binding& binding);
  Prepare binder(const Part& part) {
    return [this, &part](const Binding& binding) { return bind(part, binding); };
  }
  /// An operator's Refusal could not pass PETSc's frames, so it becomes an Error, and is kept for raise_refusal().
  void apply(const char* name, const Part& part, Vec x, Vec y, bool y_is_guess = false);
  void raise_refusal();

  std::array<Part*, 3> parts() { return {&matrix, &preconditioner, &removal}; }
  /// Those of the parts that have no obstacle.
  std::vector<Node> trees();
  const Sources& sources() const { return sources_; }
  /// Has the other ranks sleep while their leader builds, until the next read().
  void expect_long_build() { is_build_long_ = true; }

  Part matrix, preconditioner, removal;

  /// Null, or work for the host once a solve has queued its first iterations. It is called before each later wait too.
  void (*while_device_works)() = nullptr;

 private:
  void fold_preconditioner();

  Sources sources_;
  Supplier supplier_;
  Cache cache_;
  OwnedVec folded_;  ///< The factors of a preconditioner that has several parts, and yet only scales each entry.
  std::optional<Refusal> late_refusal_;
  Hash folded_for_ = 0;
  std::size_t rows_ = 0;
  bool is_supplied_ = false, is_build_long_ = false;
};

}  // namespace cudamanaged
