/* A whole ulpgate backend: an f32 matmul of two matrices. See docs/plugins.md. */
#include <string.h>
#include <ulpgate/backend.h>

/* The kernel under test. Strides count elements. */
static void matmul(const ulpgate_tensor* src, const ulpgate_tensor* wei,
                   const ulpgate_tensor* dst) {
  const float* a = src->data;
  const float* b = wei->data;
  float* c = dst->data;
  for (int64_t m = 0; m < dst->dims[0]; ++m) {
    for (int64_t n = 0; n < dst->dims[1]; ++n) {
      float sum = 0;
      for (int64_t k = 0; k < src->dims[1]; ++k) {
        sum += a[m * src->strides[0] + k * src->strides[1]] *
               b[k * wei->strides[0] + n * wei->strides[1]];
      }
      c[m * dst->strides[0] + n * dst->strides[1]] = sum;
    }
  }
}

static ulpgate_status skip(ulpgate_reply* reply, const char* reason) {
  reply->set(reply, "message", reason);
  return ULPGATE_UNSUPPORTED;
}

/* Says what the kernel can run. Any other case is skipped, with the reason. */
static ulpgate_status prepare(void* state, const ulpgate_graph* graph, void** plan,
                              ulpgate_reply* reply) {
  (void)state;
  (void)plan;
  const ulpgate_node* node = graph->nodes[0];
  if (graph->node_count != 1 || strcmp(node->op, "matmul") != 0) return skip(reply, "matmul only");
  if (ulpgate_find_tensor(graph, node, "bias") != NULL) return skip(reply, "no bias");
  for (size_t i = 0; i < graph->tensor_count; ++i) {
    const ulpgate_tensor* tensor = graph->tensors[i];
    if (strcmp(tensor->dtype, "f32") != 0) return skip(reply, "f32 only");
    if (tensor->rank != 2) return skip(reply, "no batch dimensions");
    if (tensor->block_count != 0) return skip(reply, "no blocked layouts");
  }
  return ULPGATE_OK;
}

static ulpgate_status run(void* state, void* plan, const ulpgate_graph* graph,
                          ulpgate_reply* reply) {
  (void)state;
  (void)plan;
  (void)reply;
  const ulpgate_node* node = graph->nodes[0];
  matmul(ulpgate_find_tensor(graph, node, "src"), ulpgate_find_tensor(graph, node, "wei"),
         ulpgate_find_tensor(graph, node, "dst"));
  return ULPGATE_OK;
}

const ulpgate_backend* ulpgate_plugin(void) {
  static const ulpgate_backend backend = {
      .size = sizeof(ulpgate_backend),
      .abi_version = ULPGATE_ABI_VERSION,
      .name = "my_matmul",
      .prepare = prepare,
      .run = run,
  };
  return &backend;
}
