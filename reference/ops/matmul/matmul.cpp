#include <algorithm>

#include "core/error.hpp"
#include "core/parallel.hpp"
#include "reference/empty.hpp"
#include "reference/op.hpp"
#include "reference/ops/causes.hpp"
#include "reference/ops/matmul/depth.hpp"
#include "reference/ops/matmul/fills.hpp"
#include "reference/ops/matmul/gemm.hpp"
#include "reference/ops/matmul/limit.hpp"
#include "reference/ops/movement.hpp"

namespace ulpgate {
namespace {

Dims batch_of(const Dims& dims) { return {dims.begin(), dims.end() - 2}; }

Dims with_matrix(Dims batch, int64_t rows, int64_t columns) {
  batch.insert(batch.end(), {rows, columns});
  return batch;
}

// What the next node adds to the product. The sum may start from it, as with BLAS's beta, which is
// how compilers fuse a projection and its residual.
struct Start {
  View values;
  double scale = 1;
};

std::optional<Start> start_of(const Context& context, const Node& matmul) {
  const Graph& graph = context.graph;
  if (&matmul == &graph.nodes.back()) return std::nullopt;
  const Node& next = *std::next(&matmul);
  if (graph.dst(next).dims != graph.dst(matmul).dims) return std::nullopt;
  const bool is_first = next.input("src") == matmul.dst();
  if (next.op == "accumulate" && is_first && graph.input(next, "old").kind == TensorKind::input)
    return Start{context.view(next, "old"), static_cast<float>(next.attrs.real("scale"))};

  const bool adds_in_floats =
      next.op == "binary" && (next.attrs.text("alg") == "add" || next.attrs.text("alg") == "sub") &&
      info(graph.input(matmul, "src").dtype).is_float;
  if (!adds_in_floats || graph.dst(matmul).kind != TensorKind::inner ||
      is_first == (next.input("src1") == matmul.dst()))
    return std::nullopt;
  const View& addend = context.view(next, is_first ? "src1" : "src");
  return addend.data != nullptr ? std::optional(Start{addend}) : std::nullopt;
}

// A stack of matrices whose rows are the vectors to multiply.
class Operand {
 public:
  Operand(const View& matrices, const Dims& batch)
      : view_(
            matrices.broadcast(with_matrix(batch, matrices.dims.end()[-2], matrices.dims.back()))),
        firsts_(view_.sliced(std::ssize(batch) + 1, 0, 1).coalesced()) {}

  int64_t count() const { return view_.dims.end()[-2]; }
  int64_t depth() const { return view_.dims.back(); }

  Vectors vectors(int64_t matrix, int64_t first, int64_t most) const {
    return {view_.dtype,
            firsts_.address(matrix * count() + first),
            std::min(most, count() - first),
            view_.strides.end()[-2],
            depth(),
            view_.strides.back()};
  }

 private:
  View view_;
  View firsts_;
};

Dims last_two_swapped(size_t rank) {
  Dims order = all_axes(rank);
  std::swap(order[rank - 1], order[rank - 2]);
  return order;
}

// Equal tiles of whole panels, at most `most` long.
int64_t tile_extent(int64_t count, int64_t most, int64_t panel) {
  return round_up(ceil_div(count, ceil_div(count, most)), panel);
}

class Product {
 public:
  Product(const Context& context, const Node& node)
      : context_(context),
        dims_(context.graph.dst(node).dims),
        a_(context.view(node, "src"), batch_of(dims_)),
        b_(transposed(context.view(node, "wei")), batch_of(dims_)),
        start_(start_of(context, node)),
        terms_(context, node, start_.has_value()),
        order_(all_axes(dims_.size())) {
    // Tiles are wide and short, and are judged row by row. A narrow or column-major dst suits the
    // transposed product better.
    const Dims& strides = context.graph.dst(node).layout.strides;
    const bool is_column_major = strides.back() > strides.end()[-2] && a_.count() >= panel_columns;
    if (is_column_major || (b_.count() < panel_columns && a_.count() > b_.count())) {
      std::swap(a_, b_);
      std::swap(terms_.a, terms_.b);
      order_ = last_two_swapped(dims_.size());
    }
    const auto framed = [&](const View& view) {
      return view.broadcast(dims_).permuted(order_).coalesced();
    };
    if (node.input("bias")) bias_ = framed(context.view(node, "bias"));
    if (start_) start_->values = framed(start_->values);
  }

  void send_to(Sink& sink) const {
    const int64_t matrices = element_count(batch_of(dims_));
    int64_t rows = tile_extent(a_.count(), Tile::max_rows, panel_rows);
    int64_t columns = tile_extent(b_.count(), Tile::max_columns, panel_columns);
    const auto tiles = [&] { return ceil_div(a_.count(), rows) * ceil_div(b_.count(), columns); };
    // Smaller tiles pack their operands more often, but no thread should stand idle.
    while (matrices * tiles() < int64_t{4} * thread_count() &&
           std::max(rows, columns) > 4 * panel_columns &&
           std::max(rows, panel_rows) * columns * (a_.depth() + 64) > 128 * elements_per_task) {
      if (rows > columns) {
        rows = round_up(rows / 2, panel_rows);
      } else {
        columns = round_up(columns / 2, panel_columns);
      }
    }
    const int64_t across = ceil_div(b_.count(), columns);
    sink.open(order_);
    const int64_t per_matrix = tiles();
    const int64_t elements = rows * columns + (rows + columns) * a_.depth();
    parallel_ranges(matrices * per_matrix, elements, [&](int64_t first, int64_t end) {
      StripJoiner out(sink);
      for (int64_t i = first; i < end; ++i) {
        const int64_t tile = i % per_matrix;
        send_tile(i / per_matrix, tile / across * rows, rows, tile % across * columns, columns,
                  out);
      }
      out.flush();
    });
  }

 private:
  static View transposed(const View& view) {
    return view.permuted(last_two_swapped(view.dims.size()));
  }

  void send_tile(int64_t matrix, int64_t first_row, int64_t rows, int64_t first_column,
                 int64_t columns, StripJoiner& out) const {
    const Vectors a = a_.vectors(matrix, first_row, rows);
    const Vectors b = b_.vectors(matrix, first_column, columns);
    Tile tile(a, b);
    const MatmulLimit limit(context_, terms_, a, b, tile);
    StripOf<double> bias;
    StripOf<double> start;
    std::fill_n(bias.data(), b.count, 0.0);
    std::fill_n(start.data(), b.count, 0.0);
    for (int64_t row = 0; row < a.count; ++row) {
      const int64_t first = (matrix * a_.count() + first_row + row) * b_.count() + first_column;
      if (bias_) bias_->read(first, b.count, bias.data());
      if (start_) {
        start_->values.read(first, b.count, start.data());
        simd_for(b.count, [&start, scale = start_->scale](int64_t j) { start[j] *= scale; });
      }
      limit.estimate_row(row, bias.data(), start.data(), out.room_for(first, b.count));
    }
  }

  const Context& context_;
  Dims dims_;
  Operand a_;
  Operand b_;
  std::optional<Start> start_;
  MatmulTerms terms_;
  Dims order_;
  std::optional<View> bias_;
};

class Matmul : public Op {
 public:
  Matmul()
      : Op({.name = "matmul",
            .inputs = {"src", "wei", "bias?"},
            .outputs = {"dst"},
            .attrs = {{"fpmath",
                       AttrSpec::Type::word,
                       "strict",
                       {"strict", "tf32", "bf16", "f16", "any"}},
                      {"acc_mode",
                       AttrSpec::Type::word,
                       "strict",
                       {"strict", "relaxed", "any", "f32", "f16", "s32"}},
                      {"fpmath_ints", AttrSpec::Type::flag, "false"},
                      {"pack_wei", AttrSpec::Type::flag, "false"},
                      {"runtime_src", AttrSpec::Type::integer, "0"},
                      {"runtime_wei", AttrSpec::Type::integer, "0"}},
            .fills =
                {{"witness", "terms of +-1 and a cancelling pair that fills the accumulator"},
                 {"single-src", "one term per output, with a full mantissa in src"},
                 {"single-wei", "one term per output, with a full mantissa in wei"},
                 {"single-bias",
                  "one term per output, and a bias of its size with a full mantissa"},
                 {"single-tie", "one term per output, midway between two values of a float dst"},
                 {"halfway", "results midway between two values of an integer dst"},
                 {"odd-halves", "the same with some terms of zero, so that an even K has ties too"},
                 {"group-scales", "an exact sum of small terms, whose scales change along K"},
                 {"absorbed",
                  "a cancelling pair, and terms that a short accumulator misses beside it"},
                 {"in-range", "dense values whose results span the range of a narrow dst"},
                 {"one-signed", "large terms of one sign, so that partial sums grow fastest"},
                 {"twelve-bit", "one term per output, a product of two 12-bit values", false},
                 {"cancelling",
                  "a few terms and a cancelling pair, which a 16-bit accumulator loses them beside",
                  false, OwnFill::Steered::always}},
            .traits = {.takes_target = true, .coded = {"src", "wei"}, .weights = "wei"}}) {}

  TensorType infer(const Graph& graph, const Node& node, std::string_view /*role*/) const override {
    const Dims& src = graph.input(node, "src").dims;
    const Dims& wei = graph.input(node, "wei").dims;
    if (src.size() < 2 || wei.size() < 2 || src.back() != wei.end()[-2]) {
      throw InputError("expected src ...xMxK and wei ...xKxN, got {} and {}", to_string(src),
                       to_string(wei));
    }
    const Dims dims =
        with_matrix(broadcast_dims(batch_of(src), batch_of(wei)), src.end()[-2], wei.back());
    if (node.input("bias") && broadcast_dims(graph.input(node, "bias").dims, dims) != dims) {
      throw InputError("bias {} does not stretch to {}", to_string(graph.input(node, "bias").dims),
                       to_string(dims));
    }
    return {graph.input(node, "src").dtype, dims};
  }

  Dims combined_axes(const Graph& graph, const Node& /*node*/, const Port& input) const override {
    if (input.role == "bias") return {};
    return {depth_axis_of(input.role, graph.tensors[input.tensor].dims)};
  }

  std::optional<int64_t> source_axis(const Graph& graph, const Node& node, const Port& input,
                                     int64_t dst_axis) const override {
    const int64_t axis = aligned_axis(graph.tensors[input.tensor], graph.dst(node), dst_axis);
    return combined_axes(graph, node, input) == Dims{axis} ? no_axis : axis;
  }

  bool leaves_layout_open(const Node& node, std::string_view role) const override {
    return role == "wei" && node.attrs.flag("pack_wei");
  }

  void evaluate(const Context& context, const Node& node,
                std::span<Sink* const> sinks) const override {
    Product(context, node).send_to(*sinks[0]);
  }

  void evaluate_empty(const Context& context, const Node& node,
                      std::span<Sink* const> sinks) const override {
    const Tensor& dst = context.graph.dst(node);
    if (!node.input("bias")) return send_constant(dst, 0, 0, *sinks[0]);
    sinks[0]->open(all_axes(dst.dims.size()));
    const View& bias = context.view(node, "bias");
    send_view(bias.broadcast(dst.dims), context.contract.may_flush(bias.dtype), 0, *sinks[0]);
  }

  double products(const Graph& graph, const Node& node) const override {
    return static_cast<double>(graph.input(node, "src").dims.back()) *
           static_cast<double>(graph.dst(node).count());
  }

  std::vector<std::string> standard_fills(const Graph& graph, const Node& node) const override {
    return matmul_fills(graph, node);
  }

  double plan_fill(const FillPlan& plan) const override { return plan_matmul_fill(plan); }
  std::optional<Preimage> preimage(const Reach& reach) const override {
    return matmul_preimage(reach);
  }

  std::vector<Hypothesis> hypotheses(const Context& context, const Node& node) const override {
    return matmul_hypotheses(context, node);
  }
  std::optional<SumRig> sum_rig(const Graph& graph, const Node& node) const override {
    return matmul_rig(graph, node);
  }
};

}  // namespace

const Op& matmul_op() {
  static const Matmul op;
  return op;
}

}  // namespace ulpgate
