// Block preconditioners (Elman, Silvester and Wathen, Finite Elements and Fast Iterative Solvers, chapters 4 and 9).
#include <set>
#include "intrusions/hidden_settings.hpp"
#include "reader/reader.hpp"

namespace cudamanaged {

namespace {

struct Field {
  KSP solver;
  node::Indices rows;
};

/// Empty unless each field has an index set and a solver of its own, on all of the ranks.
std::vector<Field> fields_of(const Reader& reader, PC pc, bool is_schur) {
  PetscInt count = 0;
  KSP* list = nullptr;
  call((is_schur ? PCFieldSplitSchurGetSubKSP : PCFieldSplitGetSubKSP)(pc, &count, &list));
  const std::vector<KSP> solvers(list, list + count);
  call(PetscFree(list));
  if (is_schur && count != 2) return {};
  std::vector<Field> fields;
  std::set<IS> sets;  // They are looked up by name.
  PetscInt rows = 0;
  for (KSP solver : solvers) {
    IS set = nullptr;
    call(PCFieldSplitGetISByIndex(pc, static_cast<PetscInt>(fields.size()), &set));
    if (!set || !sets.insert(set).second || size_of(comm_of(solver)) != size_of(comm_of(pc))) return {};
    fields.push_back({solver, reader.indices(set, pc->pmat->rmap)});
    if (!fields.back().rows) return {};
    rows += solver->pc->pmat->rmap->N;
  }
  return is_schur && rows != pc->pmat->rmap->N ? std::vector<Field>() : fields;
}

Node read_schur(const Reader& reader, PC pc, const Field& first, const Field& second) {
  Mat a01 = nullptr;
  Mat a10 = nullptr;
  PetscObject solved_a01 = nullptr;
  call(PCFieldSplitGetSchurBlocks(pc, nullptr, &a01, &a10, nullptr));
  call(PetscObjectQuery(object(second.solver->pc->mat), "AinvB", &solved_a01));
  if (solved_a01) return on_host("the Schur complement is formed in full");
  node::Stage upper{first.rows, first.rows, reader.solver(first.solver, false)};
  node::Stage lower{second.rows, second.rows, reader.solver(second.solver, false)};
  const auto coupled = [&](node::Stage stage, Mat block, const Field& other) {
    stage.coupling = node::Chain{node::Select{other.rows}, reader.matrix(block, false)};
    stage.overwrites = true;
    return stage;
  };
  switch (schur_factorisation(pc)) {
    case PC_FIELDSPLIT_SCHUR_FACT_DIAG: lower.weight = from_petsc(schur_scale(pc)); return node::Stages{{upper, lower}};
    case PC_FIELDSPLIT_SCHUR_FACT_LOWER: return node::Stages{{upper, coupled(lower, a10, first)}};
    case PC_FIELDSPLIT_SCHUR_FACT_UPPER: return node::Stages{{lower, coupled(upper, a01, second)}};
    default: return node::Stages{{upper, coupled(lower, a10, first), coupled(upper, a01, second)}};
  }
}

}  // namespace

Node read_field_split(const Reader& reader, PC pc, bool transposed) {
  if (!reader.reaches(comm_of(pc))) return on_host(several_ranks);
  PCCompositeType type{};
  call(PCFieldSplitGetType(pc, &type));
  const bool is_schur = type == PC_COMPOSITE_SCHUR;
  const bool goes_back = type == PC_COMPOSITE_SYMMETRIC_MULTIPLICATIVE;
  const bool is_coupled = goes_back || type == PC_COMPOSITE_MULTIPLICATIVE;
  if (!is_schur && !is_coupled && type != PC_COMPOSITE_ADDITIVE)
    return on_host("fieldsplit is of type ", PCCompositeTypes[type]);
  if (is_schur && transposed) return on_host("a Schur factorisation is transposed");
  const std::vector<Field> fields = fields_of(reader, pc, is_schur);
  if (fields.empty()) return on_host("fieldsplit has unusual fields, or a third solver");
  if (is_schur) return read_schur(reader, pc, fields[0], fields[1]);

  PetscBool couples_by_amat = PETSC_FALSE;
  call(PCFieldSplitGetOffDiagUseAmat(pc, &couples_by_amat));
  const Node whole =
      is_coupled ? reader.matrix(transposed || couples_by_amat ? pc->mat : pc->pmat, transposed) : Node();
  std::vector<node::Stage> stages;
  for (const Field& field : fields) {
    node::Stage& stage =
        stages.emplace_back(node::Stage{field.rows, field.rows, reader.solver(field.solver, transposed)});
    const auto* const product = transposed ? nullptr : whole.as<node::Product>();
    if (is_coupled)
      stage.coupling = product ? Node(node::Product{product->matrix, false, field.rows})
                               : node::Chain{whole, node::Select{field.rows}};
  }
  if (is_coupled && transposed && !goes_back) std::reverse(stages.begin(), stages.end());
  for (std::size_t k = stages.size() - 1; goes_back && k > 0; --k) stages.push_back(node::Stage(stages[k - 1]));
  stages.front().coupling = {};
  // PETSc's copy of the coupling is that of the set-up.
  return is_coupled && is_lagged(pc) ? on_host("fieldsplit is reused for a matrix that has changed")
                                     : node::Stages{stages};
}

}  // namespace cudamanaged
