// Under the switch, the program is told the type that it would have had without it.
#include "conformance/support/solving.hpp"
#include "mat/storage/identity.hpp"

namespace conformance {
namespace {

std::string type_of(Mat mat) {
  MatType type = nullptr;
  call(MatGetType(mat, &type));
  return type;
}

std::string type_of(Vec vec) {
  VecType type = nullptr;
  call(VecGetType(vec, &type));
  return type;
}

bool compares_as(Mat mat, const std::string& type) {
  PetscBool same = PETSC_FALSE;
  call(PetscObjectTypeCompare(object(mat), type.c_str(), &same));
  return same == PETSC_TRUE;
}

class TypeNames : public testing::Test {
 protected:
  static OwnedMat grid(const char* type) { return make_mat(type, uneven(36), uneven(36), stencil(6)); }

  const ScopedOptions scope{"-cudamanaged -cudamanaged_min_rows 0"};
  const std::string prefix = world_size() == 1 ? "seq" : "mpi";
};

TEST_F(TypeNames, AreThoseThatWereAskedFor) {
  for (const std::string root : {MATAIJ, MATBAIJ, MATAIJCUDAMANAGED}) {
    const OwnedMat mat = grid(root.c_str());
    ASSERT_TRUE(is_ours(mat));
    EXPECT_EQ(type_of(mat), prefix + root);
    EXPECT_EQ(type_of(vecs_for(mat).first), root == MATAIJCUDAMANAGED ? prefix + VECCUDAMANAGED : prefix);
  }
}

TEST_F(TypeNames, AComparisonWithOursAndAViewTellTheTruth) {
  const OwnedMat mat = grid(MATAIJ);
  EXPECT_TRUE(compares_as(mat, prefix + MATAIJCUDAMANAGED));
  EXPECT_THAT(Solver(mat, "-pc_type none").view(), testing::HasSubstr(MATAIJCUDAMANAGED));
}

TEST_F(TypeNames, HoldAfterOtherOptionsArePushed) {
  const OwnedMat mat = grid(MATAIJ);
  const ScopedOptions others("");
  EXPECT_TRUE(compares_as(mat, prefix + MATAIJ));
  EXPECT_EQ(type_of(mat), prefix + MATAIJ);
}

}  // namespace
}  // namespace conformance
