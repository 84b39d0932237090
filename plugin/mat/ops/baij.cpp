// What only BAIJ needs: the accessors of its array, and an equal AIJ matrix for the work that has no form for blocks.
#include "intrusions/seqaij_fields.hpp"
#include "kernels/sparse/blocks.hpp"
#include "mat/ops/type.hpp"
#include "mat/storage/parts.hpp"
#include "mat/storage/structure.hpp"
#include "petsccudamanaged.h"

namespace cudamanaged {
namespace {

using Accessor = PetscErrorCode (*)(Mat, PetscScalar**);

// A factor or a duplicate may have copied these functions, and be of the plain type.

void get_array(Mat mat, PetscScalar** array) {
  if (is_ours(mat)) HostWork::before_array_access(mat, true);
  *array = values_of(mat);
}

void restore_array(Mat mat, PetscScalar** array) {
  if (is_ours(mat)) SeqMatrix::of(mat).watch.assume_changed();
  if (array) *array = nullptr;
}

class Expansion {
 public:
  static constexpr const char* attached_as = "cudamanaged_expanded_blocks";

  /// Collective.
  Mat catch_up(const Parts& source) {
    std::uint64_t version = 0;
    bool same_pattern = expanded_ != nullptr;
    for (std::size_t k = 0; k < source.size(); ++k) {
      version += source[k].version();
      same_pattern = same_pattern && patterns_[k].lock() == source[k].pattern();
    }
    if (on_all_ranks(comm_of(source.mat), same_pattern && version == version_)) return expanded_;
    if (!on_all_ranks(comm_of(source.mat), same_pattern)) lay_out(source);
    const Parts parts(expanded_);
    Edit edit("MatConvert", parts, {}, Side::device);
    for (std::size_t k = 0; k < source.size(); ++k) {
      const std::size_t size = source[k].entries();
      edit.for_each(
          Gather{size, parts[k].write(edit, Access::write), source[k].read(edit), size, value_index_[k].data()});
    }
    edit.finish(0, Edit::Then::nothing);
    version_ = version;
    return expanded_;
  }

 private:
  void lay_out(const Parts& source) {
    expanded_ = {};
    std::vector<DeviceCsr> patterns;
    for (std::size_t k = 0; k < source.size(); ++k) {
      RearrangedPattern single = expand(context().device, source[k].value_rows(Side::device));
      patterns.push_back(std::move(single.pattern));
      value_index_[k] = std::move(single.value_index);
      patterns_[k] = source[k].pattern();
    }
    OwnedCsr off_diagonal = source.halo ? patterns[1].download() : OwnedCsr{};
    for (Index& column : off_diagonal.column) column = source.global_column(1, column);
    OwnedMat made;
    call(MatCreate(comm_of(source.mat), made.out()));
    call(MatSetLayouts(made, source.mat->rmap, source.mat->cmap));
    call(MatSetType(made, source.halo ? MATMPIAIJCUDAMANAGED : MATSEQAIJCUDAMANAGED));
    set_pattern(made, patterns[0], off_diagonal);
    expanded_ = std::move(made);
  }

  OwnedMat expanded_;
  std::array<Array<std::int32_t>, 2> value_index_;
  std::array<std::weak_ptr<Pattern>, 2> patterns_;
  std::uint64_t version_ = 0;
};

}  // namespace

void compose_baij_accessors(Mat mat) {
  call(PetscObjectComposeFunction(object(mat), function_name::get_baij_array, entry<get_array>));
  call(PetscObjectComposeFunction(object(mat), function_name::restore_baij_array, entry<restore_array>));
}

void uncompose_baij_accessors(Mat mat) {
  for (const char* name : {function_name::get_baij_array, function_name::restore_baij_array})
    call(PetscObjectComposeFunction(object(mat), name, parents_function<Accessor>(Parent::seqbaij, name)));
}

Mat expanded_blocks(Mat baij) {
  if (!attached<Expansion>(baij, Expansion::attached_as))
    attach(baij, Expansion::attached_as, std::make_unique<Expansion>());
  return attached<Expansion>(baij, Expansion::attached_as)->catch_up(Parts(baij));
}

void forget_expanded_blocks(Mat baij) { call(PetscObjectCompose(object(baij), Expansion::attached_as, nullptr)); }

}  // namespace cudamanaged
