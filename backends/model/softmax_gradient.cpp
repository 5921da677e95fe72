#include <cmath>
#include <functional>
#include <vector>

#include "backends/model/kernels.hpp"
#include "backends/model/statistics.hpp"

namespace ulpgate::model {
namespace {

// Leaves the gradient in `dy`.
void differentiate(const Call& call, bool is_log, Row y, std::span<float> dy, const Place& place) {
  std::vector<float> terms(dy.begin(), dy.end());
  for (size_t i = 0; !is_log && i < y.size(); ++i) terms[i] *= y[i];
  auto total = static_cast<float>(sum_row<float>(call, terms, place, std::identity()));
  if (call.has("softmax-gradient-sum-in-bf16")) {
    total = to_bf16(total);
  }
  for (size_t i = 0; i < y.size(); ++i) {
    const float sum = call.has("softmax-gradient-diagonal") ? terms[i] : total;
    if (is_log) {
      dy[i] -= (call.has("logsoftmax-gradient-lacks-exp") ? y[i] : std::exp(y[i])) * sum;
    } else {
      dy[i] = call.has("softmax-gradient-expanded") ? terms[i] - y[i] * sum : y[i] * (dy[i] - sum);
    }
  }
}

}  // namespace

void softmax_bwd(const Call& call) {
  const Dims axes{call.attrs.integer("axis")};
  const Rows result(call.inputs.at("fwd_dst"), axes);
  const Rows diff_dst(call.inputs.at("diff_dst"), axes);
  const Rows dst(call.dst(), axes);
  const bool is_log = call.attrs.text("alg") == "logsoftmax";
  call.share(dst.count, dst.length, [&](int64_t first, int64_t end) {
    std::vector<float> y(dst.length);
    std::vector<float> dy(dst.length);
    for (int64_t row = first; row < end; ++row) {
      call.load(result.view, row * dst.length, std::span(y));
      call.load(diff_dst.view, row * dst.length, std::span(dy));
      differentiate(call, is_log, y, dy, place_of(row, dst));
      call.store(dst.view, row * dst.length, std::span(dy));
    }
  });
}

}  // namespace ulpgate::model
