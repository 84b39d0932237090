#include <petsc/private/petscimpl.h>

#include <array>

#include "harness.hpp"

namespace bench {
namespace {

constexpr PetscInt size = 1 << 24;
constexpr int basis = 30;

struct Operands {
  explicit Operands(const char* type) {
    owned[0] = random_vec(type, size, 1);
    for (unsigned k = 1; k < owned.size(); ++k) {
      call(VecDuplicate(owned[0], owned[k].out()));
      call(VecCopy(owned[k - 1], owned[k]));
      call(VecShift(owned[k], 0.01));
    }
    std::copy(owned.begin(), owned.end(), v.begin());
    alpha.fill(1e-3);
  }
  /// PETSc would otherwise answer from its cache.
  Vec changed(int k) {
    call(PetscObjectStateIncrease(object(v[k])));
    return v[k];
  }

  std::array<OwnedVec, basis + 1> owned;
  std::array<Vec, basis + 1> v{};
  std::array<PetscScalar, basis> alpha{};
  std::array<PetscScalar, basis> dots{};
  PetscReal real = 0;
  PetscInt index = 0;
};

struct Case {
  const char* name;
  int passes;
  PetscErrorCode (*run)(Operands&);
};

constexpr Case cases[] = {
    {"VecSet", 1, [](Operands& o) { return VecSet(o.v[0], 1.25); }},
    {"VecCopy", 2, [](Operands& o) { return VecCopy(o.v[1], o.v[0]); }},
    {"VecScale", 2, [](Operands& o) { return VecScale(o.v[0], 1.001); }},
    {"VecSwap", 4, [](Operands& o) { return VecSwap(o.v[0], o.v[3]); }},
    {"VecAXPY", 3, [](Operands& o) { return VecAXPY(o.v[0], 1e-3, o.v[1]); }},
    {"VecAYPX", 3, [](Operands& o) { return VecAYPX(o.v[0], 0.5, o.v[1]); }},
    {"VecWAXPY", 3, [](Operands& o) { return VecWAXPY(o.v[0], 0.5, o.v[1], o.v[2]); }},
    {"VecAXPBYPCZ", 4, [](Operands& o) { return VecAXPBYPCZ(o.v[0], 0.3, 0.4, 0.5, o.v[1], o.v[2]); }},
    {"VecPointwiseMult", 3, [](Operands& o) { return VecPointwiseMult(o.v[0], o.v[1], o.v[2]); }},
    {"VecPointwiseDivide", 3, [](Operands& o) { return VecPointwiseDivide(o.v[0], o.v[1], o.v[2]); }},
    {"VecReciprocal", 2, [](Operands& o) { return VecReciprocal(o.v[0]); }},
    {"VecMAXPY 6", 8, [](Operands& o) { return VecMAXPY(o.v[0], 6, o.alpha.data(), &o.v[1]); }},
    {"VecMAXPY 30", 32, [](Operands& o) { return VecMAXPY(o.v[0], basis, o.alpha.data(), &o.v[1]); }},
    {"VecDot", 2, [](Operands& o) { return VecDot(o.v[0], o.v[1], o.dots.data()); }},
    {"VecDotNorm2", 2, [](Operands& o) { return VecDotNorm2(o.v[0], o.v[1], o.dots.data(), &o.real); }},
    {"VecMDot 2", 3, [](Operands& o) { return VecMDot(o.v[0], 2, &o.v[1], o.dots.data()); }},
    {"VecMDot 6", 7, [](Operands& o) { return VecMDot(o.v[0], 6, &o.v[1], o.dots.data()); }},
    {"VecMDot 17", 18, [](Operands& o) { return VecMDot(o.v[0], 17, &o.v[1], o.dots.data()); }},
    {"VecMDot 30", 31, [](Operands& o) { return VecMDot(o.v[0], basis, &o.v[1], o.dots.data()); }},
    {"VecNorm", 1, [](Operands& o) { return VecNorm(o.changed(0), NORM_2, &o.real); }},
    {"VecSum", 1, [](Operands& o) { return VecSum(o.v[0], o.dots.data()); }},
    {"VecMax", 1, [](Operands& o) { return VecMax(o.v[0], &o.index, &o.real); }},
};

}  // namespace

void time_vectors() {
  Operands theirs(stock.vec);
  const Counters::Count in_use = context().device->counters.bytes_in_use;
  Operands mine(ours.vec);
  const auto held = static_cast<double>(context().device->counters.bytes_in_use - in_use);
  std::printf("\n%-20s %8s %8s %6s %5s  (target 85%%; %.2f bytes an entry)\n", "16M entries", "stock", "ours", "MB",
              "copy", held / size / (basis + 1));
  for (const Case& c : cases) {
    const double their_time = microseconds(20, [&] { call(c.run(theirs)); });
    const double our_time = microseconds(20, [&] { call(c.run(mine)); });
    require_agreement(c.name, theirs.v[0], mine.v[0], 1e-11);
    const auto close = [](PetscScalar a, PetscScalar b) { return PetscAbsScalar(a - b) <= 1e-10 * PetscAbsScalar(a); };
    require(
        std::equal(theirs.dots.begin(), theirs.dots.end(), mine.dots.begin(), close) && close(theirs.real, mine.real),
        Failure::wrong_state, c.name, ": the results differ");
    const double moved = static_cast<double>(c.passes) * size * sizeof(PetscScalar);
    std::printf("%-20s %8.1f %8.1f %6.0f %4.0f%%\n", c.name, their_time, our_time, moved / 1e6,
                100 * moved / our_time / copy_rate());
  }
}

}  // namespace bench
