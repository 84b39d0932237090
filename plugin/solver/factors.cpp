#include "solver/factors.hpp"

#include "kernels/sparse/keyed_entries.hpp"
#include "kernels/sweep/dense_lu.hpp"
#include "kernels/sweep/fill.hpp"
#include "solver/builder.hpp"

namespace cudamanaged {
namespace {

using Shift = Pivoting::Shift;
constexpr const char* reason = "matrix indices";

/// The shifts of the diagonal that `aij` tries, one factorisation after another.
class Shifts {
 public:
  /// `dominant` gives the shift that would make the matrix diagonally dominant. With `refines`, a positive definite
  /// shift that has worked is lowered a few times.
  Shifts(const Pivoting& pivoting, bool refines, std::function<Real()> dominant)
      : pivoting_(pivoting), refines_(refines), dominant_(std::move(dominant)) {}

  /// Whether to factor again, with a new shift. Where PETSc would try for ever, this gives up.
  bool advance(Factors::Outcome& outcome) {
    const Real before = outcome.shift;
    if (pivoting_.shift == Shift::nonzero && outcome.has_small_pivot) {
      outcome.shift = outcome.tries == 0 ? pivoting_.amount : 2 * outcome.shift;
    } else if (pivoting_.shift == Shift::positive_definite &&
               (outcome.has_small_pivot || (refines_ && fraction_ > 0 && outcome.tries < most_bisections))) {
      if (outcome.tries == 0) top_ = Real(1.1) * std::max(pivoting_.zero_pivot, dominant_());
      (outcome.has_small_pivot ? low_ : high_) = fraction_;
      fraction_ = outcome.tries == most_bisections ? high_ : (low_ + high_) / 2;
      outcome.shift = fraction_ * top_;
    }
    if (outcome.shift == before || !std::isfinite(outcome.shift)) return false;
    ++outcome.tries;
    return true;
  }

 private:
  static constexpr int most_bisections = 5;

  Pivoting pivoting_;
  bool refines_;
  std::function<Real()> dominant_;
  Real fraction_ = 0, low_ = 0, high_ = 1, top_ = 0;
};

/// Empty for the identity.
Order order_of(const node::Indices& indices, const Site& site) {
  if (!indices) return {};
  const DevicePtr& device = site.engine.device;
  const Selection list = site.supply.indices(indices);
  Order order(device, MemoryKind::device, list.count);
  const Array<std::int32_t> out_of_place(device, MemoryKind::device, 1);
  launch_for_each(device->queue, CopyIndices{{}, 1, nullptr, 0, 0, out_of_place.data()});
  launch_for_each(device->queue,
                  CopyIndices{{}, list.count, list.index, list.count, 0, order.data(), out_of_place.data()});
  return read_back(device->queue, out_of_place.data(), reason) != 0 ? std::move(order) : Order();
}

struct KeptFactors {
  std::optional<Factors> factors = std::nullopt;
  std::optional<std::uint64_t> filled_at = std::nullopt;
  bool is_sound = false;
};

}  // namespace

std::optional<FactorPattern> FactorPattern::of(const DevicePtr& device, const DeviceCsr& matrix, bool has_blocks,
                                               FactorKind kind, Index levels, Order rows, Order columns) {
  const std::int32_t size = matrix.view().rows;
  if (size != matrix.view().columns || matrix.view().entries == 0) return std::nullopt;
  std::optional<SquarePattern> pattern = SquarePattern::permuted(device, matrix, rows, columns, is_symmetric(kind));
  if (!pattern) return std::nullopt;
  if (is_complete(kind)) {
    pattern = with_fill(device, std::move(*pattern),
                        size <= FactorDense::max_rows && !has_blocks ? std::nullopt : std::optional(size));
  } else if (levels > 0) {
    pattern = with_fill(device, std::move(*pattern), static_cast<std::int32_t>(std::min<Index>(levels, size)));
  }
  return FactorPattern{std::move(*pattern), std::move(rows), std::move(columns)};
}

Factors::Factors(const Engine& engine, FactorPattern found, FactorKind kind)
    : lu_(engine.device, engine.mailbox, std::move(found.pattern), std::move(found.rows), std::move(found.columns)),
      is_symmetric_(is_symmetric(kind)) {
  const Sweeps* const sweeps = lu_.sweeps();
  if (!is_complete(kind) && sweeps && sweeps->has_narrow_levels())
    engine.device->counters.narrow_levels[is_symmetric_ ? "ICC" : "ILU"] = sweeps->levels();
}

Factors::Outcome Factors::factor(const Engine& engine, const std::function<DeviceRows()>& rows, const Scalar* values,
                                 std::size_t count, const Pivoting& pivoting, bool may_shift) {
  const auto reduce = [&](const auto& body) { return launch_reduce(engine.device->queue, engine.mailbox, body).at[0]; };
  Shifts shifts(pivoting, !is_symmetric_, [&] { return reduce(DominantShift{{}, size(), rows(), values}); });
  using Against = SmallPivots::Against;
  const bool boosts = pivoting.shift == Shift::in_blocks;
  const Against against = pivoting.shift == Shift::none ? Against::one
                          : is_symmetric_               ? Against::upper_entries
                                                        : Against::all_entries;
  const SmallPivots small{
      {}, size(), lu_.arrays(), pivoting.zero_pivot, against, pivoting.shift == Shift::positive_definite};
  Outcome outcome;
  do {
    lu_.factor(engine.mailbox, values, count, outcome.shift,
               boosts ? PivotBoost{pivoting.zero_pivot, pivoting.amount} : PivotBoost{});
    outcome.has_small_pivot = !boosts && reduce(small) > 0;
  } while (may_shift && shifts.advance(outcome));
  return outcome;
}

OperatorPtr Factors::solver(const Engine& engine, BuiltIn& built_in, bool transposed, int columns) {
  transposed = transposed && !is_symmetric_;
  lu_.prepare(transposed);
  built_in.add(serial_number_, transposed, columns > 1 ? lu_.make_room(transposed, columns) : nullptr);
  return operator_of(engine, size(), 2 * static_cast<double>(entries()) - static_cast<double>(size()),
                     [this, transposed](const Columns& each) { lu_.solve(transposed, each); });
}

OperatorPtr build(const node::Factors& factors, Site& site) {
  if (site.size == 0) return scaling_by(site.engine, 0, nullptr);
  if (is_complete(factors.kind) && site.size > Factors::most_rows_if_complete) {
    if (factors.pivoting.shifts_diagonal()) throw Refusal{"a complete factorisation is too large for sweeps"};
    return build(node::Direct{factors.matrix, is_symmetric(factors.kind), false, factors.transposed, factors.set_up,
                              factors.lag},
                 site);
  }
  const auto pattern_of = [&](const node::Data& data) { return data ? site.supply.versions(data).pattern : 0; };
  const Hash key =
      mix(site.supply.versions(factors.matrix).slot, factors.set_up ? site.supply.versions(factors.set_up).slot : 0);
  KeptFactors& kept =
      site.kept(key, mix(pattern_of(factors.matrix), pattern_of(factors.rows), pattern_of(factors.columns)), [&] {
        std::optional<FactorPattern> found =
            FactorPattern::of(site.engine.device, site.supply.entries(factors.matrix).pattern, false, factors.kind,
                              factors.levels, order_of(factors.rows, site), order_of(factors.columns, site));
        KeptFactors made;
        if (found) made.factors.emplace(site.engine, std::move(*found), factors.kind);
        return made;
      });
  if (!kept.factors) throw Refusal{"a factor's matrix lacks a diagonal entry"};
  if (site.is_due(factors.set_up, factors.lag, kept.filled_at)) {
    kept.is_sound = false;
    const Supply::Entries entries = site.supply.entries(factors.matrix);
    const DeviceRows& rows = entries.pattern.view();
    const bool may_shift = factors.may_shift && !site.supply.is_joined(factors.matrix);
    kept.is_sound =
        !kept.factors
             ->factor(
                 site.engine, [&] { return rows; }, entries.values, rows.entries, factors.pivoting, may_shift)
             .has_small_pivot;
  }
  if (!kept.is_sound) throw Refusal{"a block's factorisation needs a shift or pivoting of its own"};
  return kept.factors->solver(site.engine, site.built_in, factors.transposed, site.columns);
}

}  // namespace cudamanaged
