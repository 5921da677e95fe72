#pragma once

#include <concepts>
#include <type_traits>

#include "harness/result.hpp"

// The names that the members of a result have in JSON.
namespace ulpgate::result_fields {

template <class T, class Record>
concept Is = std::same_as<std::remove_const_t<T>, Record>;

// Marks a field that a line may lack, and says whether it is worth writing.
struct Optional {
  bool is_set;
};

// Each record lists its fields once, for writing and for reading.
void fields(Is<WrongElement> auto& element, auto field) {
  field("index", element.index);
  field("got", element.got);
  field("want", element.want);
  field("limit", element.limit);
}

void fields(Is<ErrorMap> auto& map, auto field) {
  field("rows", map.rows);
  field("columns", map.columns);
  field("wrong_shares", map.wrong_shares);
}

void fields(Is<SweepPoint> auto& point, auto field) {
  field("series", point.series);
  field("variable", point.variable);
  field("value", point.value);
}

void fields(Is<RunPlace> auto& place, auto field) {
  field("id", place.id);
  field("cases", place.cases);
  field("number", place.number);
  field("shard", place.shard);
  field("shards", place.shards);
  field("shard_cases", place.shard_cases);
  field("sources", place.sources, Optional{!place.sources.empty()});
}

void fields(Is<OutputResult> auto& output, auto field) {
  field("dtype", output.dtype);
  field("count", output.count);
  field("wrong", output.wrong);
  field("inexact", output.inexact);
  field("constrained", output.constrained);
  field("not_close", output.not_close);
  field("pcc", output.pcc);
  field("best_pcc", output.best_pcc);
  field("max_abs", output.max_abs);
  field("max_rel", output.max_rel);
  field("max_ulp", output.max_ulp);
  field("limit_ratio", output.limit_ratio);
  field("worst", output.worst);
  field("ulp_histogram", output.ulp_histogram, Optional{!output.ulp_histogram.empty()});
  field("error_map", output.error_map, Optional{output.error_map.rows > 0});
  field("shape", output.shape, Optional{!output.shape.empty()});
  field("open", output.open, Optional{output.open > 0});
  field("noise_ratio", output.noise_ratio, Optional{output.noise_ratio.has_value()});
  field("noise_limit", output.noise_limit, Optional{output.noise_ratio.has_value()});
  field("where", output.where, Optional{!output.where.empty()});
}

void fields(Is<PropertyResult> auto& property, auto field) {
  field("name", property.name);
  field("holds", property.holds);
  field("detail", property.detail);
  field("cause", property.cause);
}

void fields(Is<NodeResult> auto& node, auto field) {
  field("name", node.name);
  field("op", node.op);
  field("failed", node.failed);
  field("limit_ratio", node.limit_ratio);
  field("max_ulp", node.max_ulp);
  field("accumulated_error", node.accumulated_error);
  field("replay_error", node.replay_error);
  field("ran_alone", node.ran_alone, Optional{!node.ran_alone});
}

void fields(Is<Result> auto& result, auto field) {
  field("status", result.status);
  field("repro", result.repro);
  field("cause", result.cause);
  field("detail", result.detail);
  field("backend", result.backend);
  field("version", result.version);
  field("implementation", result.implementation);
  field("layouts", result.layouts, Optional{!result.layouts.empty()});
  field("simulated", result.simulated);
  field("op_by_op", result.op_by_op);
  field("contract", result.contract, Optional{result.contract.has_value()});
  field("outputs", result.outputs);
  field("properties", result.properties);
  field("nodes", result.nodes);
  field("blamed", result.blamed);
  field("blamed_case", result.blamed_case);
  field("blamed_repro", result.blamed_repro);
  field("shrunk_repro", result.shrunk_repro);
  field("dumped", result.dumped, Optional{!result.dumped.empty()});
  field("dumped_repro", result.dumped_repro, Optional{!result.dumped_repro.empty()});
  field("sweep", result.sweep, Optional{!result.sweep.series.empty()});
  field("run", result.run, Optional{!result.run.id.empty()});
  field("known_reason", result.known_reason, Optional{!result.known_reason.empty()});
  field("surprise", result.surprise, Optional{!result.surprise.empty()});
  field("surprise_code", result.surprise_code, Optional{!result.surprise_code.empty()});
}

}  // namespace ulpgate::result_fields
