// Conditional nodes of graphs.
#include <initializer_list>

#include "check.h"

__global__ void choose(cudaGraphConditionalHandle handle, const int *value) { cudaGraphSetConditional(handle, *value); }
__global__ void append(int *digits, int digit) { *digits = 10 * *digits + digit; }
__global__ void count_down(int *left) { --*left; }

static cudaGraph_t graph;
static cudaStream_t stream;
static int *input, *digits;

static void start() {
  OK(cudaGraphCreate(&graph, 0));
  OK(cudaStreamCreate(&stream));
  OK(cudaMallocManaged(&input, sizeof(int)));
  OK(cudaMallocManaged(&digits, sizeof(int)));
}

template <typename Work> static void fill(cudaGraph_t body, Work work) {
  OK(cudaStreamBeginCaptureToGraph(stream, body, NULL, NULL, 0, cudaStreamCaptureModeRelaxed));
  work();
  OK(cudaStreamEndCapture(stream, &body));
}

// After the one node that the graph may have.
static cudaError_t add_node(cudaGraph_t parent, cudaGraphConditionalHandle handle, cudaGraphConditionalNodeType type,
                            unsigned size, cudaGraph_t **bodies) {
  cudaGraphNode_t earlier, node;
  size_t count = 1;
  OK(cudaGraphGetRootNodes(parent, &earlier, &count));
  cudaGraphNodeParams parameters = {cudaGraphNodeTypeConditional};
  parameters.conditional.handle = handle, parameters.conditional.type = type, parameters.conditional.size = size;
  cudaError_t error = cudaGraphAddNode(&node, parent, &earlier, NULL, count, &parameters);
  *bodies = parameters.conditional.phGraph_out;
  return error;
}

// A node that tests the input, and whose bodies append their numbers, from 1.
static void add_choice(cudaGraph_t parent, cudaGraphConditionalNodeType type, unsigned size) {
  cudaGraphConditionalHandle handle;
  cudaGraph_t *bodies;
  OK(cudaGraphConditionalHandleCreate(&handle, parent));
  fill(parent, [&] { choose<<<1, 1, 0, stream>>>(handle, input); });
  OK(add_node(parent, handle, type, size, &bodies));
  for (unsigned i = 0; i < size; i++) fill(bodies[i], [&] { append<<<1, 1, 0, stream>>>(digits, i + 1); });
}

static int digits_of(std::initializer_list<int> inputs) {
  cudaGraphExec_t executable;
  OK(cudaGraphInstantiate(&executable, graph, 0));
  *digits = 0;
  for (int value : inputs) {
    *input = value;
    OK(cudaGraphLaunch(executable, stream));
    OK(cudaStreamSynchronize(stream));
  }
  OK(cudaGraphExecDestroy(executable));
  return *digits;
}

static void if_and_else() {
  start(), add_choice(graph, cudaGraphCondTypeIf, 1);
  IS(digits_of({5, 0, 1}), 11);
  start(), add_choice(graph, cudaGraphCondTypeIf, 2);
  IS(digits_of({5, 0, 1}), 121);
}

static void a_switch() {
  start(), add_choice(graph, cudaGraphCondTypeSwitch, 3);
  IS(digits_of({2, 0, 3, 1}), 312);
}

// Its default holds for each launch, so the body runs at least once.
static void add_loop() {
  cudaGraphConditionalHandle handle;
  cudaGraph_t *bodies;
  OK(cudaGraphConditionalHandleCreate(&handle, graph, 1, cudaGraphCondAssignDefault));
  OK(add_node(graph, handle, cudaGraphCondTypeWhile, 1, &bodies));
  add_choice(bodies[0], cudaGraphCondTypeSwitch, 4);
  cudaGraphNode_t nodes[2];
  size_t count = 2;
  OK(cudaGraphGetNodes(bodies[0], nodes, &count));
  OK(cudaStreamBeginCaptureToGraph(stream, bodies[0], nodes, NULL, count, cudaStreamCaptureModeRelaxed));
  count_down<<<1, 1, 0, stream>>>(input);
  choose<<<1, 1, 0, stream>>>(handle, input);
  cudaGraph_t same;
  OK(cudaStreamEndCapture(stream, &same));
}

static void a_loop_around_a_switch() {
  start(), add_loop();
  IS(digits_of({3, 1, 2}), 432232);
}

static void a_launch_outlasts_its_graph() {
  start(), add_loop();
  cudaGraphExec_t executable;
  *input = 2, *digits = 0;
  OK(cudaGraphInstantiate(&executable, graph, 0));
  OK(cudaGraphLaunch(executable, stream));
  OK(cudaGraphExecDestroy(executable));
  OK(cudaGraphDestroy(graph));
  OK(cudaStreamSynchronize(stream));
  IS(*digits, 32);
}

static void the_rules() {
  start();
  cudaGraphConditionalHandle handle;
  cudaGraph_t *bodies, *none, clone;
  cudaGraphExec_t first, second;
  OK(cudaGraphConditionalHandleCreate(&handle, graph));
  FAILS(add_node(graph, handle, cudaGraphCondTypeWhile, 2, &none), InvalidValue);
  OK(add_node(graph, handle, cudaGraphCondTypeIf, 1, &bodies));
  FAILS(add_node(graph, handle, cudaGraphCondTypeIf, 1, &none), InvalidValue);
  FAILS(cudaGraphClone(&clone, graph), NotSupported);
  OK(cudaGraphInstantiate(&first, graph, 0));
  FAILS(cudaGraphInstantiate(&second, graph, 0), NotSupported);
  OK(cudaGraphExecDestroy(first));
  fill(bodies[0], [] { OK(cudaLaunchHostFunc(stream, [](void *) {}, NULL)); });
  FAILS(cudaGraphInstantiate(&second, graph, 0), InvalidValue);
}

MAIN(CASE(if_and_else), CASE(a_switch), CASE(a_loop_around_a_switch), CASE(a_launch_outlasts_its_graph), CASE(the_rules))
