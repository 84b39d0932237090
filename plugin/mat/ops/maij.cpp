// A MAIJ matrix applies an AIJ matrix to each component of a Vec's blocks, on the host. A DMDA with several unknowns a
// node interpolates by one. If that AIJ matrix is ours, an equal matrix of ours does the products.
#include "mat/ops/ops.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/entry_map.hpp"

namespace cudamanaged {
namespace {

class Expansion {
 public:
  static constexpr const char* attached_as = "cudamanaged_expansion";

  Expansion(Mat maij, PetscInt components) : parents(*maij->ops), components_(components) {}

  /// Null unless the inner matrix is ours. Collective.
  Mat catch_up(Mat maij) {
    Mat inner = nullptr;
    call(MatMAIJGetAIJ(maij, &inner));
    if (!is_our_aij(inner) || !inner->assembled) return nullptr;
    const Parts source(inner);
    std::uint64_t version = 0;
    bool same_pattern = expanded_ != nullptr;
    for (std::size_t k = 0; k < source.size(); ++k) {
      version += source[k].version();
      same_pattern = same_pattern && patterns_[k].lock() == source[k].pattern();
    }
    if (on_all_ranks(comm_of(maij), same_pattern && version == version_)) return expanded_;
    on_all_ranks(comm_of(maij), same_pattern) ? refill(source) : expand(maij, source);
    version_ = version;
    return expanded_;
  }

  const _MatOps parents;

 private:
  void expand(Mat maij, const Parts& source) {
    OwnedMat made;
    {
      const HostWork work(source.mat, "MatConvert");
      call(MatConvert(maij, parent_type(parent_of(source.mat)), MAT_INITIAL_MATRIX, made.out()));
    }
    take_over(made);
    for (SeqMatrix* part : Parts(made)) part->set_only_ours(true);
    expanded_ = std::move(made);
    map_.reset();
    for (std::size_t k = 0; k < source.size(); ++k) patterns_[k] = source[k].pattern();
  }

  void refill(const Parts& source) {
    const std::vector<Parts> targets{Parts(expanded_)};
    if (!map_) {
      map_.emplace(source, targets, [&](std::size_t, PetscInt row, std::size_t part, PetscInt column) {
        return EntryMap::Position{source.mat->rmap->rstart + row / components_,
                                  targets.front().global_column(part, column) / components_};
      });
    }
    map_->refill("MatConvert", source, targets, Edit::Then::nothing);
  }

  PetscInt components_;
  OwnedMat expanded_;
  std::optional<EntryMap> map_;
  std::array<std::weak_ptr<Pattern>, 2> patterns_;
  std::uint64_t version_ = 0;
};

template <auto Member, class... Vecs>
void multiply(Mat maij, Vecs... vecs) {
  Expansion& expansion = *attached<Expansion>(maij, Expansion::attached_as);
  Mat ours = expansion.catch_up(maij);
  call(ours ? (*ours->ops.*Member)(ours, vecs...) : (expansion.parents.*Member)(maij, vecs...));
}

/// PETSc gives the two parts of a parallel one a negative number of components.
void create(Mat inner, PetscInt components, Mat* result) {
  call(onward<MatCreateMAIJ>(inner, components, result));
  if (components <= 1 || !is_maij(*result)) return;
  attach(*result, Expansion::attached_as, std::make_unique<Expansion>(*result, components));
  _MatOps& ops = *(*result)->ops;
  ops.mult = entry<multiply<&_MatOps::mult, Vec, Vec>>;
  ops.multtranspose = entry<multiply<&_MatOps::multtranspose, Vec, Vec>>;
  ops.multadd = entry<multiply<&_MatOps::multadd, Vec, Vec, Vec>>;
  ops.multtransposeadd = entry<multiply<&_MatOps::multtransposeadd, Vec, Vec, Vec>>;
}

}  // namespace

Mat expanded(Mat mat) {
  if (is_ours(mat) && has_blocks(mat) && mat->assembled) return expanded_blocks(mat);
  auto* const expansion = is_maij(mat) ? attached<Expansion>(mat, Expansion::attached_as) : nullptr;
  Mat ours = expansion ? expansion->catch_up(mat) : nullptr;
  return ours ? ours : mat;
}

void redirect_maij(Redirections& redirections) {
  redirections.push_back(CUDAMANAGED_REDIRECTION(MatCreateMAIJ, entry<create>));
}

}  // namespace cudamanaged
