// The kernels that gather nodes into aggregates. A node is a block of rows.
//
// The roots are nodes from which no other root is within two strong entries. They are found in rounds: a node becomes a
// root when its key is the largest within two entries, and drops out when a root is that near.
#pragma once

#include "kernels/amg/row_steps.hpp"

namespace cudamanaged {

inline constexpr std::uint32_t root_key = ~0U;
inline constexpr std::int32_t no_aggregate = -1;

/// Gives each node that has a strong entry a key that looks random and is its alone, and the others zero.
struct DealKeys : NoLoad {
  std::size_t size;
  int block_size;
  const Real* cuts;
  std::uint32_t* keys;

  CUDAMANAGED_INLINE void store(std::size_t node, int) const {
    bool is_coupled = false;
    for (int k = 0; k < block_size; ++k) is_coupled = is_coupled || cuts[node * block_size + k] < no_strong_entry;
    auto bits = static_cast<std::uint32_t>(node);
    for (int round = 0; round < 3; ++round) bits = (bits ^ bits >> 15U) * 0x2c1b3c6dU & 0x7fffffffU;  // One to one.
    keys[node] = is_coupled ? bits + 1 : 0;
  }
  std::vector<Operand> operands() const { return {reading(cuts, size * block_size), writing(keys, size)}; }
};

/// Lists the nodes that each row has a strong entry for, among its rank's own columns. A first run puts their numbers
/// in `row_start`, and a second, which is given `neighbours`, lists them.
struct ListLinks : OverRows {
  int block_size;
  const std::uint8_t* strong;
  std::int32_t* row_start;
  std::size_t links = 0;
  std::int32_t* neighbours = nullptr;
  std::int32_t* strongest_entries = nullptr;

  CUDAMANAGED_INLINE std::int32_t node_of(std::int32_t number) const {
    return block_size == 1 ? number : number / block_size;
  }
  /// The first strong entry in each node's columns stands for them all.
  CUDAMANAGED_INLINE bool selects(const Row& row, std::int32_t k) const {
    const std::int32_t* const column = matrix.own.pattern.column + row.own_begin;
    const std::uint8_t* const marks = strong + row.own_begin;
    const std::int32_t own = column[k];
    const std::int32_t node = node_of(own);
    bool is_first = marks[k] != 0 && node != node_of(row.index);
    for (std::int32_t back = 1; is_first && back <= own - node * block_size && back <= k; ++back)
      is_first = marks[k - back] == 0 || column[k - back] < node * block_size;
    return is_first;
  }
  CUDAMANAGED_INLINE void put(const Row& row, std::int32_t k, std::int32_t number) const {
    if (!neighbours) return;
    const SparseValues& own = matrix.own;
    std::int32_t best = row.own_begin + k;
    const std::int32_t node = node_of(own.pattern.column[best]);
    for (std::int32_t next = best + 1;
         block_size > 1 && next < row.own_begin + row.length && own.pattern.column[next] < (node + 1) * block_size;
         ++next) {
      if (strong[next] != 0 && magnitude(own.values[next]) > magnitude(own.values[best])) best = next;
    }
    neighbours[row_start[row.index] + number] = node;
    strongest_entries[row_start[row.index] + number] = best;
  }
  CUDAMANAGED_INLINE void finish(const Row& row, std::int32_t count) const {
    if (neighbours) return;
    row_start[row.index] = count;
    if (row.index == 0) row_start[size] = 0;
  }
  std::vector<Operand> operands() const {
    return operands_with({reading(strong, matrix.entries()), writing(row_start, size + 1), writing(neighbours, links),
                          writing(strongest_entries, links)});
  }
};

/// The base of a body over the links of each node.
struct OverNodes {
  struct Row {
    std::int32_t index, length, begin;
  };

  std::size_t size;
  DeviceRows links;  ///< By single rows.
  int block_size;

  /// Less for many nodes, since most rounds have little to do, and then it pays to start few threads.
  std::size_t mean_length() const { return links.entries / size / (size > 1 << 16 ? 2 : 1); }
  CUDAMANAGED_INLINE Row entries_of(std::int32_t node) const {
    const std::int32_t* const start = links.row_start + static_cast<std::ptrdiff_t>(node) * block_size;
    return {node, start[block_size] - start[0], start[0]};
  }
  CUDAMANAGED_INLINE std::int32_t neighbour(const Row& row, std::int32_t k) const {
    return links.column[row.begin + k];
  }
  std::vector<Operand> operands_with(const std::vector<Operand>& more) const { return joined(links.operands(), more); }
};

/// Half a round. The first half finds the largest key within one entry, and the second decides from those.
struct SpreadKeys : OverNodes {
  using Value = std::uint32_t;

  std::uint32_t *keys, *nearby;
  bool decides;
  bool is_first_round;
  std::int32_t* undecided;  ///< If given, set to 1 if a node is still undecided.

  CUDAMANAGED_INLINE bool is_settled(std::int32_t node) const {
    return decides ? keys[node] == 0 || keys[node] == root_key
                   : !is_first_round && (nearby[node] == root_key || nearby[node] == 0);
  }
  CUDAMANAGED_INLINE Row start(std::int32_t node) const {
    return is_settled(node) ? Row{node, -1, 0} : entries_of(node);
  }
  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    return (decides ? nearby : keys)[neighbour(row, k)];
  }
  CUDAMANAGED_INLINE static Value combine(Value a, Value b) { return a > b ? a : b; }
  CUDAMANAGED_INLINE void finish(const Row& row, Value largest) const {
    if (row.length < 0) return;
    if (!decides) {
      nearby[row.index] = combine(largest, keys[row.index]);
      return;
    }
    largest = combine(largest, nearby[row.index]);
    if (largest == root_key || largest <= keys[row.index]) {
      keys[row.index] = largest == root_key ? 0 : root_key;
    } else if (undecided) {
      *undecided = 1;
    }
  }
  std::vector<Operand> operands() const {
    return operands_with({writing(keys, size), writing(nearby, size), writing(undecided, 1)});
  }
};

/// A one for each root, and a zero after the last node, for a prefix sum to turn into the roots' numbers.
struct CountRoots : NoLoad {
  std::size_t size;  ///< One more than the nodes.
  const std::uint32_t* keys;
  std::int32_t* counts;

  CUDAMANAGED_INLINE void store(std::size_t i, int) const { counts[i] = i + 1 < size && keys[i] == root_key ? 1 : 0; }
  std::vector<Operand> operands() const { return {reading(keys, size - 1), writing(counts, size)}; }
};

/// A node with no aggregate joins that of its strongest entry that has one. At first only the roots have.
struct JoinAggregates : OverNodes {
  struct Value {
    Real strength = -1;
    std::int32_t aggregate = no_aggregate;
  };

  SparseValues matrix;
  const std::int32_t* strongest_entries;
  const std::int32_t* roots_before;
  const std::int32_t* before;  ///< Null at first.
  std::int32_t* after;

  CUDAMANAGED_INLINE std::int32_t aggregate_of(std::int32_t node) const {
    return before ? before[node] : roots_before[node + 1] > roots_before[node] ? roots_before[node] : no_aggregate;
  }
  CUDAMANAGED_INLINE Row start(std::int32_t node) const {
    return aggregate_of(node) == no_aggregate ? entries_of(node) : Row{node, 0, 0};
  }
  CUDAMANAGED_INLINE Value term(const Row& row, std::int32_t k) const {
    const std::int32_t aggregate = aggregate_of(neighbour(row, k));
    return aggregate == no_aggregate ? Value{}
                                     : Value{magnitude(matrix.values[strongest_entries[row.begin + k]]), aggregate};
  }
  CUDAMANAGED_INLINE static Value combine(const Value& a, const Value& b) {
    return a.strength > b.strength || (a.strength == b.strength && a.aggregate > b.aggregate) ? a : b;
  }
  CUDAMANAGED_INLINE void finish(const Row& row, const Value& best) const {
    after[row.index] = row.length == 0 ? aggregate_of(row.index) : best.aggregate;
  }
  std::vector<Operand> operands() const {
    return operands_with({reading(matrix.values, matrix.pattern.entries), reading(strongest_entries, links.entries),
                          reading(roots_before, size + 1), reading(before, size), writing(after, size)});
  }
};

/// Puts one near null vector among the others, row by row. A null vector has 1 in every entry.
struct InterleaveMode : NoLoad {
  std::size_t size;
  int modes, mode;
  const Scalar* vector;
  Scalar* values;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const { values[row * modes + mode] = vector ? vector[row] : 1; }
  std::vector<Operand> operands() const { return {reading(vector, size), writing(values, size * modes)}; }
};

/// The tentative interpolation has an entry for each mode in each row of an aggregate. A first run puts the rows'
/// lengths in `row_start`, and a second, which is given `column`, lists the entries with the modes' values.
struct ListTentative : NoLoad {
  std::size_t size;  ///< One more than the rows.
  int block_size, modes;
  const std::int32_t* aggregates;
  const Scalar* mode_values;  ///< Row by row. Null for a constant in each component.
  std::int32_t* row_start;
  std::size_t entries = 0;
  std::int32_t* column = nullptr;
  Scalar* values = nullptr;

  CUDAMANAGED_INLINE void store(std::size_t row, int) const {
    const std::int32_t aggregate = row + 1 < size ? aggregates[row / block_size] : no_aggregate;
    if (!column) row_start[row] = aggregate == no_aggregate ? 0 : modes;
    for (int k = 0; column && aggregate != no_aggregate && k < modes; ++k) {
      column[row_start[row] + k] = aggregate * modes + k;
      values[row_start[row] + k] = mode_values                                       ? mode_values[row * modes + k]
                                   : row % block_size == static_cast<std::size_t>(k) ? 1
                                                                                     : 0;
    }
  }
  std::vector<Operand> operands() const {
    return {reading(aggregates, (size - 1) / block_size), reading(mode_values, (size - 1) * modes),
            writing(row_start, size), writing(column, entries), writing(values, entries)};
  }
};

/// Makes each aggregate's columns orthonormal by Gram-Schmidt, twice over. The triangular factor is the aggregate's
/// rows of the coarse level's modes. A column that depends on the others becomes zero.
struct OrthonormaliseAggregates {
  std::size_t size;
  int modes;
  DeviceRows transposed;
  const std::int32_t* value_index;
  Scalar* values;
  Real least_share;  ///< Of a column's length that must be left.
  Scalar* coarse_modes;

  /// Each member of the team has rows of its own. `add_up` gives each the sum over all.
  template <class AddUp>
  CUDAMANAGED_INLINE void run(std::size_t aggregate, int member, int team, const AddUp& add_up) const {
    const std::int32_t begin = transposed.row_start[aggregate * modes] + member;
    const std::int32_t end = transposed.row_start[aggregate * modes + 1];
    const auto dot = [&](int a, int b) {
      Scalar sum = 0;
      for (std::int32_t k = begin; k < end; k += team) sum += values[value_index[k] + a] * values[value_index[k] + b];
      return add_up(sum);
    };
    Scalar* const factor = coarse_modes + aggregate * modes * modes;
    for (int k = 0; member == 0 && k < modes * modes; ++k) factor[k] = 0;
    for (int mode = 0; mode < modes; ++mode) {
      const Real length = std::sqrt(dot(mode, mode));
      for (int pass = 0; pass < 2 * mode; ++pass) {
        const int earlier = pass % mode;
        const Scalar overlap = dot(earlier, mode);
        if (member == 0) factor[earlier * modes + mode] += overlap;
        for (std::int32_t k = begin; k < end; k += team)
          values[value_index[k] + mode] -= overlap * values[value_index[k] + earlier];
      }
      const Real left = std::sqrt(dot(mode, mode));
      const bool is_kept = left > least_share * length;
      if (member == 0) factor[mode * modes + mode] = is_kept ? left : 0;
      for (std::int32_t k = begin; k < end; k += team) values[value_index[k] + mode] *= is_kept ? 1 / left : 0;
    }
  }
  std::vector<Operand> operands() const {
    return joined(transposed.operands(), {reading(value_index, transposed.entries), writing(values, transposed.entries),
                                          writing(coarse_modes, size * modes * modes)});
  }
};

struct AddUpAlone {
  CUDAMANAGED_INLINE Scalar operator()(Scalar sum) const { return sum; }
};

inline void run_serial(const OrthonormaliseAggregates& kernel) {
  for (std::size_t aggregate = 0; aggregate < kernel.size; ++aggregate) kernel.run(aggregate, 0, 1, AddUpAlone());
}

int run_on_gpu(const OrthonormaliseAggregates& kernel, const Gpu& gpu);

}  // namespace cudamanaged
