#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "backends/model/format.hpp"
#include "backends/model/zoo.hpp"
#include "core/text.hpp"

namespace ulpgate::model {

// A fault that is planted in the code. Naming one that the zoo lacks does not compile.
class Fault {
 public:
  consteval Fault(const char* name) {  // NOLINT(google-explicit-constructor)
    while (zoo[index_].name != name) ++index_;
  }
  size_t index() const { return index_; }

 private:
  size_t index_ = 0;
};

enum class Order : uint8_t {
  chunks,
  serial,
  reversed,
  pairwise,
  lanes,
  split_k,
  compensated,
  tensor_core,
  atomic,
};
enum class Division : uint8_t { true_division, reciprocal };
enum class MeanForm : uint8_t { divide, prescale, welford };
enum class VarianceForm : uint8_t { two_pass, welford, one_pass };
enum class NormForm : uint8_t { divide, rsqrt, affine };
enum class SoftmaxForm : uint8_t { three_pass, online };
enum class Flush : uint8_t { none, f32, f16, all };
enum class Compensation : uint8_t { integers, none, all };

struct Summation {
  Format accumulator;
  Order order = Order::chunks;
  int64_t chunk = 1024;
  int64_t splits = 4;
  int64_t promote = 0;  // Unless this is 0, f32 takes over the sum of every so many terms
  bool is_of_integers = false;
  int64_t race = 0;  // Decides the order in which the parts of an atomic sum arrive

  Format total_format() const { return promote > 0 ? Format{} : accumulator; }
};

// How fused attention walks the keys.
struct Flash {
  int64_t block = 32;
  std::optional<int64_t> splits;
  bool is_reversed = false;
  bool uses_exp2 = false;
  bool rounds_weights = false;
  bool divides_each_block = false;
};

// How the kernels compute. docs/model.md describes each field under its key.
struct Arithmetic {
  Summation summation;
  Flash flash;
  std::optional<Format> operands;
  Rounding store = Rounding::nearest;
  Division division = Division::true_division;
  MeanForm mean = MeanForm::divide;
  VarianceForm variance = VarianceForm::two_pass;
  NormForm norm = NormForm::divide;
  SoftmaxForm softmax = SoftmaxForm::three_pass;
  Flush flush = Flush::none;
  Compensation compensation = Compensation::integers;
  bool dequantizes_first = false;
  bool rounds_before_shift = false;
  bool fp8_overflows = false;
  bool functions_in_f64 = false;
  bool fuse = false;
  bool rereads_residual = false;
  bool loss_from_lse = false;
  std::optional<size_t> fault;  // An index into the zoo

  bool has(Fault wanted) const { return fault == wanted.index(); }
};

// All that --backend=model:... can say.
struct Setup {
  Arithmetic arithmetic;
  std::string node;   // If not empty, every other node gets the default arithmetic
  int64_t every = 1;  // The fault strikes every so many graphs...
  int64_t size = 0;   // ...and, unless this is 0, only those with an axis of this extent
  int threads = 0;    // 0 takes OpenMP's default
  bool whole = true;
  bool fused_kernels = false;

  // Throws InputError, listing what is valid.
  static Setup parse(const Settings& settings);
  static std::string keys();
};

}  // namespace ulpgate::model
