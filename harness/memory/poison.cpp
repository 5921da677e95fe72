#include "harness/memory/poison.hpp"

#include <algorithm>
#include <cstring>

#include "core/parallel.hpp"
#include "core/simd/loop.hpp"

namespace ulpgate {

Poison Poison::of(DType dtype) {
  // A quiet NaN in f32, f16 and bf16 alike. All ones would not do: vector code makes those.
  if (info(dtype).bytes > 1) return Poison(0x7fd5);
  // Far from zero and from the ends, where results gather.
  return Poison(info(dtype).has_nan ? 0xffff : 0xaaaa);
}

bool Poison::may_be_a_result(DType dtype) { return !info(dtype).is_float || is_byte_float(dtype); }

void Poison::fill(std::span<std::byte> memory) const {
  parallel_pieces(std::ssize(memory), 1 << 17, [&](int64_t first, int64_t count) {
    std::byte* const begin = memory.data() + first;
    if (pair_ >> 8 == (pair_ & 0xff)) {
      std::memset(begin, pair_ & 0xff, count);
      return;
    }
    simd_for(count / 2, [pairs = reinterpret_cast<uint16_t*>(begin), pair = pair_](int64_t i) {
      pairs[i] = pair;
    });
  });
}

bool Poison::fills(std::span<const std::byte> memory) const {
  const size_t head = std::min(memory.size(), sizeof pair_);
  return std::memcmp(memory.data(), &pair_, head) == 0 &&
         std::memcmp(memory.data(), memory.data() + head, memory.size() - head) == 0;
}

bool is_poison(const View& view, int64_t index) {
  const auto bytes = static_cast<size_t>(info(view.dtype).bytes);
  return Poison::of(view.dtype).unpacked(view.dtype).fills({view.address(index), bytes});
}

}  // namespace ulpgate
