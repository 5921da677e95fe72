/* The C interface between ulpgate and a backend: all that a backend sees.
 *
 * A plugin is a shared library that exports ulpgate_plugin(). Ops, their tensors and their
 * attributes are listed in docs/ops.md. Structs grow only at their end, and `size` is the sizeof
 * that their author was compiled with. Every pointer is valid for the one call that receives it. */
#ifndef ULPGATE_BACKEND_H
#define ULPGATE_BACKEND_H

/* NOLINTBEGIN(modernize-*, readability-identifier-naming): this header is C. */
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#ifdef __cplusplus
extern "C" {
#endif

#define ULPGATE_ABI_VERSION 1

typedef enum ulpgate_status {
  ULPGATE_OK = 0,
  ULPGATE_UNSUPPORTED = 1, /* The case is skipped. Reply "message" with the reason. */
  ULPGATE_ERROR = 2        /* The case fails. Reply "message" with what went wrong. */
} ulpgate_status;

typedef struct ulpgate_pair {
  const char* key;
  const char* value;
} ulpgate_pair;

/* Carries words back to ulpgate, which copies them. */
typedef struct ulpgate_reply {
  size_t size;
  void (*set)(struct ulpgate_reply* reply, const char* key, const char* value);
} ulpgate_reply;

/* One level of a blocked layout: `extent` consecutive indices of `axis`. */
typedef struct ulpgate_block {
  int64_t axis;
  int64_t extent;
} ulpgate_block;

typedef enum ulpgate_tensor_kind {
  ULPGATE_INPUT = 0,
  ULPGATE_OUTPUT = 1,
  ULPGATE_INNER = 2 /* Has no memory. A backend may hold it in a wider type, or not at all. */
} ulpgate_tensor_kind;

typedef struct ulpgate_tensor {
  size_t size;
  const char* name;
  /* "f32", "f16", "bf16", "f8_e4m3", "f8_e5m2", "e8m0", "s32", "s8", "u8" or "bool" (one byte); or
   * "f4_e2m1", "f4_e3m0", "s4" or "u4", which are packed: the element at offset i lies in byte i /
   * 2, in the low half if i is even. Refuse a type that you do not know. */
  const char* dtype;
  ulpgate_tensor_kind kind;
  size_t rank;
  const int64_t* dims;
  const int64_t* strides;      /* In elements. Along a blocked axis: from one block to the next. */
  size_t block_count;          /* 0 for a plain layout */
  const ulpgate_block* blocks; /* The dense tile at the bottom of the layout, outermost first */
  int64_t stored_in; /* For an in-place input, the index of the output that overwrites it; or -1 */
  size_t bytes;
  void* data; /* Set during run() only */
  int fd;     /* If describe() replied memory=shared, a file that holds `data`; otherwise -1 */
  int64_t fd_offset;
} ulpgate_tensor;

typedef struct ulpgate_port {
  const char* role; /* "src", "wei", "dst"... */
  size_t tensor;    /* An index into the graph's tensors */
} ulpgate_port;

typedef struct ulpgate_node {
  size_t size;
  const char* name;
  const char* op;
  size_t attr_count;
  const ulpgate_pair* attrs; /* Every attribute of the op is present. Lists look like "0,2,1". */
  size_t input_count;
  const ulpgate_port* inputs;
  size_t output_count;
  const ulpgate_port* outputs;
} ulpgate_node;

typedef struct ulpgate_graph {
  size_t size;
  size_t tensor_count;
  const ulpgate_tensor* const* tensors;
  size_t node_count;
  const ulpgate_node* const* nodes; /* Producers come before consumers. */
} ulpgate_graph;

/* Only `name` and `run` are required; leave any other call NULL. */
typedef struct ulpgate_backend {
  size_t size;
  uint32_t abi_version;
  const char* name;

  /* Receives the key=value settings of --backend. Refuse a key that you do not know. */
  ulpgate_status (*open)(const ulpgate_pair* settings, size_t count, void** state,
                         ulpgate_reply* reply);
  void (*close)(void* state);

  /* Replies any of "version", "ops", "types", "settings" (words for people), "device" (cpu or
   * gpu), "simulated" (true), "memory" (shared) and "alignment" (of `data`, in bytes). */
  void (*describe)(void* state, ulpgate_reply* reply);

  /* Replies the contract's fields that differ from the default (docs/verdict.md). */
  void (*contract)(void* state, ulpgate_reply* reply);

  /* Can you run this graph whole? If not, ulpgate offers its nodes one by one. May reply
   * "implementation", the name of the kernel that will run. Where the case leaves the layout of an
   * input open, reply "layout:NAME" with a tag such as "BA16a64b" to get it so in run(). */
  ulpgate_status (*prepare)(void* state, const ulpgate_graph* graph, void** plan,
                            ulpgate_reply* reply);

  /* Writes the outputs. A plan may run many times, each time on other memory. */
  ulpgate_status (*run)(void* state, void* plan, const ulpgate_graph* graph, ulpgate_reply* reply);
  void (*release)(void* state, void* plan);
} ulpgate_backend;

__attribute__((visibility("default"))) const ulpgate_backend* ulpgate_plugin(void);

/* The input or else the output of `node` that has this role, or NULL. */
static inline const ulpgate_tensor* ulpgate_find_tensor(const ulpgate_graph* graph,
                                                        const ulpgate_node* node,
                                                        const char* role) {
  for (size_t i = 0; i < node->input_count + node->output_count; ++i) {
    const ulpgate_port* port =
        i < node->input_count ? &node->inputs[i] : &node->outputs[i - node->input_count];
    if (strcmp(port->role, role) == 0) return graph->tensors[port->tensor];
  }
  return NULL;
}

/* The value of an attribute, or NULL. */
static inline const char* ulpgate_find_attr(const ulpgate_node* node, const char* key) {
  for (size_t i = 0; i < node->attr_count; ++i) {
    if (strcmp(node->attrs[i].key, key) == 0) return node->attrs[i].value;
  }
  return NULL;
}

#ifdef __cplusplus
}
#endif
/* NOLINTEND(modernize-*, readability-identifier-naming) */

#endif /* ULPGATE_BACKEND_H */
