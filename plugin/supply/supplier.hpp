#pragma once

#include <deque>
#include "gather/joined.hpp"
#include "reader/sources.hpp"

namespace cudamanaged {

/// Keeps the data of one solver's descriptions on the device, and sends only what has changed.
///
/// Each distinct Data has a slot, in the order of first use. One piece that is on the device already is used where it
/// is.
class Supplier {
 public:
  /// Collective. The sources must last until the next call. After a failure the device has nothing.
  void update(const std::vector<Node>& trees, const Sources& sources, Group& group);

  /// Equal on ranks whose trees share their data alike.
  static Hash sharing_in(const std::vector<Node>& trees);
  /// Changes when any of the data do.
  Hash stamp() const;
  /// The Vecs that an operation must have among its operands.
  Uses uses() const;
  Vec vec_of(const node::Values& values) const;
  /// Null unless the data are a matrix of ours.
  Mat own_matrix(const node::Matrix& matrix) const;

  /// The data for the length of one operation.
  class Bound;

 private:
  struct Slot {
    Hash pattern = 0, values = 0;
    Mat own_block = nullptr;  ///< This rank's diagonal block of a parallel matrix.
    const Sources::Source* in_place = nullptr;
    std::variant<std::monostate, JoinedMatrix, JoinedValues, JoinedIndices> joined;
    std::shared_ptr<Exchange> exchange;  ///< For the places of a Fetch.
  };

  void fill(Slot& slot, const node::Data& data, const Sources& sources, Group& group, Hash pattern, Hash values);
  /// The matrix of an earlier slot, if each rank's piece is its diagonal block of that. Collective.
  const JoinedMatrix* find_whole(const Slot& slot, const Pieces<Mat>& pieces, const Group& group) const;
  std::size_t number_of(const node::Data& data) const;
  static Vec vec_in(const Slot& slot);

  std::deque<Slot> slots_;
  std::unordered_map<Hash, std::size_t> numbers_;
  MPI_Comm leaders_ = MPI_COMM_NULL;
  bool is_merged_ = false;
};

class Supplier::Bound final : public Supply {
 public:
  Bound(Supplier& supplier, const Binding& binding) : supplier_(supplier), binding_(binding) {}

  Versions versions(const node::Data& data) override;
  DeviceMatrix<Scalar> multiplier(const node::Matrix& matrix, bool transposed) override;
  Entries entries(const node::Matrix& matrix) override;
  bool is_joined(const node::Matrix& matrix) override;
  OperatorPtr fetching(const node::Fetch& fetch) override;
  AddUp adding_up() override;
  bool takes_late_refusals() const override { return supplier_.is_merged_; }
  const Scalar* values(const node::Values& values) override {
    return binding_.operation.array_of(supplier_.vec_of(values));
  }
  Selection indices(const node::Indices& indices) override {
    return std::get<JoinedIndices>(slot(indices).joined).selection();
  }
  OperatorPtr ready(const node::Ready& ready) override { return std::get<Prepare>(*slot(ready).in_place)(binding_); }

 private:
  Slot& slot(const node::Data& data) const { return supplier_.slots_[supplier_.number_of(data)]; }

  Supplier& supplier_;
  const Binding& binding_;
};

}  // namespace cudamanaged
