// PETSc's SOR preconditioner, with an order by colours.
#include <petsc/private/pcimpl.h>

#include "intrusions/type_lists.hpp"
#include "mat/ops/sor.hpp"
#include "mat/storage/identity.hpp"
#include "pc/preconditioners.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

Constructor<PC> construct_plain = nullptr;
_PCOps plain{};

/// The options that have no getter.
struct Choices {
  static constexpr const char* attached_as = "cudamanaged_sor";
  static Choices* of(PC pc) { return attached<Choices>(pc, attached_as); }

  PetscReal shift = 0;
  PetscBool by_colours = PETSC_FALSE;
};

PetscErrorCode read_options(PC pc, PetscOptionItems PetscOptionsObject, Choices* choices) {
  PetscFunctionBegin;
  PetscCall(plain.setfromoptions(pc, PetscOptionsObject));
  PetscCall(PetscOptionsBool("-pc_sor_multicolor", "Sweep colour by colour, if the matrix is on the GPU", nullptr,
                             choices->by_colours, &choices->by_colours, nullptr));
  PetscCall(
      PetscOptionsGetReal(object(pc)->options, object(pc)->prefix, "-pc_sor_diagonal_shift", &choices->shift, nullptr));
  PetscFunctionReturn(PETSC_SUCCESS);
}

void set_from_options(PC pc, PetscOptionItems options) { call(read_options(pc, options, Choices::of(pc))); }

template <auto Member, class Function = std::decay_t<decltype(plain.*Member)>>
struct InChosenOrder;

template <auto Member, class... Args>
struct InChosenOrder<Member, PetscErrorCode (*)(PC, Args...)> {
  static void run(PC pc, Args... args) {
    std::optional<SorByColours> by_colours;
    if (Choices::of(pc)->by_colours) by_colours.emplace();
    call((plain.*Member)(pc, args...));
  }
};

void view(PC pc, PetscViewer viewer) {
  call(plain.view(pc, viewer));
  if (!Choices::of(pc)->by_colours || !has_type(viewer, PETSCVIEWERASCII)) return;
  call(PetscViewerASCIIPrintf(viewer, pc->pmat && !is_ours(pc->pmat)
                                          ? "  no multicolor ordering, because the matrix is of another type\n"
                                          : "  multicolor ordering\n"));
}

void construct(PC pc) {
  call(construct_plain(pc));
  attach(pc, Choices::attached_as, std::make_unique<Choices>());
  _PCOps& ops = *pc->ops;
  plain = ops;
  ops.setfromoptions = entry<set_from_options>;
  ops.view = entry<view>;
  ops.apply = entry<InChosenOrder<&_PCOps::apply>::run>;
  ops.applytranspose = entry<InChosenOrder<&_PCOps::applytranspose>::run>;
  ops.applyrichardson = entry<InChosenOrder<&_PCOps::applyrichardson>::run>;
}

}  // namespace

std::optional<SorSettings> sor_settings_of(PC pc) {
  const Choices* const choices = Choices::of(pc);
  if (!choices) return std::nullopt;
  SorSettings settings;
  settings.shift = choices->shift;
  settings.by_colours = choices->by_colours && is_ours(pc->pmat);
  call(PCSORGetOmega(pc, &settings.omega));
  call(PCSORGetSymmetric(pc, &settings.type));
  call(PCSORGetIterations(pc, &settings.its, &settings.local_its));
  return settings;
}

void register_sor() {
  construct_plain = preconditioner_constructor(PCSOR);
  call(PCRegister(PCSOR, entry<construct>));
}

}  // namespace cudamanaged
