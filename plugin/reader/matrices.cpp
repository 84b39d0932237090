#include "gather/host_matrix.hpp"
#include "intrusions/object_layout.hpp"
#include "mat/ops/ops.hpp"
#include "mat/storage/identity.hpp"
#include "reader/reader.hpp"

namespace cudamanaged {

namespace {

constexpr const char* replaced = "the program has replaced an operation of a matrix";

/// Across several devices, each rank's rows multiply a copy of its own entries and of its ghosts.
Node with_ghosts(const Reader& reader, Mat mat, const node::Product& product) {
  const HostMatrix rows(mat, true);
  if (rows.is_upper()) return on_host("an SBAIJ matrix is spread over several GPUs");
  const auto list = [rows, layout = mat->cmap](const auto& put) {
    for (PetscInt column = layout->rstart; column < layout->rend; ++column) put(column);
    for (const PetscInt column : rows.ghosts()) put(column);
  };
  const std::array<Mat, 2> parts = HostMatrix::parts_of(mat);
  const Node fetch = reader.fetch(mix(id_of(mat), mat->nonzerostate, id_of(parts[1]), parts[1]->nonzerostate),
                                  {rows.columns(), 0, true, list}, mat->cmap, product.transposed);
  return product.transposed ? node::Chain{product, fetch} : node::Chain{fetch, product};
}

// NOLINTBEGIN(misc-no-recursion): a block may have blocks
Node read_nest(const Reader& reader, Mat nest, bool transposed) {
  PetscInt rows = 0;
  PetscInt columns = 0;
  Mat** blocks = nullptr;
  call(MatNestGetSize(nest, &rows, &columns));
  std::vector<IS> row_sets(rows);
  std::vector<IS> column_sets(columns);
  call(MatNestGetISs(nest, row_sets.data(), column_sets.data()));
  call(MatNestGetSubMats(nest, nullptr, nullptr, &blocks));
  node::Stages sum;
  for (PetscInt i = 0; i < rows; ++i) {
    for (PetscInt j = 0; j < columns; ++j) {
      if (!blocks[i][j]) continue;
      node::Stage stage{reader.indices(column_sets[j], nest->cmap), reader.indices(row_sets[i], nest->rmap),
                        reader.matrix(blocks[i][j], transposed)};
      if (!stage.from || !stage.to) stage.solver = on_host("a nest names rows of other ranks");
      if (transposed) std::swap(stage.from, stage.to);
      sum.stages.push_back(std::move(stage));
    }
  }
  return sum.stages.empty() ? on_host("a nest has no blocks") : sum;
}

/// A11 - A10 inv(A00) A01
Node read_schur_complement(const Reader& reader, Mat schur, bool transposed) {
  Mat a01 = nullptr;
  Mat a10 = nullptr;
  Mat a11 = nullptr;
  KSP inner = nullptr;
  call(MatSchurComplementGetSubMatrices(schur, nullptr, nullptr, &a01, &a10, &a11));
  call(MatSchurComplementGetKSP(schur, &inner));
  if (transposed) std::swap(a01, a10);
  const Node solved = node::Chain{reader.matrix(a01, transposed), reader.solver(inner, transposed)};
  node::Stages sum{{{{}, {}, node::Chain{solved, reader.matrix(a10, transposed)}, {}, -1}}};
  if (a11) sum.stages.push_back({{}, {}, reader.matrix(a11, transposed)});
  return sum;
}

}  // namespace

std::string Reader::why_not_stored(Mat mat) const {
  if (!reaches(comm_of(mat))) return several_ranks;
  if (is_ours(mat) ? merges : !HostMatrix::takes(mat)) return concat("a matrix is of type ", object(mat)->type_name);
  if (!mat->assembled || mat->factortype != MAT_FACTOR_NONE)
    return "a matrix is not assembled, or is factored in place";
  if (is_ours(mat))
    return bound_to_host(mat)                                ? "a matrix is bound to the host"
           : has_replaced_ops(mat) || has_replaced_part(mat) ? replaced
                                                             : "";
  const std::array<Mat, 2> parts = HostMatrix::parts_of(mat);
  const auto is_changed = [](Mat each) { return each && has_programs_op(*each->ops); };
  return is_changed(mat) || is_changed(parts[0]) || is_changed(parts[1]) ? replaced : "";
}

Node Reader::matrix(Mat mat, bool transposed) const {
  if (!reaches(comm_of(mat))) return on_host(several_ranks);
  const bool is_nest = has_type(mat, MATNEST);
  if (is_nest || is_maij(mat) || has_type(mat, MATSCHURCOMPLEMENT)) {
    if (!on_all_ranks(comm_of(mat), !has_programs_op(*mat->ops))) return on_host(replaced);
    if (!is_maij(mat)) return (is_nest ? read_nest : read_schur_complement)(*this, mat, transposed);
    if (!merges) mat = expanded(mat);
  }
  if (const std::string why = why_not_stored(mat); !why.empty()) return on_host(why);
  const node::Product product{stored(mat), transposed};
  return is_split(comm_of(mat)) ? with_ghosts(*this, mat, product) : product;
}
// NOLINTEND(misc-no-recursion)

}  // namespace cudamanaged
