#include "solver/direct/checked_factors.hpp"

namespace cudamanaged {

OperatorPtr build(const node::Direct& direct, Site& site) {
  if (site.size == 0) return scaling_by(site.engine, 0, nullptr);
  if (!CudssLibrary::loaded() || !site.supply.takes_late_refusals())
    throw Refusal{"a complete factorisation is too large for sweeps"};
  struct Kept {
    CheckedFactors factors;
    std::optional<std::uint64_t> filled_at = std::nullopt;
  };
  const Supply::Versions matrix = site.supply.versions(direct.matrix);
  Kept& kept = site.kept(mix(matrix.slot, site.supply.versions(direct.set_up).slot), matrix.pattern, [&] {
    return Kept{{site.engine,
                 site.supply.entries(direct.matrix).pattern,
                 {direct.is_symmetric, false, direct.must_be_positive}}};
  });
  if (site.is_due(direct.set_up, direct.lag, kept.filled_at))
    kept.factors.factor(site.supply.entries(direct.matrix).values);
  site.built_in.waits_for_device = true;
  return kept.factors.solver(direct.transposed);
}

}  // namespace cudamanaged
