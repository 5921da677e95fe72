// A backend for tests of the supervisor. It copies dense tensors (--reorder), and where the first
// extent is the setting `at`, it first does what the setting `does` says; or later, with
// `in=release` or `in=close`. With `asks`, it is a matmul that wants that input in the layout `as`.
// Its contract is the variable UNRULY_CONTRACT, and UNRULY_DOES stands for `does`, so that a case
// can change and keep its repro.

#include <omp.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <fstream>
#include <map>
#include <string>

#include "ulpgate/backend.h"

namespace {

std::map<std::string, std::string> settings;
bool is_armed = false;   // It has run the extent `at`
bool is_broken = false;  // For good, as a device's context may be

int use_up_stack(int depth) {
  volatile char frame[4096];
  frame[0] = 1;
  return depth < 0 ? 0 : use_up_stack(depth + 1) + frame[0];
}

[[noreturn]] void hang() {
  while (true) pause();
}

// Starts a child that keeps the worker's files open, and writes both process ids to `pids`.
void start_child() {
  const pid_t child = fork();
  if (child == 0) hang();
  const std::string path = settings["pids"];
  std::ofstream(path + ".new") << getpid() << " " << child << "\n";
  std::rename((path + ".new").c_str(), path.c_str());
}

void misbehave(const std::string& how, const ulpgate_tensor& src) {
  if (settings.contains("pids")) start_child();
  if (how == "abort") std::abort();
  if (how == "segfault") std::raise(SIGSEGV);
  if (how == "exit") std::exit(0);
  if (how == "hang") hang();
  if (how == "recurse") use_up_stack(0);
  if (how == "fork") fork();
  if (how == "break") is_broken = true;
  if (how == "dawdle") usleep(300'000);
  if (how == "print") std::puts("9:PASSED says the kernel");
  if (how == "overread") static_cast<void>(+static_cast<volatile char*>(src.data)[src.bytes + 64]);
}

ulpgate_status open_unruly(const ulpgate_pair* pairs, size_t count, void** /*state*/,
                           ulpgate_reply* /*reply*/) {
  for (size_t i = 0; i < count; ++i) settings[pairs[i].key] = pairs[i].value;
  if (const char* how = std::getenv("UNRULY_DOES")) settings["does"] = how;
  is_armed = settings["at"] == "any";
  if (settings["at"] == "open") settings["does"] == "hang" ? hang() : std::abort();
  return ULPGATE_OK;
}

void state_contract(void* /*state*/, ulpgate_reply* reply) {
  const char* field = std::getenv("UNRULY_CONTRACT");
  if (field == nullptr) return;
  const char* equals = std::strchr(field, '=');
  reply->set(reply, std::string(field, equals).c_str(), equals + 1);
}

void misbehave_in(const char* call) {
  if (is_armed && settings["in"] == call) misbehave(settings["does"], {});
}

void describe(void* /*state*/, ulpgate_reply* reply) {
  reply->set(reply, "version", ("threads-" + std::to_string(omp_get_max_threads())).c_str());
  reply->set(reply, "ops", "reorder");
}

bool is_row_major(const ulpgate_tensor& matrix) {
  return matrix.block_count == 0 && matrix.strides[1] == 1;
}

float element(const ulpgate_tensor& matrix, int64_t row, int64_t column) {
  int64_t at[] = {row, column};
  int64_t offset = 0;
  int64_t tile = 1;
  for (size_t level = matrix.block_count; level-- > 0;) {
    const auto [axis, extent] = matrix.blocks[level];
    offset += at[axis] % extent * tile;
    at[axis] /= extent;
    tile *= extent;
  }
  offset += at[0] * matrix.strides[0] + at[1] * matrix.strides[1];
  return static_cast<const float*>(matrix.data)[offset];
}

ulpgate_status multiply(const ulpgate_graph* graph) {
  const ulpgate_tensor& src = *ulpgate_find_tensor(graph, graph->nodes[0], "src");
  const ulpgate_tensor& dst = *ulpgate_find_tensor(graph, graph->nodes[0], "dst");
  ulpgate_tensor wei = *ulpgate_find_tensor(graph, graph->nodes[0], "wei");
  if (is_row_major(wei)) return ULPGATE_ERROR;
  const int64_t row_major[] = {wei.dims[1], 1};
  if (settings["does"] == "ignore-layout") {
    wei.strides = row_major;
    wei.block_count = 0;
  }
  for (int64_t at = 0; at < dst.dims[0] * dst.dims[1]; ++at) {
    float sum = 0;
    for (int64_t k = 0; k < wei.dims[0]; ++k)
      sum += element(src, at / dst.dims[1], k) * element(wei, k, at % dst.dims[1]);
    static_cast<float*>(dst.data)[at] = sum;
  }
  return ULPGATE_OK;
}

ulpgate_status prepare(void* /*state*/, const ulpgate_graph* graph, void** /*plan*/,
                       ulpgate_reply* reply) {
  if (!settings.contains("asks")) return ULPGATE_OK;
  if (!is_row_major(*ulpgate_find_tensor(graph, graph->nodes[0], "wei")))
    return ULPGATE_UNSUPPORTED;
  reply->set(reply, ("layout:" + settings["asks"]).c_str(), settings["as"].c_str());
  return ULPGATE_OK;
}

ulpgate_status run(void* /*state*/, void* /*plan*/, const ulpgate_graph* graph,
                   ulpgate_reply* /*reply*/) {
  if (settings.contains("asks")) return multiply(graph);
  const ulpgate_tensor& src = *ulpgate_find_tensor(graph, graph->nodes[0], "src");
  const ulpgate_tensor& dst = *ulpgate_find_tensor(graph, graph->nodes[0], "dst");
  const std::string how = settings["at"] == std::to_string(src.dims[0]) ? settings["does"] : "";
  is_armed = is_armed || !how.empty();
  if (!how.empty() && settings["in"].empty()) misbehave(how, src);
  if (is_broken) return ULPGATE_ERROR;
  const auto* values = static_cast<const float*>(src.data);
  const size_t count = src.bytes / sizeof(float);
  if (how == "decline" ||
      (how == "decline-negatives" &&
       std::any_of(values, values + count, [](float value) { return value < 0; })))
    return ULPGATE_UNSUPPORTED;
  const size_t left_out = how == "skip-one" ? sizeof(float) : how == "skip-all" ? src.bytes : 0;
  std::memcpy(dst.data, src.data, src.bytes - left_out);
  static bool has_seen_others = false;
  has_seen_others = has_seen_others || how.empty();
  if (how == "err" || (how == "err-later" && has_seen_others))
    static_cast<float*>(dst.data)[1] = 1000;
  if (how == "err-more") static_cast<float*>(dst.data)[1] = 1e6;
  if (how == "err-everywhere") std::fill_n(static_cast<float*>(dst.data) + 1, count - 1, 1000.0F);
  return ULPGATE_OK;
}

}  // namespace

const ulpgate_backend* ulpgate_plugin() {
  static const ulpgate_backend backend{
      .size = sizeof backend,
      .abi_version = ULPGATE_ABI_VERSION,
      .name = "unruly",
      .open = open_unruly,
      .close = [](void* /*state*/) { misbehave_in("close"); },
      .describe = describe,
      .contract = state_contract,
      .prepare = prepare,
      .run = run,
      .release = [](void* /*state*/, void* /*plan*/) { misbehave_in("release"); }};
  return &backend;
}
