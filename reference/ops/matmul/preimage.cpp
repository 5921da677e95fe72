#include <map>

#include "core/float_math.hpp"
#include "reference/groups.hpp"
#include "reference/ops/matmul/fills.hpp"

// Each row of src picks one row of wei, which holds what is wanted. Where wei's type lacks the
// bits, it picks a few rows, which hold it in pieces.
namespace ulpgate {
namespace {

View for_each_matrix(const View& operand, const Dims& dst) {
  Dims dims = dst;
  std::copy(operand.dims.end() - 2, operand.dims.end(), dims.end() - 2);
  return operand.broadcast(dims).coalesced();
}

// Writes a row of `wanted`, divided by `gain`, into `pieces` rows of `wei` from element `to` on.
void write_pieces(const View& wanted, int64_t from, int64_t length, double gain, int64_t pieces,
                  const View& wei, int64_t to) {
  const Grid grid(wei.dtype);
  StripOf<double> rest;
  StripOf<double> piece;
  for (int64_t done = 0; done < length; done += strip_length) {
    const int64_t count = std::min(strip_length, length - done);
    wanted.read(from + done, count, rest.data());
    for (int64_t row = 0; row < pieces; ++row) {
      simd_for(count, [&rest, &piece, grid, gain](int64_t i) {
        piece[i] = larger(smaller(grid.round(rest[i] / gain), grid.max), grid.lowest);
        rest[i] -= piece[i] * gain;
      });
      wei.write(to + row * length + done, count, piece.data());
    }
  }
}

void write_operands(const View& wanted, const Preimage::Claim& claim, const Tensor& src_tensor) {
  claim("bias");
  const std::optional<View> wei = claim("wei");
  const Summary summary = summary_of(wanted);
  if (!wei || summary.nonzero == 0) return;
  const std::optional<View> src = claim("src");

  const int64_t depth = src_tensor.dims.back();
  const int64_t rows = wanted.dims.end()[-2];
  const int64_t columns = wanted.dims.back();
  const int64_t pieces =
      std::min(ceil_div(summary.precision(), info(wei->dtype).precision), ceil_div(depth, 4));
  // Rows of src have an RMS near 1, as a norm before it would give them, unless wei needs more.
  const double needed = 2 * summary.largest / info(wei->dtype).max;
  const double gain = binade(std::min(std::max(std::sqrt(2.0 * static_cast<double>(depth)), needed),
                                      info(src_tensor.dtype).max));

  const View from = wanted.coalesced();
  const View weights = for_each_matrix(*wei, wanted.dims);
  const View picks = src ? for_each_matrix(*src, wanted.dims) : View();
  std::map<const std::byte*, int64_t> rows_served;  // By matrix of wei
  for (int64_t row = 0; row < wanted.count() / columns; ++row) {
    const int64_t matrix = row / rows * depth * columns;
    const int64_t turn = rows_served[weights.address(matrix)]++;
    const int64_t k = turn % (depth / pieces) * pieces;
    for (int64_t piece = 0; src && piece < pieces; ++piece)
      picks.set(row * depth + k + piece, gain);
    if (turn < depth / pieces)
      write_pieces(from, row * columns, columns, gain, pieces, weights, matrix + k * columns);
  }
}

}  // namespace

std::optional<Preimage> matmul_preimage(const Reach& reach) {
  if (!reach.can_set("src") || !reach.can_set("wei")) return std::nullopt;
  const Tensor& src = reach.graph.input(reach.node, "src");
  const Tensor& wei = reach.graph.input(reach.node, "wei");
  Preimage preimage{[&src](const View& wanted, const Preimage::Claim& claim) {
    write_operands(wanted, claim, src);
  }};
  // All the rows that share a matrix of wei must find room in it.
  if (reach.graph.dst(reach.node).count() > wei.count()) preimage.distinct_rows = src.dims.back();
  return preimage;
}

}  // namespace ulpgate
