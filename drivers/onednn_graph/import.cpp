#include "drivers/onednn_graph/import.hpp"

#include "drivers/onednn_graph/attention_fills.hpp"
#include "drivers/onednn_graph/op_kinds.hpp"
#include "drivers/onednn_graph/translator.hpp"

namespace ulpgate::onednn_graph {
namespace {

Attrs math_mode_of(const Json& document, const GraphEdits& edits) {
  const auto stated = [&](std::string_view key, const char* fallback) {
    const Json* value = document.find(key);
    return value == nullptr ? fallback : value->plain_text();
  };
  return {{{"fpmath", edits.fpmath.empty() ? stated("fpmath_mode", "strict") : edits.fpmath},
           {"fpmath_ints", stated("fpmath_mode_apply_to_int", "false")}}};
}

}  // namespace

Graph import_graph(const std::string& path, const Json& document, GraphEdits edits) {
  Attrs math_mode = reading(path, document, "", [&] { return math_mode_of(document, edits); });
  const std::vector<Op> ops = read_ops(path, document, edits);
  Translator translator(ops, edits, std::move(math_mode));
  for (const Op& op : ops) {
    reading(path, *op.source, fmt::format("node '{}'", op.name()), [&] {
      const OpKind& kind = *find_kind(op.kind);
      translator.begin(op);
      kind.translate(translator, kind.alg);
    });
  }
  if (const Json* ports = document.find("output_ports")) {
    reading(path, *ports, "", [&] {
      for (const Json& port : ports->items()) translator.mark_output(port.plain_text());
    });
  }
  Graph graph = reading(path, document, "", [&] {
    check_all_taken(edits);
    return std::move(translator).finish();
  });
  add_attention_fills(graph);
  return graph;
}

}  // namespace ulpgate::onednn_graph
