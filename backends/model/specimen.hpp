#pragma once

#include <cstdint>
#include <string_view>

namespace ulpgate::model {

enum class Kind : uint8_t {
  correct,
  narrow,
  operands,
  store,
  flush,
  nonfinite,
  overflow,
  cancellation,
  formula,
  decoding,
  scaling,
  tail,
  addressing,
  index_width,
  old_dst,
  dependence,
  stale,
  memory,
  process,
  // These exist only in the fused kernels.
  attention,
  gated_mlp,
  add_norm,
  cross_entropy,
  block,
  fused_call,
};

// As a specimen's settings: what is odd about it is in the code, under the specimen's name.
constexpr std::string_view planted = "planted";
// How the settings of a correct fused kernel begin.
constexpr std::string_view with_fused_kernels = "fused-kernels=true";

struct Specimen {
  std::string_view name;
  std::string_view settings;  // Of --backend=model
  Kind kind;
  std::string_view families;  // Names from zoo_problems.hpp, with spaces between them
  std::string_view options;   // Added to each problem; each value of a list must be caught
  std::string_view description;
  std::string_view causes = "";  // The codes that may be named for it, with spaces between them

  constexpr bool is_faulty() const { return kind != Kind::correct; }
  constexpr bool is_fused() const {
    return kind >= Kind::attention || settings.starts_with(with_fused_kernels);
  }
};

}  // namespace ulpgate::model
