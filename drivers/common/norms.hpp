#pragma once

#include <map>
#include <string>
#include <string_view>

#include "drivers/common/chain.hpp"

// What the drivers of the norms share.
namespace ulpgate {

// benchdnn's default.
constexpr const char* default_eps = "0.0625";

// The value of --flags.
class NormFlags {
 public:
  // Throws InputError for a letter that is not in `known`.
  NormFlags(std::string_view letters, std::string_view known);
  bool has(char flag) const { return letters_.contains(flag); }

 private:
  std::string letters_;
};

struct NormOperands {
  DType parameter_type;  // Of scale and shift
  Dims parameter_dims;
  Storage statistics;
  Dims statistics_dims;
};

// Gives the chain the scale, shift and statistics, or their gradients, that --dir and the flags G,
// C, H and M ask for.
void add_norm_operands(Chain& chain, const Problem& problem, const NormFlags& flags,
                       const NormOperands& operands);

// A descriptor such as mb4ic16ih7eps1e-5.
struct ChannelShape {
  Dims dims;
  std::string eps = default_eps;
  std::map<std::string, int64_t> others;  // The driver's own fields, such as g in g2ic16

  // `own_keys` are those of `others`. Applies --mb. Throws InputError.
  static ChannelShape parse(const Problem& problem, const std::vector<std::string>& own_keys = {});
  // With `members` elements in each channel at most.
  static ChannelShape draw(Dice& dice, int64_t members);
  std::string text() const;
  // For Driver::smaller, of the problem that this was parsed from.
  std::vector<Problem> smaller(const Problem& problem) const;
};

}  // namespace ulpgate
