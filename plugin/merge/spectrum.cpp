#include "merge/spectrum.hpp"
#include <petsc/private/kspimpl.h>
#include <algorithm>
#include "petsc/handles.hpp"

namespace cudamanaged {

namespace {

constexpr const char* attached_as = "cudamanaged_spectrum";

struct Spectrum {
  std::vector<PetscReal> eigenvalues;
  _KSPOps own;
};

void list_eigenvalues(KSP ksp, PetscInt room, PetscReal* real, PetscReal* imaginary, PetscInt* count) {
  const std::vector<PetscReal>& all = attached<Spectrum>(ksp, attached_as)->eigenvalues;
  *count = static_cast<PetscInt>(all.size());
  require(room >= *count, Failure::wrong_size, "There is room for ", room, " eigenvalues, not ", *count);
  std::copy(all.begin(), all.end(), real);
  std::fill_n(imaginary, room, 0);
}

void get_extremes(KSP ksp, PetscReal* most, PetscReal* least) {
  const std::vector<PetscReal>& all = attached<Spectrum>(ksp, attached_as)->eigenvalues;
  *most = all.empty() ? 1 : all.back();
  *least = all.empty() ? 1 : all.front();
}

}  // namespace

std::vector<PetscReal> spectrum_of(KSP cg) {
  std::vector<PetscReal> real(cg->its);
  std::vector<PetscReal> imaginary(cg->its);
  PetscInt count = 0;
  if (cg->its > 0) call(KSPComputeEigenvalues(cg, cg->its, real.data(), imaginary.data(), &count));
  real.resize(count);
  return real;
}

void give_spectrum(KSP cg, std::vector<PetscReal> eigenvalues) {
  forget_spectrum(cg);
  attach(cg, attached_as, std::make_unique<Spectrum>(Spectrum{std::move(eigenvalues), *cg->ops}));
  cg->ops->computeeigenvalues = entry<list_eigenvalues>;
  cg->ops->computeextremesingularvalues = entry<get_extremes>;
}

void forget_spectrum(KSP ksp) {
  if (ksp->ops->computeeigenvalues != entry<list_eigenvalues>) return;
  const _KSPOps& own = attached<Spectrum>(ksp, attached_as)->own;
  ksp->ops->computeeigenvalues = own.computeeigenvalues;
  ksp->ops->computeextremesingularvalues = own.computeextremesingularvalues;
}

}  // namespace cudamanaged
