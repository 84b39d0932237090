// Preconditioners for several unknowns a cell, against those of `aij` and `baij`.
#include <petsc/private/matimpl.h>

#include "conformance/support/solving.hpp"

#include "mat/storage/identity.hpp"

namespace conformance {
namespace {

using testing::HasSubstr;

OwnedMat coupled(const char* type, PetscInt block) {
  return make_blocked(type, block, uneven(24), uneven(24), stencil(4));
}

/// Sizes from 1 to 9 in turn.
void vary_block_sizes(Mat mat) {
  Indices sizes;
  for (PetscInt left = mat->rmap->n; left > 0; left -= sizes.back())
    sizes.push_back(std::min<PetscInt>(left, 1 + static_cast<PetscInt>(sizes.size()) % 9));
  call(MatSetVariableBlockSizes(mat, static_cast<PetscInt>(sizes.size()), sizes.data()));
}

/// Before and after new values.
Values applications(const std::function<OwnedMat()>& make, const std::string& options, bool transposes) {
  OwnedMat mat = make();
  const Solver solver(mat, concat("-ksp_type preonly ", options));
  Values all;
  for (int round = 0; round < 2; ++round) {
    for (const bool transposed : {false, transposes}) {
      solver.solve(transposed);
      for (const PetscScalar value : values_of(solver.x)) all.push_back(value);
    }
    if (is_plain(mat) && has_blocks(mat)) mat = make();  // `baij` would keep the old inverses of its diagonal blocks.
    if (mat->rmap->n > 0) call(MatSetValue(mat, mat->rmap->rstart, mat->rmap->rstart, 5, ADD_VALUES));
    assemble(mat);
    call(KSPSetOperators(solver.ksp, mat, mat));
  }
  return all;
}

TEST(PointBlocks, ApplyAsAijsDoWithoutTheHost) {
  for (const PetscInt block : {1, 2, 5, 11}) {
    for (const char* kind : {PCPBJACOBI, PCVPBJACOBI}) {
      const auto run = [&](const char* type) {
        const auto make = [&] {
          OwnedMat mat = coupled(type, block);
          vary_block_sizes(mat);
          return mat;
        };
        return applications(make, concat("-pc_type ", kind), true);
      };
      const Values expected = run(MATAIJ);
      for (const char* type : {MATAIJCUDAMANAGED, MATBAIJCUDAMANAGED}) {
        const Activity activity;
        EXPECT_TRUE(agree(run(type), expected)) << kind << ", " << type << ", " << block;
        for (const auto& [name, count] : activity.host_operations())
          EXPECT_TRUE(uneven(1) == 0 || name.find("Invert") == std::string::npos) << name;
      }
    }
  }
}

TEST(PointBlocks, ViewAsAijsDo) {
  for (const char* kind : {PCPBJACOBI, PCVPBJACOBI}) {
    const auto view = [&](const char* type) {
      const OwnedMat mat = coupled(type, 3);
      vary_block_sizes(mat);
      const Solver solver(mat, concat("-pc_type ", kind));
      solver.solve();
      const std::string text = solver.view();
      return text.substr(0, text.find("linear system matrix"));
    };
    EXPECT_EQ(view(MATAIJCUDAMANAGED), view(MATAIJ));
  }
}

TEST(BlockPreconditioners, FailOnASingularBlockAsPetscsDo) {
  for (const auto& [plain, kind] :
       {std::pair(MATAIJ, PCPBJACOBI), {MATAIJ, PCVPBJACOBI}, {MATBAIJ, PCPBJACOBI}, {MATBAIJ, PCBJACOBI}}) {
    const auto run = [kind = kind](const std::string& type, bool raises) {
      const OwnedMat mat = make_blocked(type.c_str(), 3, 4, 4, stencil(2));
      const Indices sizes(4, 3);
      const Values ones(9, 1);
      const PetscInt first = mat->rmap->rstart / 3;
      call(MatSetVariableBlockSizes(mat, 4, const_cast<PetscInt*>(sizes.data())));
      call(MatSetValuesBlocked(mat, 1, &first, 1, &first, ones.data(), INSERT_VALUES));
      assemble(mat);
      const Solver solver(mat, concat("-pc_type ", kind, raises ? " -ksp_error_if_not_converged" : ""));
      const ErrorCatcher catcher;
      const PetscErrorCode code = KSPSolve(solver.ksp, solver.b, solver.x);
      PCFailedReason failure = PC_NOERROR;
      call(PCGetFailedReason(solver.preconditioner(), &failure));
      if (world_size() == 1) EXPECT_TRUE(raises ? code == PETSC_ERR_MAT_LU_ZRPVT : failure != PC_NOERROR) << type;
      return std::tuple(code, catcher.message, failure, raises ? KSP_CONVERGED_ITERATING : solver.outcome().reason);
    };
    for (const bool raises : {false, true})
      EXPECT_EQ(run(concat(plain, VECCUDAMANAGED), raises), run(plain, raises)) << kind;
  }
}

TEST(BlockPreconditioners, FactorAndRelaxAsBaijsDoWithoutTheHost) {
  for (const PetscInt block : {1, 2, 3, 5, 8, 10}) {
    for (const std::string options :
         {"-pc_type bjacobi", "-pc_type bjacobi -sub_pc_factor_levels 1 -sub_pc_factor_mat_ordering_type rcm",
          "-pc_type bjacobi -sub_pc_type lu", "-pc_type sor", "-pc_type sor -pc_sor_local_backward -pc_sor_its 2"}) {
      const bool transposes = options.find("sor") == std::string::npos;
      // With blocks of 1, `baij`'s SOR is not that of `aij`, or of any textbook.
      const Values expected =
          applications([&] { return coupled(block == 1 ? MATAIJ : MATBAIJ, block); }, options, transposes);
      const Activity activity;
      EXPECT_TRUE(
          agree(applications([&] { return coupled(MATBAIJCUDAMANAGED, block); }, options, transposes), expected))
          << options << ", " << block;
      for (const char* name : {"numeric factorisation", "MatSOR"})
        EXPECT_TRUE(uneven(1) == 0 || activity.host_operations().count(name) == 0) << options;
    }
  }
}

TEST(BlockPreconditioners, AreRecordedByTheFusedSolvers) {
  const bool has_graphs =
      world_size() == 1 && context().options.spmv != SpmvRequest::cusparse && !context().options.device.verify;
  for (const char* plain : {MATAIJ, MATBAIJ}) {
    for (const char* kind : {PCPBJACOBI, PCJACOBI, PCBJACOBI, PCSOR, PCFUSEDAMG}) {
      if (PetscDefined(USE_COMPLEX) && std::string_view(kind) == PCFUSEDAMG) continue;
      for (const char* method : {KSPBCGS, KSPGMRES}) {
        const OwnedMat mat = coupled(concat(plain, VECCUDAMANAGED).c_str(), 4);
        const Solver solver(mat, concat("-pc_type ", kind, " -ksp_type fused", method));
        const Solver reference(coupled(plain, 4), concat("-pc_type ", kind, " -ksp_type ", method));
        solver.solve();
        reference.solve();
        EXPECT_GT(solver.outcome().reason, 0);
        EXPECT_TRUE(agree(solver.outcome(), reference.outcome())) << plain << ", " << kind << ", " << method;
        if (has_graphs) EXPECT_THAT(solver.view(), HasSubstr("fused: graphs on the device")) << plain << ", " << kind;
      }
    }
  }
}

}  // namespace

}  // namespace conformance
