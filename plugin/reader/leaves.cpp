// The preconditioners that work on a rank's own rows, and have no solver inside.
#include <numeric>
#include "direct/packages.hpp"
#include "direct/taken_factor.hpp"
#include "exec/sharing.hpp"
#include "gather/host_matrix.hpp"
#include "intrusions/object_layout.hpp"
#include "mat/ops/ops.hpp"
#include "mat/ops/sor.hpp"
#include "mat/storage/inodes.hpp"
#include "mat/storage/parts.hpp"
#include "pc/factor_pattern.hpp"
#include "pc/factor_record.hpp"
#include "pc/preconditioners.hpp"
#include "petsc/versions.hpp"
#include "petsccudamanaged.h"
#include "reader/reader.hpp"
#include "vec/type.hpp"

namespace cudamanaged {

namespace {

/// Tells apart the lists that are made from one object.
enum List : Hash { point_sizes = 1, node_sizes, row_order, column_order };

/// The block of a rank's own rows and columns.
struct OwnBlock {
  OwnBlock(const Reader& reader, Mat whole) : mat(whole) {
    if (whole->rmap->n != whole->cmap->n || whole->rmap->rstart != whole->cmap->rstart)
      why_not = "a block is not square";
    const bool is_stored = is_ours(whole) || (HostMatrix::takes(whole) && !is_maij(whole));
    if (why_not.empty() && !is_stored) why_not = concat("a matrix is of type ", object(whole)->type_name);
    if (why_not.empty() && (!whole->assembled || (is_ours(whole) && bound_to_host(whole))))
      why_not = "a matrix is bound to the host, or not assembled";
    if (!why_not.empty()) return;
    mat = is_ours(whole) ? Parts(whole).diagonal().mat() : HostMatrix::parts_of(whole)[0];
    why_not = (is_ours(whole) ? has_replaced_ops(whole) : has_programs_op(*whole->ops))
                  ? "the program has replaced an operation of a matrix"
                  : reader.why_not_stored(mat);
    block = has_type(mat, MATSEQSBAIJ) || has_blocks(mat) ? PetscAbsInt(mat->rmap->bs) : 1;
  }

  std::size_t rows() const { return static_cast<std::size_t>(mat->rmap->n); }

  Mat mat;
  PetscInt block = 1;  ///< The size of the blocks that it is stored by.
  std::string why_not;
};

Node prepared(const Reader& reader, Prepare prepare) {
  return node::Prepared{reader.sources.ready(std::move(prepare))};
}

/// An order of blocks as one of rows. It is listed even if it is the natural one, since another piece's may not be.
node::Indices order_of_rows(const Reader& reader, IS order, const OwnBlock& own, Hash stamp) {
  const auto list = [order, rows = own.mat->rmap->n, block = own.block](const auto& put) {
    std::optional<IndexList> given;
    if (!says_identity(order)) given.emplace(order);
    for (PetscInt row = 0; row < rows; ++row) put(given ? given->data()[row / block] * block + row % block : row);
  };
  return reader.indices(mix(stamp, stamp_of(order)), {own.rows(), own.rows(), false, list});
}

bool fits(IS order, const OwnBlock& own) {
  PetscInt length = 0;
  if (says_identity(order)) return true;
  call(ISGetLocalSize(order, &length));
  return length * own.block == own.mat->rmap->n;
}

/// The runs of rows that SOR relaxes together.
node::Indices relaxed_runs(const Reader& reader, const OwnBlock& own, const PetscInt* starts, PetscInt nodes) {
  if (!starts) nodes = own.mat->rmap->n / own.block;
  const auto list = [starts, nodes, block = own.block](const auto& put) {
    for (PetscInt k = 0; k < nodes; ++k) put(starts ? starts[k + 1] - starts[k] : block);
  };
  return reader.indices(mix(node_sizes, id_of(own.mat), own.mat->nonzerostate),
                        {static_cast<std::size_t>(nodes), 0, true, list});
}

/// Sweeps from zero over a rank's own block.
Node own_sweeps(const Reader& reader, Mat whole, const SorSettings& settings) {
  const OwnBlock own(reader, whole);
  if (!own.why_not.empty()) return on_host(own.why_not);
  if (is_ours(own.mat) && (!reader.wants_data || settings.by_colours) && own.rows() > 0) {
    Prepare sweeps = prepared_sor(own.mat, settings);
    return sweeps ? prepared(reader, std::move(sweeps))
                  : on_host("SOR has a zero or missing diagonal entry, or unusual blocks");
  }
  const bool is_plain = settings.omega == 1 && settings.shift == 0;
  const bool is_symmetric = has_type(own.mat, MATSEQSBAIJ);
  if (is_symmetric ? !is_plain || own.block > 1 || !settings.goes_forward() || !settings.goes_backward()
                   : has_blocks(own.mat) && !is_plain)
    return on_host("SOR has settings that are unusual for blocks");
  PetscInt nodes = 0;
  const PetscInt* const starts =
      is_plain && !is_symmetric && !has_blocks(own.mat) ? inode_starts(own.mat, &nodes) : nullptr;
  return node::Relaxation{reader.stored(own.mat), settings.relaxing(starts != nullptr),
                          is_plain ? relaxed_runs(reader, own, starts, nodes) : node::Indices{}};
}

/// `rounds` times SOR's own iterations. In parallel the ranks exchange their guesses before each.
Node read_sweeps(const Reader& reader, PC pc, PetscInt rounds, bool uses_guess) {
  std::optional<SorSettings> settings = sor_settings_of(pc);
  Mat mat = pc->pmat;
  constexpr int local = SOR_LOCAL_SYMMETRIC_SWEEP;
  const bool is_parallel = size_of(comm_of(pc)) > 1 || std::string_view(object(mat)->type_name).substr(0, 3) == "mpi";
  if (!settings || settings->its <= 0 || settings->local_its <= 0 || mat->factorerrortype ||
      settings->has(~(SOR_SYMMETRIC_SWEEP | local | SOR_ZERO_INITIAL_GUESS)) ||
      !settings->has(is_parallel ? local : local | SOR_SYMMETRIC_SWEEP))
    return on_host("SOR has unusual settings");
  if (is_parallel) rounds *= std::exchange(settings->its, std::exchange(settings->local_its, 1));
  Node sweeps = own_sweeps(reader, mat, *settings);
  if (rounds == 1 && !uses_guess) return sweeps;
  if (settings->shift != 0) return on_host("SOR has a shift, and starts from a guess");
  return node::Polynomial{reader.matrix(mat, false), sweeps, {std::vector<PolynomialStep>(rounds, {1, 1})}, uses_guess};
}

}  // namespace

Node read_jacobi(const Reader& reader, PC pc, bool) {
  Vec factors = jacobi_factors(pc);
  if (!factors || !(is_standard(factors) || VecState::find(factors)))
    return on_host("Jacobi has a Vec of another type");
  if (reader.merges && VecState::find(factors)) return on_host("a matrix gives Vecs of a GPU type");
  return node::Diagonal{reader.sources.values(factors, reader.is_absent)};
}

Node read_point_blocks(const Reader& reader, PC pc, bool transposed) {
  if (is_ours(pc->pmat)) {
    Prepare inverses = prepared_point_blocks(pc, transposed);
    if (!inverses) return on_host("point blocks are inverted on the host");
    if (!reader.wants_data) return prepared(reader, std::move(inverses));
  }
  const OwnBlock own(reader, pc->pmat);
  if (!own.why_not.empty()) return on_host(own.why_not);
  node::PointBlocks blocks{reader.stored(own.mat),
                           PetscAbsInt(pc->pmat->rmap->bs),
                           {},
                           transposed,
                           reader.sources.set_up(pc, mix(id_of(pc->pmat), petsc_version::state_at_set_up(pc))),
                           {is_lagged(pc)}};
  if (!has_type(pc, PCVPBJACOBI)) return blocks;
  PetscInt count = 0;
  const PetscInt* sizes = nullptr;
  call(MatGetVariableBlockSizes(pc->pmat, &count, &sizes));
  const Hash stamp = std::accumulate(sizes, sizes + count, mix(point_sizes, id_of(pc)),
                                     [](Hash so_far, PetscInt size) { return mix(so_far, size); });
  blocks.sizes = reader.indices(stamp, {static_cast<std::size_t>(count), 0, true,
                                        [=](const auto& put) { std::for_each(sizes, sizes + count, put); }});
  return blocks;
}

Node read_factors(const Reader& reader, PC pc, bool transposed) {
  Mat factor = nullptr;
  call(PCFactorGetMatrix(pc, &factor));
  if (!factor || factor == pc->pmat || factor->factorerrortype)
    return on_host("a factorisation is in place, or has failed");
  TakenFactor* const taken = TakenFactor::of(factor);
  const bool is_piece = taken && taken->role() == TakenFactor::Role::piece && !taken->has_left();
  if (taken && !is_piece && taken->has_taken_over()) {
    // One rank's KSP could not start again on the host, so it leaves each solve to MatSolve().
    LedFactors* const factors =
        reader.merges && (size_of(comm_of(pc)) > 1 || !merges_ranks()) && size_of(comm_of(pc)) == reader.group->size()
            ? taken->usable_factors()
            : nullptr;
    return factors ? prepared(reader, factors->solver(transposed)) : on_host("each direct solve is checked");
  }
  Prepare on_device = factor->assembled && !is_piece ? prepared_factors(factor, transposed) : nullptr;
  if (on_device && !reader.wants_data) return prepared(reader, std::move(on_device));
  const std::string_view package = factor->solvertype ? factor->solvertype : "";
  const bool is_large = is_complete(kind_of(factor->factortype)) && factor->rmap->N > Factors::most_rows_if_complete;
  if (!on_device && !is_piece && (package != MATSOLVERPETSC || size_of(comm_of(pc)) > 1 || is_large))
    return on_host(object(pc)->type_name, " is factored on the host, by ", package);
  const OwnBlock own(reader, pc->pmat);
  if (!own.why_not.empty()) return on_host(own.why_not);
  const FactorRecord* const record = FactorRecord::of(factor);
  if (!record || record->has_false_identity || record->info.factoronhost || record->info.solveonhost ||
      !fits(record->rows, own) || !fits(record->columns, own) ||
      (PetscDefined(USE_COMPLEX) && is_symmetric(kind_of(factor->factortype)) &&
       own.mat->hermitian == PETSC_BOOL3_TRUE))
    return on_host(object(pc)->type_name, " has settings that only the host can follow");
  const FactorKind kind = kind_of(factor->factortype);
  const node::SetUp set_up =
      reader.sources.set_up(pc, mix(id_of(factor), is_piece ? taken->version() : record->version));
  if (is_piece && package != MATSOLVERPETSC)
    return node::Direct{
        reader.stored(own.mat), is_symmetric(kind), demands_positive(factor, own.mat), transposed, set_up,
        {is_lagged(pc)}};
  node::Factors factors{reader.stored(own.mat), kind, is_complete(kind) ? 0 : static_cast<Index>(record->info.levels),
                        pivoting_of(record->info)};
  // PETSc pivots within a block, and what it does about a singular one depends on the block's size.
  if (own.block > 1) factors.pivoting = {Pivoting::Shift::none, 0, record->info.zeropivot};
  factors.rows = order_of_rows(reader, record->rows, own, mix(row_order, id_of(pc)));
  factors.columns =
      is_symmetric(kind) ? factors.rows : order_of_rows(reader, record->columns, own, mix(column_order, id_of(pc)));
  factors.transposed = transposed;
  factors.set_up = set_up;
  factors.lag = {is_lagged(pc)};
  return factors;
}

Node read_sor(const Reader& reader, PC pc, bool transposed) {
  const std::optional<SorSettings> settings = sor_settings_of(pc);
  const bool is_own_transpose = settings && pc->pmat->symmetric == PETSC_BOOL3_TRUE &&
                                (settings->type == SOR_SYMMETRIC_SWEEP || settings->type == SOR_LOCAL_SYMMETRIC_SWEEP);
  return transposed && !is_own_transpose ? on_host("SOR is transposed") : read_sweeps(reader, pc, 1, false);
}

Node read_sor_iterations(const Reader& reader, PC sor, PetscInt iterations, bool uses_guess) {
  return read_sweeps(reader, sor, iterations, uses_guess);
}

Node read_fused_amg(const Reader& reader, PC pc, bool transposed) {
  const bool is_led = has_led_multigrid(pc);
  if (reader.merges != is_led || (!is_led && size_of(comm_of(pc)) > 1)) return on_host(PCFUSEDAMG " runs on each rank");
  Prepare cycle = prepared_fused_amg(pc, transposed);
  return cycle ? prepared(reader, std::move(cycle)) : on_host("the set-up of " PCFUSEDAMG " has failed");
}

}  // namespace cudamanaged
