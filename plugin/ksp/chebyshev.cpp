// Chebyshev's iteration as a smoother, which is the polynomial of the layer `solver`.
//
// GAMG gives its eigenvalue estimates only to a KSP named `chebyshev`, and does so before the options choose our
// type. So the parent's data is carried across that change of type, and the KSP then takes the parent's name back.
#include "intrusions/chebyshev_data.hpp"
#include "intrusions/reference_count.hpp"
#include "intrusions/worn_names.hpp"
#include "ksp/method.hpp"
#include "ksp/register.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/halo_product.hpp"
#include "petsccudamanaged.h"
#include "supply/described.hpp"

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
    call(onward<KSPSetType>(carrier, KSPCHEBYSHEV));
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
    if (!is_on_device(ksp->vec_sol) || !is_on_device(ksp->vec_rhs)) return "a Vec is of another type, or on the host";
    const bool transposed = ksp->transpose_solve;
    const auto read = [&](const Reader& reader) {
      described_.preconditioner = read_chebyshev(reader, ksp, transposed, matrix_of(reader, ksp, transposed));
    };
    described_.prepare(read, ksp->vec_sol->map->n);
    if (on_all_ranks(comm_of(ksp), static_cast<bool>(described_.preconditioner))) return nullptr;
    return described_.preconditioner ? "another rank's preconditioner cannot be recorded"
                                     : described_.preconditioner.obstacle.c_str();
  }

  /// Nothing is recorded here, so a product may send messages.
  static Node matrix_of(const Reader& reader, KSP ksp, bool transposed) {
    Mat mat = ksp->pc->mat;
    if (size_of(comm_of(mat)) == 1 || !is_ours(mat) || bound_to_host(mat) || !mat->assembled || has_replaced_ops(mat) ||
        has_replaced_part(mat))
      return reader.matrix(mat, transposed);
    return node::Prepared{
        reader.sources.ready([=](const Binding& binding) { return halo_product(binding.operation, mat, transposed); })};
  }

  void release() override { described_ = {}; }

  void solve(KSP ksp) override {
    path = "launches that the host does not wait for";
    described_.apply("KSPSolve", described_.preconditioner, ksp->vec_rhs, ksp->vec_sol, !ksp->guess_zero);
    ksp->its = ksp->max_it;
    ksp->reason = KSP_CONVERGED_ITS;
  }

  Described described_;
};

void set_type(KSP ksp, KSPType type) {
  const bool leaves = ksp && type && std::string_view(type) == KSPCHEBYSHEV &&
                      (has_type(ksp, KSPCHEBYSHEV) || has_type(ksp, KSPFUSEDCHEBYSHEV));
  if (!leaves) return call(onward<KSPSetType>(ksp, type));
  Method::uninstall(ksp);
  wear_type_name(object(ksp), KSPCHEBYSHEV);
}

}  // namespace

void let_chebyshev_be_left(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(KSPSetType, entry<set_type>));
}

void register_chebyshev() {
  construct_plain = krylov_constructor(KSPCHEBYSHEV);
  call(KSPRegister(KSPCHEBYSHEV, entry<construct_watched>));
  Method::register_type<Chebyshev::construct>(KSPFUSEDCHEBYSHEV, KSPCHEBYSHEV);
}

}  // namespace cudamanaged
