// Assembly from a list of coordinates, for Vecs, Mats and parallel products alike.
#pragma once

#include "kernels/sparse/keyed_entries.hpp"
#include "vec/exchange.hpp"

namespace cudamanaged {

/// Indices that the host can read. A Vec's have no columns. An entry with a negative index is dropped.
struct Coordinates {
  std::size_t count;
  const PetscInt* rows;
  const PetscInt* columns;
  PetscLayout row_owners;
  PetscInt column_count;
  bool drop_other_ranks;
  PetscInt block = 1;           ///< Each entry is a square block of values, and the indices count such blocks.
  bool stored_by_rows = false;  ///< Those blocks' values.

  PetscInt column(std::size_t k) const { return columns ? columns[k] : 0; }
  bool dropped(std::size_t k) const { return rows[k] < 0 || column(k) < 0; }
  bool local(std::size_t k) const { return rows[k] >= row_owners->rstart && rows[k] < row_owners->rend; }
};

/// An error on every rank if one has more entries than we can number. Collective.
std::size_t checked_coo_count(MPI_Comm comm, PetscCount count);

class CooPlan {
 public:
  /// Checks the indices and tells their owners. Collective; an error on one rank is an error on all.
  explicit CooPlan(const Coordinates& given);

  /// Visits (local row, column, input) for this rank's rows, its own entries first. Only before end_set_up().
  template <class Visit>
  void for_each_entry(const Coordinates& given, const Visit& visit) const {
    const PetscInt first_row = given.row_owners->rstart;
    auto input = std::int32_t{0};
    for (; static_cast<std::size_t>(input) < given.count; ++input) {
      if (!given.dropped(input) && given.local(input)) visit(given.rows[input] - first_row, given.column(input), input);
    }
    for (const Arrival& entry : arrivals_) visit(entry.row - first_row, entry.column, input++);
  }
  /// The entries that lie in a range of columns, keyed on the device. Only before end_set_up().
  KeyedEntries key_entries(const Coordinates& given, PetscInt first_column, PetscInt columns) const;
  void end_set_up() { arrivals_ = std::vector<Arrival>(); }

  /// The values that this rank gives.
  std::size_t own_count() const { return own_count_; }
  /// Fills one array for each map, on the device. Collective.
  void assemble(Operation& operation, const Scalar* values, const std::vector<Scalar*>& arrays, bool add);

  std::vector<CooMap> maps;

 private:
  struct Arrival {
    PetscInt rank, position, row, column;
  };

  void route(const Coordinates& given);

  std::uint32_t block_;
  bool stored_by_rows_;
  std::size_t own_count_;
  std::vector<Arrival> arrivals_;
  std::unique_ptr<Exchange> exchange_;
  Array<Scalar> received_;
};

}  // namespace cudamanaged
