// Turns a description into operators. A build is cheap, and is repeated for each operation: whatever takes time or
// memory is kept in a Cache, where new values refill it and only a new pattern makes it again.
#pragma once

#include <string>
#include <unordered_map>

#include "kernels/vector/operator_steps.hpp"
#include "solver/description.hpp"
#include "solver/operator.hpp"

namespace cudamanaged {

/// Thrown if the data turn out not to suit a node, as with a zero pivot.
struct Refusal {
  std::string reason;
};

/// Gives a description's data on the device, with their pieces joined.
class Supply {
 public:
  struct Versions {
    std::uint64_t slot;  ///< The same for the data in this place of every description of one shape.
    std::uint64_t pattern, values;
  };
  /// With an index for each value.
  struct Entries {
    DeviceCsr pattern;
    const Scalar* values;
  };

  virtual ~Supply() = default;
  virtual Versions versions(const node::Data& data) = 0;
  virtual DeviceMatrix<Scalar> multiplier(const node::Matrix& matrix, bool transposed) = 0;
  virtual Entries entries(const node::Matrix& matrix) = 0;
  /// Whether it has several blocks, which would each shift their own diagonal.
  virtual bool is_joined(const node::Matrix& matrix) = 0;
  virtual const Scalar* values(const node::Values& values) = 0;
  virtual Selection indices(const node::Indices& indices) = 0;
  virtual OperatorPtr ready(const node::Ready& ready) = 0;
  /// Whether an operator may throw a Refusal as it is applied, since the caller can then start again on the host.
  virtual bool takes_late_refusals() const { return false; }

  // These are for a system that is spread over several devices.
  virtual OperatorPtr fetching(const node::Fetch&) { throw Refusal{"no other device is known"}; }
  /// Gives what replaces some numbers on the device by their sums over all devices. Unless `has_terms`, ours count as
  /// zero.
  using AddUp = std::function<void(Scalar* numbers, int count, bool has_terms)>;
  virtual AddUp adding_up() { throw Refusal{"no other device is known"}; }
};

/// What builds keep on the device.
class Cache {
 public:
  /// Drops whatever no build has asked for since the previous call.
  void drop_unused();

 private:
  friend class Site;
  struct Entry {
    std::shared_ptr<void> thing;
    Hash version = 0;
    std::uint64_t serial_number = 0;
    bool is_used = false;
  };

  std::unordered_map<Hash, Entry> entries_;
};

/// One build.
struct Builder {
  /// `size` is the length of the operator's input. The tree has no Host node.
  OperatorPtr build(const Node& tree, std::size_t size);

  Engine engine;
  Supply& supply;
  Cache& cache;
  BuiltIn& built_in;
  int columns = 1;           ///< The most that an operator is applied to at once.
  std::uint64_t places = 0;  ///< How many nodes have asked for a place of their own.
};

/// What the builder gives one node.
class Site {
 public:
  Site(Builder& builder, Hash shape, std::size_t input_size)
      : engine(builder.engine),
        supply(builder.supply),
        built_in(builder.built_in),
        columns(builder.columns),
        size(input_size),
        builder_(builder),
        shape_(shape) {}

  OperatorPtr child(const Node& tree, std::size_t input_size) const { return builder_.build(tree, input_size); }

  /// What `make` returns, kept under the key until the version changes. Nodes of one shape share what has the same key.
  template <class Make>
  auto& kept(Hash key, Hash version, const Make& make) {
    using Thing = decltype(make());
    Cache::Entry& entry = builder_.cache.entries_[mix(shape_, ++requests_, key)];
    if (!entry.thing || entry.version != version) {
      entry = {};
      entry = {std::shared_ptr<Thing>(new Thing(make())), version, next_serial_number()};
    }
    entry.is_used = true;
    built_in.add(entry.serial_number);
    return *static_cast<Thing*>(entry.thing.get());
  }
  /// A key that no other node of this tree has.
  Hash own_key() const { return mix(0, ++builder_.places); }
  /// Scratch for the length of one application. No node is inside another of its shape, so those share theirs.
  Scalar* room(std::size_t count) {
    return kept(count, 0, [&] { return Array<Scalar>(engine.device, MemoryKind::device, count); }).data();
  }
  /// Room for Operator::blend().
  Scalar* room_to_blend(const Operator& matrix) { return matrix.blends_in_passing() ? nullptr : room(matrix.rows); }
  /// All `size` entries if there are no indices.
  Selection selection(const node::Indices& indices, std::size_t otherwise) const;
  std::vector<std::int32_t> download(const node::Indices& indices) const;
  /// Whether what was filled at the set-up of the given version must be filled again. Refuses if that is too late.
  bool is_due(const node::SetUp& set_up, const node::Lag& lag, std::optional<std::uint64_t>& filled_at) const;

  const Engine engine;
  Supply& supply;
  BuiltIn& built_in;
  const int columns;
  const std::size_t size;

 private:
  Builder& builder_;
  Hash shape_;
  std::uint64_t requests_ = 0;
};

// One for each kind of node.
OperatorPtr build(const node::Product& product, Site& site);
OperatorPtr build(const node::PointBlocks& blocks, Site& site);
OperatorPtr build(const node::Factors& factors, Site& site);
OperatorPtr build(const node::Direct& direct, Site& site);
OperatorPtr build(const node::Relaxation& relaxation, Site& site);
OperatorPtr build(const node::NullSpace& space, Site& site);
OperatorPtr build(const node::Select& select, Site& site);
OperatorPtr build(const node::Stages& stages, Site& site);
OperatorPtr build(const node::Polynomial& polynomial, Site& site);
OperatorPtr build(const node::Krylov& krylov, Site& site);
OperatorPtr build(const node::Cycle& cycle, Site& site);

}  // namespace cudamanaged
