// A line "TYPE SHAPE SUFFIX", such as "bf16 3x2 :w:transpose", and then a .npy or safetensors file.

#include <vector>

#include "core/text.hpp"
#include "harness/files/tensor_file.hpp"
#include "tests/fuzz/target.hpp"

namespace ulpgate::fuzz {

void run_target(std::string_view input) {
  const size_t line_end = input.find('\n');
  const std::vector<std::string> words = split(input.substr(0, line_end), ' ');
  if (line_end == input.npos || words.size() != 3) return;
  const DType dtype = parse_dtype(words[0]);
  const Dims dims = parse_dims(words[1]);
  check_dims(dims);
  const std::string source = scratch_file("t.safetensors", input.substr(line_end + 1)) + words[2];
  // What fits is no larger than its file.
  check_tensor_file(source, dims);
  std::vector<std::byte> data(element_count(dims) * info(dtype).bytes);
  load_tensor_file(source, {dtype, dims, row_major_strides(dims), data.data()});
}

}  // namespace ulpgate::fuzz
