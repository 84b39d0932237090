// Vec operations that write every entry, each in one pass. A zero coefficient drops its operand, NaNs and all,
// exactly where PETSc's CPU code does.
#include <algorithm>

#include "exec/operation.hpp"
#include "kernels/vector/formulas.hpp"
#include "petsc/versions.hpp"
#include "vec/ops.hpp"
#include "vec/type.hpp"

namespace cudamanaged {
namespace {

/// out = formula(inputs...)
template <class Formula, class... Inputs>
void map(const char* name, const Formula& formula, Vec out, Inputs... inputs) {
  Operation operation(name, {writes(out), reads(inputs)...});
  Map<Formula> body{static_cast<std::size_t>(out->map->n), operation.array(0), {}, formula};
  for (int k = 0; k < Formula::arity; ++k) body.in.at[k] = operation.array(k + 1);
  operation.for_each(body);
  operation.finish(static_cast<double>(Formula::flops) * static_cast<double>(body.size));
}

void assign_scaled(const char* name, Vec out, PetscScalar a, Vec x) {
  if (a == PetscScalar(0)) {
    map(name, formula::Constant{{}, Scalar(0)}, out);
  } else {
    map(name, formula::Scale{{}, from_petsc(a)}, out, x);
  }
}

/// out = a x + y
void assign_axpy(const char* name, Vec out, PetscScalar a, Vec x, Vec y) {
  if (a == PetscScalar(0)) {
    map(name, formula::Identity{}, out, y);
  } else {
    map(name, formula::Axpy{{}, from_petsc(a)}, out, x, y);
  }
}

void set(Vec x, PetscScalar a) { map("VecSet", formula::Constant{{}, from_petsc(a)}, x); }
void copy(Vec x, Vec y) { map("VecCopy", formula::Identity{}, y, x); }
void scale(Vec x, PetscScalar a) { assign_scaled("VecScale", x, a, x); }
void shift(Vec x, PetscScalar a) { map("VecShift", formula::Shift{{}, from_petsc(a)}, x, x); }
void axpy(Vec y, PetscScalar a, Vec x) { assign_axpy("VecAXPY", y, a, x, y); }
void aypx(Vec y, PetscScalar a, Vec x) { assign_axpy("VecAYPX", y, a, y, x); }
void waxpy(Vec w, PetscScalar a, Vec x, Vec y) { assign_axpy("VecWAXPY", w, a, x, y); }

void axpby(Vec y, PetscScalar a, PetscScalar b, Vec x) {
  if (a == PetscScalar(0)) {
    assign_scaled("VecAXPBY", y, b, y);
  } else if (b == PetscScalar(0)) {
    assign_scaled("VecAXPBY", y, a, x);
  } else {
    map("VecAXPBY", formula::Axpby{{}, from_petsc(a), from_petsc(b)}, y, x, y);
  }
}

void axpbypcz(Vec z, PetscScalar a, PetscScalar b, PetscScalar c, Vec x, Vec y) {
  if (c == PetscScalar(0) && a != PetscScalar(1)) {
    map("VecAXPBYPCZ", formula::Axpby{{}, from_petsc(a), from_petsc(b)}, z, x, y);
  } else {
    map("VecAXPBYPCZ", formula::Axpbypcz{{}, from_petsc(a), from_petsc(b), from_petsc(c)}, z, x, y, z);
  }
}

void swap_entries(Vec x, Vec y) {
  Operation operation("VecSwap", {updates(x), updates(y)});
  operation.for_each(Swap{static_cast<std::size_t>(x->map->n), operation.array(0), operation.array(1)});
  operation.finish(0);
}

void combine(const char* name, Vec y, PetscInt count, const PetscScalar* alpha, PetscScalar beta, Vec* x) {
  for (PetscInt first = 0; first < count; first += LinearCombination::max_terms) {
    const int terms = static_cast<int>(std::min<PetscInt>(count - first, LinearCombination::max_terms));
    const Scalar keep = first == 0 ? from_petsc(beta) : Scalar(1);
    std::array<Use, LinearCombination::max_terms + 1> uses{is_zero(keep) ? writes(y) : updates(y)};
    std::transform(x + first, x + first + terms, uses.begin() + 1, reads);
    Operation operation(name, uses.data(), terms + 1);
    LinearCombination body{static_cast<std::size_t>(y->map->n), operation.array(0), keep, terms, {}, {}};
    for (int k = 0; k < terms; ++k) {
      body.x.at[k] = operation.array(k + 1);
      body.alpha.at[k] = from_petsc(alpha[first + k]);
    }
    operation.for_each(body);
    operation.finish(2.0 * terms * static_cast<double>(body.size));
  }
}

void maxpy(Vec y, PetscInt count, const PetscScalar* alpha, Vec* x) { combine("VecMAXPY", y, count, alpha, 1, x); }
void maxpby(Vec y, PetscInt count, const PetscScalar* alpha, PetscScalar beta, Vec* x) {
  if (has_replaced_ops(y)) {
    call(beta == PetscScalar(0) ? VecSet(y, 0) : VecScale(y, beta));
    return call(VecMAXPY(y, count, alpha, x));
  }
  combine("VecMAXPBY", y, count, alpha, beta, x);
}

void multiply(Vec w, Vec x, Vec y) { map("VecPointwiseMult", formula::Multiply{}, w, x, y); }
void divide(Vec w, Vec x, Vec y) {
  map("VecPointwiseDivide", formula::Divide{{}, Scalar(petsc_version::zero_by_zero)}, w, x, y);
}
void larger(Vec w, Vec x, Vec y) { map("VecPointwiseMax", formula::Max{}, w, x, y); }
void smaller(Vec w, Vec x, Vec y) { map("VecPointwiseMin", formula::Min{}, w, x, y); }
void larger_magnitude(Vec w, Vec x, Vec y) { map("VecPointwiseMaxAbs", formula::MaxAbs{}, w, x, y); }

void reciprocal(Vec x) { map("VecReciprocal", formula::Reciprocal{}, x, x); }
void absolute(Vec x) { map("VecAbs", formula::Abs{}, x, x); }
void square_root(Vec x) { map("VecSqrtAbs", formula::SqrtAbs{}, x, x); }
void exponential(Vec x) { map("VecExp", formula::Exp{}, x, x); }
void logarithm(Vec x) { map("VecLog", formula::Log{}, x, x); }
void conjugate_entries(Vec x) {
  if (PetscDefined(USE_COMPLEX)) map("VecConjugate", formula::Conjugate{}, x, x);
}

}  // namespace

void set_arithmetic_ops(_VecOps& ops) {
  ops.set = entry<set>;
  ops.copy = entry<copy>;
  ops.swap = entry<swap_entries>;
  ops.scale = entry<scale>;
  ops.shift = entry<shift>;
  ops.axpy = entry<axpy>;
  ops.aypx = entry<aypx>;
  ops.axpby = entry<axpby>;
  ops.waxpy = entry<waxpy>;
  ops.axpbypcz = entry<axpbypcz>;
  ops.maxpy = entry<maxpy>;
  ops.maxpby = entry<maxpby>;
  ops.pointwisemult = entry<multiply>;
  ops.pointwisedivide = entry<divide>;
  ops.pointwisemax = entry<larger>;
  ops.pointwisemin = entry<smaller>;
  ops.pointwisemaxabs = entry<larger_magnitude>;
  ops.reciprocal = entry<reciprocal>;
  ops.abs = entry<absolute>;
  ops.sqrt = entry<square_root>;
  ops.exp = entry<exponential>;
  ops.log = entry<logarithm>;
  ops.conjugate = entry<conjugate_entries>;
}

}  // namespace cudamanaged
