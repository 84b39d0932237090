// With Jacobi, a smoother of one kernel a step, each moving the matrix and 5 words a row. With another recordable
// preconditioner, one whose steps only launch.
//
// GAMG gives its eigenvalue estimates only to a KSP named `chebyshev`, and does so before the options choose our
// type. So the parent's data is carried across that change of type, and the KSP then takes the parent's name back.
#include "intrusions/chebyshev_data.hpp"
#include "intrusions/reference_count.hpp"
#include "intrusions/worn_names.hpp"
#include "kernels/krylov/chebyshev_steps.hpp"
#include "ksp/method.hpp"
#include "ksp/register.hpp"
#include "ksp/system.hpp"
#include "pc/inner_solvers.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

constexpr const char* carried_as = "cudamanaged_chebyshev";
Constructor<KSP> construct_plain = nullptr;
Constructor<KSP> destroy_plain = nullptr;

void destroy_or_carry(KSP ksp) {
  std::array<char, 32> next_type{};
  const bool is_retyped = !is_being_destroyed(object(ksp));
  if (is_retyped) {
    call(PetscOptionsGetString(object(ksp)->options, object(ksp)->prefix, "-ksp_type", next_type.data(),
                               next_type.size(), nullptr));
  }
  if (std::string_view(next_type.data()) == KSPFUSEDCHEBYSHEV) {
    OwnedKSP carrier;
    call(KSPCreate(comm_of(ksp), carrier.out()));
    call(KSPSetType(carrier, KSPCHEBYSHEV));
    swap_chebyshev_data(carrier, ksp);
    call(PetscObjectCompose(object(ksp), carried_as, object(carrier.get())));
  }
  call(destroy_plain(ksp));
}

void construct_watched(KSP ksp) {
  call(construct_plain(ksp));
  estimate_on_device(ksp);
  destroy_plain = std::exchange(ksp->ops->destroy, entry<destroy_or_carry>);
}

class Chebyshev final : public Method {
 public:
  static void construct(KSP ksp) {
    install(ksp, KSPCHEBYSHEV, std::make_unique<Chebyshev>());
    ksp->ops->setfromoptions = entry<set_from_options>;
    PetscObject carrier = nullptr;
    call(PetscObjectQuery(object(ksp), carried_as, &carrier));
    if (carrier) swap_chebyshev_data(reinterpret_cast<KSP>(carrier), ksp);
    call(PetscObjectCompose(object(ksp), carried_as, nullptr));
  }

  static ChebyshevPolynomial polynomial_of_either(KSP ksp) {
    if (!is_fused(ksp)) return polynomial_of(ksp, ksp->ops->solve);
    of<Chebyshev>(ksp).learn(ksp);
    return of<Chebyshev>(ksp).polynomial_;
  }

 private:
  static void set_from_options(KSP ksp, PetscOptionItems options) {
    wear_type_name(object(ksp), KSPCHEBYSHEV);
    call(of<Chebyshev>(ksp).parent.setfromoptions(ksp, options));
  }

  const char* unsupported(KSP ksp) override {
    KSPChebyshevKind kind = KSP_CHEBYSHEV_FIRST;
    call(KSPChebyshevGetKind(ksp, &kind));
    if (kind != KSP_CHEBYSHEV_FIRST) return "the polynomial is not of the first kind";
    if (ksp->normtype != KSP_NORM_NONE) return "norms are wanted";
    const System system(ksp, ksp->work[2]);
    folds_preconditioner_ = system.folds_preconditioner();
    return folds_preconditioner_ ? nullptr : system.obstacle(ksp->work[2]);
  }

  bool takes_any_preconditioner() const override { return false; }
  void release() override {}

  void solve(KSP ksp) override {
    learn(ksp);
    folds_preconditioner_ ? smooth_in_one_kernel(ksp) : smooth_by_launches(ksp);
    ksp->its = ksp->max_it;
    ksp->reason = KSP_CONVERGED_ITS;
  }

  void learn(KSP ksp) {
    if (SolverSettings::Bytes now = settings->of(ksp); now != learnt_for_) {
      polynomial_ = polynomial_of(ksp, parent.solve);
      learnt_for_ = std::move(now);
    }
  }

  void smooth_by_launches(KSP ksp) {
    path = "a product, the preconditioner and one kernel a step";
    const std::unique_ptr<Recordable> steps =
        recordable_chebyshev(ksp, polynomial_, ksp->transpose_solve, ksp->vec_rhs);
    Uses uses{revisits(reads(ksp->vec_rhs)), revisits(ksp->guess_zero ? writes(ksp->vec_sol) : updates(ksp->vec_sol))};
    add_uses(uses, steps.get());
    Operation operation("KSPSolve", uses.data(), uses.size(), Side::device);
    BuiltIn unused;
    steps->bind(operation, unused);
    steps->apply(nullptr, operation.array(0), operation.array(1));
    operation.finish(steps->flops());
  }

  void smooth_in_one_kernel(KSP ksp) {
    Vec x = ksp->vec_sol;
    Vec b = ksp->vec_rhs;
    Vec* const work = ksp->work;
    System system(ksp, work[2]);
    const char* const obstacle = system.obstacle(work[2]);
    path = obstacle ? concat("a product and one kernel a step, because ", obstacle) : "one kernel a step";
    const bool ends_in_x = ksp->guess_zero || ksp->max_it > 1;

    const auto steps = [&] {
      Stateless state;
      Vec older = nullptr;
      Vec current = ksp->guess_zero ? nullptr : x;
      Real omega = 1;
      for (PetscInt k = 0; k < ksp->max_it; ++k) {
        omega = polynomial_.omega_at(k, omega);
        Vec next = k + 1 == ksp->max_it && ends_in_x ? x : work[k % 2];
        if (k + 1 == ksp->max_it) system.end_with_next_step();
        if (current) {
          system.product(
              state, current, nullptr,
              {updates(work[2]), writes(next), reads(older), reads(current), reads(b), reads(system.diagonal)}, 7,
              [&](const Arrays& a) {
                return chebyshev::Smooth{{},   system.size, a[0], a[1],  a[2],
                                         a[3], a[4],        a[5], omega, omega * polynomial_.scale};
              });
        } else {
          system.pass(state, {writes(next), reads(b), reads(system.diagonal)}, 2, [&](const Arrays& a) {
            return chebyshev::Begin{{}, system.size, a[0], a[1], a[2], polynomial_.scale};
          });
        }
        older = std::exchange(current, next);
      }
    };
    if (obstacle) {
      steps();
    } else {
      system.hold({updates(x), reads(b), updates(work[0]), updates(work[1]), updates(work[2]), reads(system.diagonal)},
                  steps);
    }
    if (!ends_in_x) call(VecCopy(work[0], x));
  }

  SolverSettings::Bytes learnt_for_;
  ChebyshevPolynomial polynomial_;
  bool folds_preconditioner_ = false;
};

void set_type(KSP ksp, KSPType type) {
  const bool leaves = ksp && type && std::string_view(type) == KSPCHEBYSHEV &&
                      (has_type(ksp, KSPCHEBYSHEV) || has_type(ksp, KSPFUSEDCHEBYSHEV));
  if (!leaves) return call(KSPSetType(ksp, type));
  Method::uninstall(ksp);
  wear_type_name(object(ksp), KSPCHEBYSHEV);
}

}  // namespace

void let_chebyshev_be_left(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPSetType, entry<set_type>, Callers::all));
}

void register_chebyshev() {
  polynomial_of_solver = Chebyshev::polynomial_of_either;
  construct_plain = krylov_constructor(KSPCHEBYSHEV);
  call(KSPRegister(KSPCHEBYSHEV, entry<construct_watched>));
  Method::register_type<Chebyshev::construct>(KSPFUSEDCHEBYSHEV, KSPCHEBYSHEV);
}

}  // namespace cudamanaged
