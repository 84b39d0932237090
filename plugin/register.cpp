#include "ksp/register.hpp"
#include "direct/taking.hpp"
#include "exec/memory_types.hpp"
#include "exec/sharing.hpp"
#include "exec/signal_handlers.hpp"
#include "fastest/replacing.hpp"
#include "intrusions/parent_names.hpp"
#include "intrusions/slepc_bases.hpp"
#include "mat/dense/type.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/kept_values.hpp"
#include "merge/solves.hpp"
#include "pc/factor_record.hpp"
#include "pc/late_factorisations.hpp"
#include "pc/preconditioners.hpp"
#include "petsc/build_check.hpp"
#include "petsccudamanaged.h"
#include "slepc/register.hpp"
#include "switch/switch.hpp"
#include "vec/kept_pointers.hpp"
#include "vec/message_buffers.hpp"
#include "vec/ops.hpp"
#include "vec/type.hpp"

using namespace cudamanaged;

namespace {

bool registered = false;

void forget_registration() { registered = false; }

void redirect_petsc() {
  Redirections redirections;
  answer_to_parent_names(redirections);
  class_host_views_as_host(redirections);
  keep_vectors_through_retyping(redirections);
  keep_matrices_through_retyping(redirections);
  redirect_dense_functions(redirections);
  announce_host_readers(redirections);
  take_direct_solves(redirections);
  record_factorisations(redirections);
  LateFactorisations::redirect(redirections);
  watch_gamg_set_ups(redirections);
  shadow_solves(redirections);
  redirect_column_solves(redirections);
  replace_multigrids(redirections);
  merge_solves(redirections);
  redirect_column_applications(redirections);
  let_chebyshev_be_left(redirections);
  hold_arrays_under_placed_vectors(redirections);
  watch_vec_accessors(redirections);
  watch_mat_accessors(redirections);
  redirect_signal_handlers(redirections);
  keep_managed_memory_from_mpi(redirections);
  redirect_strides(redirections);
  redirect_index_sets(redirections);
  redirect_nest_scatters(redirections);
  redirect_colouring(redirections);
  redirect_copies(redirections);
  redirect_maij(redirections);
  redirect_nests(redirections);
  redirect_shell_products(redirections);
  redirect_schur_approximation(redirections);
  watch_slepc_bases(redirections);
  switch_gpu_arrays(redirections);
  switch_vectors(redirections);
  switch_matrices(redirections);
  switch_dms(redirections);
  switch_systems(redirections);
  switch_names(redirections);
  if (redirect_calls(redirections)) return;
  const bool was_on = switch_is_on();
  disable_switch();
  if (PetscGlobalRank > 0) return;
  std::fprintf(
      stderr,
      "cudamanaged: this PETSc was linked with -Bsymbolic or the like, so it does not take our types for AIJ and "
      "standard ones. %s. Use a PETSc that is linked without that, such as conda-forge's\n",
      was_on ? "The program keeps PETSc's own types, and runs on the CPU"
             : "Some of its solvers will refuse them, or choose other defaults");
}

}  // namespace

PetscErrorCode PetscCUDAManagedInitializePackage() {
  if (registered) return PETSC_SUCCESS;
  return guard(__func__, [] {
    require_same_build(PetscBuild::compiled_for(), PetscBuild::running());
    redirect_petsc();
    prepare_context();
    register_vec_types();
    register_mat_types();
    register_dense_types();
    register_preconditioners();
    register_parallel_factors();
    register_cg();
    register_bcgs();
    register_gmres();
    register_minres();
    register_chebyshev();
    watch_pointer_keepers();
#if defined(CUDAMANAGED_HAVE_SLEPC)
    register_slepc_basis();
#endif
    call(PetscRegisterFinalize(entry<forget_registration>));
    registered = true;
  });
}

/// What -dll_append calls, possibly before PetscInitialize() has finished.
PETSC_EXTERN PetscErrorCode PetscDLLibraryRegister_petsccudamanaged() {
  return guard(__func__, [] {
    call(PetscCUDAManagedInitializePackage());
    bool is_on_every_rank = false;
    for (const char* option : {"-dll_append", "-dll_prepend"}) {
      std::array<char, PETSC_MAX_PATH_LEN> libraries{};
      call(PetscOptionsGetString(nullptr, nullptr, option, libraries.data(), libraries.size(), nullptr));
      is_on_every_rank = is_on_every_rank || std::strstr(libraries.data(), VECCUDAMANAGED);
    }
    if (is_on_every_rank) note_loaded_on(PETSC_COMM_WORLD);
    if (is_on_every_rank && switch_is_on()) Sharing::compare_ranks();
  });
}
