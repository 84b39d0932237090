#include <petsccudamanaged.hpp>

#include "conformance/support/user.hpp"

namespace conformance {
namespace {

namespace cm = petsc_cudamanaged;

template <class View, class = void>
constexpr bool gives_span = false;
template <class View>
constexpr bool gives_span<View, std::void_t<decltype(std::declval<View>().span())>> = true;

static_assert(gives_span<const cm::ReadView&> && !gives_span<cm::ReadView> && !gives_span<const cm::ReadView>);
static_assert(std::is_trivially_copyable_v<cm::Span<PetscScalar>> &&
              std::is_trivially_copyable_v<cm::Spans<const PetscScalar, 3>>);

TEST(Views, KeepTheirVecsAliveAndOrderTheStream) {
  OwnedVec x = ours(Values(700, 1));
  const OwnedVec y = duplicate(x);
  {
    const std::array<Vec, 2> twice{x, x};
    const cm::ReadViews<3> in(twice.data(), 2, hidden_stream());
    const cm::WriteView out(y, hidden_stream());
    call(VecDestroy(x.out()));
    EXPECT_EQ(in.spans().size(), 2);
    user_kernel(hidden_stream(), out.span().data(), in.spans()[1].data(), out.span().size(), 2);
  }
  {
    const cm::ReadWriteView both(y);
    user_kernel(default_stream, both.span().data(), both.span().data(), 700, 1);
  }
  EXPECT_TRUE(all_equal(y, 4));
}

TEST(Views, ThrowAndLeaveNothingHeld) {
  const OwnedVec x = ours(Values(7, 1));
  const OwnedVec plain = make_vec(VECSTANDARD, Values(7));
  const std::array<Vec, 2> mixed{x, plain};
  const ErrorCatcher catcher;
  EXPECT_THROW(cm::ReadWriteViews<2>(mixed.data(), 2), cm::Error);
  EXPECT_THROW(cm::WriteViews<1>(mixed.data(), 2), cm::Error);
  EXPECT_THAT(catcher.message, testing::HasSubstr("up to 1"));
  EXPECT_TRUE(all_equal(x, 1));
}

}  // namespace
}  // namespace conformance
