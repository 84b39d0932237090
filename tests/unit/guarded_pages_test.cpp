#include "memory/guarded_pages.hpp"

#include <gtest/gtest.h>
#include <sys/mman.h>

#include <csignal>
#include <cstring>
#include <vector>

namespace cudamanaged {
namespace {

using Allowed = GuardedPages::Allowed;

constexpr std::size_t bytes = 10'000;

void fill_with_sevens(GuardedPages& pages) {
  pages.refill([](std::byte* to) { std::memset(to, 7, bytes); });
}

int touch(const void* address) { return *static_cast<const volatile char*>(address); }

void touch_foreign_page() { touch(mmap(nullptr, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)); }

void exit_with_three(int) { std::_Exit(3); }

TEST(GuardedPagesDeathTest, OtherFaultsReachThePreviousHandler) {
  const auto run = [](void (*handler)(int)) {
    std::signal(SIGSEGV, handler);
    GuardedPages pages(bytes, fill_with_sevens);
    pages.allow(Allowed::nothing);
    touch_foreign_page();
  };
  EXPECT_EXIT(run(exit_with_three), testing::ExitedWithCode(3), "");
  EXPECT_EXIT(run(SIG_DFL), testing::KilledBySignal(SIGSEGV), "");
}

TEST(GuardedPagesDeathTest, AFailureToServeStopsWithItsMessage) {
  GuardedPages pages(bytes, [](GuardedPages&) { throw std::runtime_error("The GPU has gone"); });
  pages.allow(Allowed::nothing);
  EXPECT_DEATH(touch(pages.start()), "cudamanaged: The GPU has gone");
}

TEST(GuardedPages, StayInFrontOfALaterHandlerAndOffItsSmallStack) {
  std::vector<char> small(MINSIGSTKSZ + std::size_t{8192});
  const stack_t stack{small.data(), 0, small.size()};
  stack_t old_stack{};
  sigaltstack(&stack, &old_stack);
  GuardedPages pages(bytes, [](GuardedPages& touched) {
    volatile char deep[1 << 17] = {};  // CUDA's driver needs more than such a stack has.
    deep[0] = deep[sizeof(deep) - 1];
    fill_with_sevens(touched);
  });
  struct sigaction later{}, old{}, seen{};
  later.sa_handler = exit_with_three;
  later.sa_flags = SA_ONSTACK;
  FaultTrap::set_action(SIGSEGV, &later, &old);
  pages.allow(Allowed::nothing);
  EXPECT_EQ(touch(pages.start()), 7);
  FaultTrap::set_action(SIGSEGV, &old, &seen);
  EXPECT_EQ(seen.sa_handler, exit_with_three);
  sigaltstack(&old_stack, nullptr);
}

TEST(GuardedPages, TakeTheHandlerBackAndReturnItAtTheEnd) {
  const auto original = std::signal(SIGSEGV, SIG_DFL);
  {
    GuardedPages pages(bytes, fill_with_sevens);
    for (int round = 0; round < 2; ++round) {
      std::signal(SIGSEGV, exit_with_three);
      pages.allow(Allowed::nothing);
      EXPECT_EQ(touch(pages.start() + bytes - 1), 7);
    }
  }
  EXPECT_EQ(std::signal(SIGSEGV, original), exit_with_three);
}

}  // namespace
}  // namespace cudamanaged
