// Descriptions that are written by hand, with no PETSc, and run on the kernels' serial twins.
#include <gmock/gmock.h>

#include "runtime/host_backend.hpp"
#include "solver/builder.hpp"

namespace {

using namespace cudamanaged;

/// Every matrix is the second difference on three points, and all values are its inverse diagonal.
class ByHand : public testing::Test, public Supply {
 protected:
  Versions versions(const node::Data&) override { return {0, 1, 1}; }
  DeviceMatrix<Scalar> multiplier(const node::Matrix&, bool) override { return {pattern, entries_.data()}; }
  Entries entries(const node::Matrix&) override { return {csr, entries_.data()}; }
  bool is_joined(const node::Matrix&) override { return false; }
  const Scalar* values(const node::Values&) override { return halves_.data(); }
  Selection indices(const node::Indices&) override { return {ends_.data(), 2, 3}; }
  OperatorPtr ready(const node::Ready&) override { throw Refusal{"nothing is ready"}; }

  /// The result for the right-hand side (1, 0, 1), whose solution is all ones.
  std::vector<Real> apply(const Node& tree) {
    BuiltIn built_in;
    const OperatorPtr built = Builder{{device, mailbox}, *this, cache, built_in}.build(tree, 3);
    const std::vector<Scalar> b{1, 0, 1};
    std::vector<Scalar> x(built->rows);
    built->apply(nullptr, b.data(), x.data());
    std::vector<Real> reals(x.size());
    std::transform(x.begin(), x.end(), reals.begin(), [](Scalar value) { return real_part(value); });
    return reals;
  }

  static auto are(const std::vector<Real>& expected) { return testing::Pointwise(testing::DoubleNear(1e-5), expected); }

  DevicePtr device = std::make_shared<Device>(make_host_runtime(), DeviceSettings{MemoryKind::pinned, 0});
  Mailbox mailbox{device};
  Cache cache;
  DeviceCsr csr{device, OwnedCsr{3, {0, 2, 5, 7}, {0, 1, 0, 1, 2, 1, 2}}.view()};
  std::shared_ptr<DevicePattern> pattern = std::make_shared<DevicePattern>(device, csr, SpmvRequest::automatic);

  const node::Data piece{{{0}}};
  const Node product = node::Product{{piece}};
  const Node jacobi = node::Diagonal{{piece}};

 private:
  std::vector<Scalar> entries_{2, -1, -1, 2, -1, -1, 2}, halves_{0.5, 0.5, 0.5};
  std::vector<std::int32_t> ends_{0, 2};
};

TEST_F(ByHand, SolversSolve) {
  EXPECT_THAT(apply(node::Factors{{piece}, FactorKind::ilu}), are({1, 1, 1}));
  EXPECT_THAT(apply(node::Krylov{node::Krylov::Method::cg, product, jacobi, 2}), are({1, 1, 1}));
  EXPECT_THAT(apply(node::Polynomial{product, jacobi, {{{1, 1}, {1, 1}}}}), are({0.5, 0.5, 0.5}));
}

TEST_F(ByHand, StagesTakeAndGiveTheirOwnRows) {
  const node::Stage ends{{piece}, {piece}, node::Identity{}, {}, 3};
  EXPECT_THAT(apply(node::Stages{{ends, {{}, {}, product}}}), are({5, -2, 5}));
}

TEST_F(ByHand, AHostNodeGivesTheWholeTreeItsReason) {
  const Node tree = node::Polynomial{product, node::Chain{jacobi, node::Host{"it is a shell"}}, {{{1, 1}}}};
  ASSERT_NE(tree.obstacle(), nullptr);
  EXPECT_EQ(*tree.obstacle(), "it is a shell");
}

TEST_F(ByHand, OnlyLikeBlocksWithNoSumsJoin) {
  const auto smoother = [&](Real weight) { return Node(node::Polynomial{product, jacobi, {{{1, weight}}}}); };
  const Node joined = join({smoother(1), smoother(1), smoother(1)});
  ASSERT_TRUE(joined);
  EXPECT_EQ(joined.as<node::Polynomial>()->matrix.as<node::Product>()->matrix.pieces.size(), 3U);
  EXPECT_FALSE(join({smoother(1), smoother(2)}));
  EXPECT_FALSE(join({node::NullSpace{true}, node::NullSpace{true}}));
}

}  // namespace
