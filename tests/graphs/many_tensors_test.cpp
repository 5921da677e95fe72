#include <gtest/gtest.h>

#include <cstring>
#include <deque>

#include "harness/memory/buffer.hpp"

namespace ulpgate::test {
namespace {

// A process may have 65,530 mappings, and a guarded buffer takes several.
TEST(Buffers, OutnumberTheMappingsOfAProcess) {
  std::deque<Buffer> buffers;
  for (int index = 0; index < 40'000; ++index) {
    const Buffer& buffer =
        buffers.emplace_back(sizeof index, MemoryNeeds{.alignment = 4, .is_skewed = true});
    ASSERT_EQ(reinterpret_cast<uintptr_t>(buffer.data()) % 8, 4);
    std::memset(buffer.data() - Buffer::lead, 0xFF, Buffer::lead);
    std::memcpy(buffer.data(), &index, sizeof index);
  }
  for (int index = 0; index < 40'000; ++index)
    ASSERT_EQ(std::memcmp(buffers[index].data(), &index, sizeof index), 0) << index;
}

}  // namespace
}  // namespace ulpgate::test
