/* Graphs, built by hand and captured. */
#include "client.h"

static CUfunction append;
static CUdeviceptr word;
static CUgraph graph;

static void begin(void) {
  start(0);
  append = work("append");
  word = new_word(0);
  OK(cuCtxSynchronize() | cuGraphCreate(&graph, 0));
}

#define APPENDING(digit) \
  &(CUDA_KERNEL_NODE_PARAMS){append, 1, 1, 1, 1, 1, 1, 0, (void *[]){&(unsigned){digit}, &word}}

/* `after` may be null. */
static CUgraphNode add_digit(CUgraph graph, CUgraphNode after, unsigned digit) {
  CUgraphNode node;
  OK(cuGraphAddKernelNode(&node, graph, &after, after != NULL, APPENDING(digit)));
  return node;
}

static CUresult put_digit(CUstream stream, unsigned digit) { return RUN(append, stream, &digit, &word); }

static CUgraphExec instantiate(CUgraph graph) {
  CUgraphExec executable;
  OK(cuGraphInstantiate(&executable, graph, 0));
  return executable;
}

/* What a launch leaves in a cleared word. */
static unsigned digits(CUgraphExec executable) {
  OK(cuMemsetD32(word, 0, 1));
  OK(cuGraphLaunch(executable, NULL));
  return word_at(word);
}

static size_t node_count(CUgraph graph) {
  size_t count;
  OK(cuGraphGetNodes(graph, NULL, &count));
  return count;
}

static void twice(void *number) { *(unsigned *)number *= 2; }

static void each_kind_of_node_runs_in_its_turn(void) {
  CUgraphNode fill, copy, host;
  unsigned result = 0;
  begin();
  CUDA_MEMSET_NODE_PARAMS seven = {.dst = word, .value = 7, .elementSize = 4, .width = 1, .height = 1};
  CUDA_MEMCPY3D out = {.srcMemoryType = CU_MEMORYTYPE_DEVICE, .srcDevice = word, .dstMemoryType = CU_MEMORYTYPE_HOST,
                       .dstHost = &result, .WidthInBytes = 4, .Height = 1, .Depth = 1}, back;
  OK(cuGraphAddMemsetNode(&fill, graph, NULL, 0, &seven, context));
  CUgraphNode digit = add_digit(graph, fill, 1);
  OK(cuGraphAddMemcpyNode(&copy, graph, &digit, 1, &out, context));
  OK(cuGraphAddHostNode(&host, graph, &copy, 1, &(CUDA_HOST_NODE_PARAMS){twice, &result}));
  OK(cuGraphMemcpyNodeGetParams(copy, &back));
  IS(back.dstHost, &result);
  FAILS(cuGraphMemcpyNodeGetParams(fill, &back), INVALID_VALUE);
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphDestroy(graph));
  FAILS(cuGraphMemcpyNodeGetParams(copy, &back), INVALID_VALUE);
  OK(cuGraphLaunch(executable, NULL));
  OK(cuGraphExecDestroy(executable));
  OK(cuStreamSynchronize(NULL));
  IS(result, 142);
}

static void edges_decide_the_order(void) {
  CUgraphNode from[3], to[3];
  CUgraphExec executable;
  size_t count = 3;
  begin();
  CUgraphNode one = add_digit(graph, NULL, 1), two = add_digit(graph, NULL, 2), three = add_digit(graph, one, 3);
  OK(cuGraphAddDependencies(graph, &two, &one, NULL, 1));
  FAILS(cuGraphAddDependencies(graph, &two, &one, NULL, 1), INVALID_VALUE);
  IS(digits(instantiate(graph)), 213);
  OK(cuGraphGetEdges(graph, from, to, NULL, &count));
  IS(count == 2 && from[0] == two && to[0] == one && !from[2], 1);
  OK(cuGraphAddDependencies(graph, &three, &two, NULL, 1));
  FAILS(cuGraphInstantiate(&executable, graph, 0), INVALID_VALUE);
  OK(cuGraphRemoveDependencies(graph, &two, &one, NULL, 1));
  IS(digits(instantiate(graph)), 132);
  OK(cuGraphDestroyNode(one));
  IS(digits(instantiate(graph)), 32);
}

static void launches_of_one_executable_take_turns(void) {
  begin();
  add_digit(graph, NULL, 1);
  CUgraphExec executable = instantiate(graph);
  CUstream first = new_stream(0), second = new_stream(0);
  OK(put_digit(first, 5));
  OK(cuGraphLaunch(executable, first));
  OK(cuGraphLaunch(executable, second));
  OK(cuStreamSynchronize(second));
  IS(word_at(word), 511);
}

static void an_executable_changes_only_when_it_is_updated(void) {
  CUDA_KERNEL_NODE_PARAMS given;
  CUgraphExecUpdateResultInfo info;
  CUgraph other;
  CUgraphNode empty;
  begin();
  CUgraphNode one = add_digit(graph, NULL, 1), two = add_digit(graph, one, 2);
  CUgraphExec executable = instantiate(graph);
  OK(cuGraphLaunch(executable, NULL));
  OK(cuGraphExecKernelNodeSetParams(executable, two, APPENDING(7)));
  IS(word_at(word), 12);
  IS(digits(executable), 17);
  OK(cuGraphKernelNodeGetParams(two, &given));
  IS(given.func == append && *(unsigned *)given.kernelParams[0] == 2, 1);
  OK(cuGraphNodeSetEnabled(executable, one, 0));
  IS(digits(executable), 7);
  OK(cuGraphNodeSetEnabled(executable, one, 1));

  /* The same shape, with its nodes made in the other order. */
  OK(cuGraphCreate(&other, 0));
  CUgraphNode last = add_digit(other, NULL, 4), first = add_digit(other, NULL, 3);
  FAILS(cuGraphExecUpdate(executable, other, &info), GRAPH_EXEC_UPDATE_FAILURE);
  IS(info.result, CU_GRAPH_EXEC_UPDATE_ERROR_TOPOLOGY_CHANGED);
  OK(cuGraphAddDependencies(other, &first, &last, NULL, 1));
  OK(cuGraphExecUpdate(executable, other, &info));
  IS(digits(executable), 34);
  OK(cuGraphDestroyNode(last));
  OK(cuGraphAddEmptyNode(&empty, other, &first, 1));
  FAILS(cuGraphExecUpdate(executable, other, &info), GRAPH_EXEC_UPDATE_FAILURE);
  IS(info.result == CU_GRAPH_EXEC_UPDATE_ERROR_NODE_TYPE_CHANGED && info.errorNode == empty, 1);
  IS(digits(executable), 34);
}

static void clones_and_children_are_copies(void) {
  CUgraph parent, clone, embedded;
  CUgraphNode child, found;
  begin();
  CUgraphNode two = add_digit(graph, add_digit(graph, NULL, 1), 2);
  OK(cuGraphCreate(&parent, 0));
  CUgraphNode five = add_digit(parent, NULL, 5);
  OK(cuGraphAddChildGraphNode(&child, parent, &five, 1, graph));
  add_digit(parent, child, 6);
  OK(cuGraphDestroyNode(two));
  OK(cuGraphClone(&clone, parent));
  OK(cuGraphNodeFindInClone(&found, child, clone));
  OK(cuGraphChildGraphNodeGetGraph(found, &embedded));
  FAILS(cuGraphDestroy(embedded), INVALID_VALUE);
  OK(cuGraphDestroyNode(child));
  IS(node_count(embedded), 2);
  IS(digits(instantiate(clone)), 5126);
  OK(cuGraphDebugDotPrint(clone, "graph.dot", 0));
  OK(system("test $(grep -c 'label=.append' graph.dot) = 4 && test $(grep -c -e '->' graph.dot) = 3"));
}

static void children_nest_only_so_deep(void) {
  CUgraphNode node;
  int depth = 0;
  begin();
  for (CUgraph parent; !cuGraphCreate(&parent, 0) && !cuGraphAddChildGraphNode(&node, parent, NULL, 0, graph); depth++)
    graph = parent;
  IS(depth, 64);
}

static void parameters_with_a_tag(void) {
  CUgraphNodeParams fill = {.type = CU_GRAPH_NODE_TYPE_MEMSET}, back, conditional = {.type = CU_GRAPH_NODE_TYPE_CONDITIONAL};
  CUgraphNode node;
  begin();
  fill.memset.dst = word, fill.memset.value = 1, fill.memset.elementSize = 2, fill.memset.width = 2, fill.memset.height = 1;
  OK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &fill));
  OK(cuGraphNodeGetParams(node, &back));
  IS(back.type == CU_GRAPH_NODE_TYPE_MEMSET && back.memset.width == 2, 1);
  back.memset.value = 3;
  OK(cuGraphNodeSetParams(node, &back));
  IS(digits(instantiate(graph)), 0x30003);
  FAILS(cuGraphNodeSetParams(add_digit(graph, NULL, 1), &back), INVALID_VALUE);
  FAILS(cuGraphAddNode(&node, graph, NULL, NULL, 0, &conditional), INVALID_VALUE);
}

static void a_capture_forks_and_joins(void) {
  CUstreamCaptureStatus status;
  unsigned result = 0;
  begin();
  CUstream first = new_stream(0), second = new_stream(0);
  CUevent event = new_event();
  OK(cuStreamBeginCapture(first, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(put_digit(first, 1));
  OK(cuEventRecord(event, first));
  OK(cuStreamWaitEvent(second, event, 0));
  OK(cuStreamIsCapturing(second, &status));
  IS(status, CU_STREAM_CAPTURE_STATUS_ACTIVE);
  OK(put_digit(second, 2));
  OK(cuEventRecord(event, second));
  OK(cuStreamWaitEvent(first, event, 0));
  OK(cuMemcpyDtoHAsync(&result, word, 4, first));
  OK(cuLaunchHostFunc(first, twice, &result));
  OK(cuStreamEndCapture(first, &graph));
  OK(cuStreamIsCapturing(second, &status));
  IS(status, CU_STREAM_CAPTURE_STATUS_NONE);
  IS(node_count(graph), 4);
  IS(word_at(word) | result, 0);
  IS(digits(instantiate(graph)), 12);
  IS(result, 24);
}

static void nodes_may_be_added_during_a_capture(void) {
  CUstreamCaptureStatus status;
  const CUgraphNode *last;
  size_t count;
  begin();
  CUstream stream = new_stream(0);
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(put_digit(stream, 1));
  OK(cuStreamGetCaptureInfo(stream, &status, NULL, &graph, &last, NULL, &count));
  IS(count, 1);
  CUgraphNode two = add_digit(graph, *last, 2);
  OK(cuStreamUpdateCaptureDependencies(stream, &two, NULL, 1, CU_STREAM_SET_CAPTURE_DEPENDENCIES));
  OK(put_digit(stream, 3));
  OK(cuStreamEndCapture(stream, &graph));
  IS(digits(instantiate(graph)), 123);
}

#define ENDS_CAPTURE(call, error) \
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL)); \
  FAILS(call, error); \
  FAILS(put_digit(stream, 1), STREAM_CAPTURE_INVALIDATED); \
  FAILS(cuStreamEndCapture(stream, &graph), STREAM_CAPTURE_INVALIDATED); \
  IS(graph, NULL)

static void what_a_capture_forbids(void) {
  CUdeviceptr more;
  begin();
  CUstream stream = new_stream(0), other = new_stream(0), busy = new_stream(CU_STREAM_NON_BLOCKING);
  CUevent event = new_event();
  FAILS(cuStreamBeginCapture(NULL, CU_STREAM_CAPTURE_MODE_GLOBAL), STREAM_CAPTURE_UNSUPPORTED);
  FAILS(cuStreamEndCapture(stream, &graph), ILLEGAL_STATE);
  ENDS_CAPTURE(cuStreamSynchronize(stream), STREAM_CAPTURE_UNSUPPORTED);
  ENDS_CAPTURE(cuCtxSynchronize(), STREAM_CAPTURE_UNSUPPORTED);
  ENDS_CAPTURE(cuMemAlloc(&more, 4), STREAM_CAPTURE_UNSUPPORTED);
  ENDS_CAPTURE(put_digit(NULL, 1), STREAM_CAPTURE_IMPLICIT);
  ENDS_CAPTURE((cuEventRecord(event, stream), cuEventQuery(event)), CAPTURED_EVENT);
  ENDS_CAPTURE((cuEventRecord(event, stream), cuStreamWaitEvent(other, event, 0), cuStreamEndCapture(other, &graph)),
               STREAM_CAPTURE_UNMATCHED);
  volatile unsigned *gate = hold_up(busy);
  OK(cuEventRecord(event, busy));
  ENDS_CAPTURE(cuStreamWaitEvent(stream, event, 0), STREAM_CAPTURE_ISOLATION);
  *gate = 1;

  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_RELAXED));
  OK(cuMemAlloc(&more, 4) | cuEventRecord(event, stream));
  OK(cuStreamWaitEvent(other, event, 0));
  OK(put_digit(other, 1));
  FAILS(cuStreamEndCapture(stream, &graph), STREAM_CAPTURE_UNJOINED);
  IS(word_at(word), 0);
}

static void events_link_graphs_to_other_work(void) {
  CUgraph second;
  CUgraphNode wait;
  begin();
  CUstream one = new_stream(0), other = new_stream(0);
  CUevent event = new_event();
  OK(cuStreamBeginCapture(one, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(put_digit(one, 1));
  OK(cuEventRecordWithFlags(event, one, CU_EVENT_RECORD_EXTERNAL));
  OK(cuStreamEndCapture(one, &graph) | cuGraphCreate(&second, 0));
  OK(cuGraphAddEventWaitNode(&wait, second, NULL, 0, event));
  add_digit(second, wait, 2);
  OK(cuGraphLaunch(instantiate(graph), one));
  OK(cuGraphLaunch(instantiate(second), other));
  IS(word_at(word), 12);
}

static cuuint64_t graph_bytes(void) {
  cuuint64_t bytes;
  OK(cuDeviceGetGraphMemAttribute(0, CU_GRAPH_MEM_ATTR_USED_MEM_CURRENT, &bytes));
  return bytes;
}

static void a_graph_has_memory_only_while_it_runs(void) {
  CUdeviceptr scratch;
  CUgraph clone;
  CUgraphExec second;
  begin();
  CUstream stream = new_stream(0);
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuMemAllocAsync(&scratch, 4, stream));
  OK(cuMemsetD32Async(scratch, 8, 1, stream));
  OK(launch("add", stream, 1, scratch));
  OK(cuMemcpyAsync(word, scratch, 4, stream));
  FAILS(cuMemFreeAsync(word, stream), INVALID_VALUE);
  OK(cuMemFreeAsync(scratch, stream));
  OK(cuStreamEndCapture(stream, &graph));
  CUgraphExec executable = instantiate(graph);
  FAILS(cuGraphClone(&clone, graph), NOT_SUPPORTED);
  FAILS(cuGraphInstantiate(&second, graph, 0), NOT_SUPPORTED);
  IS(digits(executable) + digits(executable), 18);
  IS(graph_bytes(), 0);
  OK(launch("add", NULL, 1, scratch));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void memory_that_a_graph_leaves_must_be_freed(void) {
  CUgraphNodeParams allocate = {.type = CU_GRAPH_NODE_TYPE_MEM_ALLOC};
  CUgraphNode node;
  CUgraph freeing;
  CUgraphExec executable;
  begin();
  allocate.alloc.poolProps.allocType = CU_MEM_ALLOCATION_TYPE_PINNED;
  allocate.alloc.poolProps.location.type = CU_MEM_LOCATION_TYPE_DEVICE;
  allocate.alloc.bytesize = 400;
  OK(cuGraphAddNode(&node, graph, NULL, NULL, 0, &allocate) | cuGraphCreate(&freeing, 0));
  word = allocate.alloc.dptr;
  OK(cuGraphAddMemFreeNode(&node, freeing, NULL, 0, word));
  CUgraphExec free_it = instantiate(freeing);
  executable = instantiate(graph);
  FAILS(cuGraphLaunch(free_it, NULL), INVALID_VALUE);
  OK(cuGraphLaunch(executable, NULL));
  FAILS(cuGraphLaunch(executable, NULL), INVALID_VALUE);
  IS(graph_bytes(), 400);
  OK(cuGraphLaunch(free_it, NULL));
  OK(cuGraphLaunch(executable, NULL));
  OK(cuMemFreeAsync(word, NULL));
  OK(cuGraphExecDestroy(executable));
  OK(cuGraphInstantiate(&executable, graph, CUDA_GRAPH_INSTANTIATE_FLAG_AUTO_FREE_ON_LAUNCH));
  for (int round = 0; round < 2; round++) OK(cuGraphLaunch(executable, NULL));
  OK(cuGraphExecDestroy(executable) | cuGraphDestroy(graph) | cuMemsetD32(word, 3, 100));
  IS(word_at(word + 396), 3);
  OK(cuMemFree(word));
  IS(graph_bytes(), 0);
}

static void a_copy_from_freed_memory_is_a_fault(void) {
  begin();
  CUdeviceptr gone = new_word(1);
  CUstream stream = new_stream(0);
  OK(cuStreamBeginCapture(stream, CU_STREAM_CAPTURE_MODE_GLOBAL));
  OK(cuMemcpyAsync(word, gone, 4, stream));
  OK(cuStreamEndCapture(stream, &graph));
  OK(cuMemFree(gone));
  OK(cuGraphLaunch(instantiate(graph), stream));
  FAILS(cuCtxSynchronize(), ILLEGAL_ADDRESS);
}

static void an_object_lasts_until_its_last_launch_ends(void) {
  static volatile unsigned life = 1;
  CUuserObject object;
  begin();
  OK(cuUserObjectCreate(&object, (void *)&life, twice, 1, CU_USER_OBJECT_NO_DESTRUCTOR_SYNC));
  OK(cuGraphRetainUserObject(graph, object, 1, CU_GRAPH_USER_OBJECT_MOVE));
  FAILS(cuUserObjectRelease(object, 1), INVALID_VALUE);
  CUgraphExec executable = instantiate(graph);
  volatile unsigned *gate = hold_up(NULL);
  OK(cuGraphLaunch(executable, NULL));
  OK(cuGraphExecDestroy(executable) | cuGraphDestroy(graph));
  usleep(20000);
  IS(life, 1);
  *gate = 1;
  OK(cuCtxSynchronize());
  while (life != 2) usleep(100);
}

static void a_long_chain(void) {
  CUgraphNode node, last = NULL;
  begin();
  for (int i = 0; i < 100000; i++, last = node) OK(cuGraphAddEmptyNode(&node, graph, &last, last != NULL));
  add_digit(graph, last, 4);
  IS(digits(instantiate(graph)), 4);
}

MAIN(CASE(each_kind_of_node_runs_in_its_turn), CASE(edges_decide_the_order), CASE(launches_of_one_executable_take_turns),
     CASE(an_executable_changes_only_when_it_is_updated), CASE(clones_and_children_are_copies),
     CASE(children_nest_only_so_deep), CASE(parameters_with_a_tag), CASE(a_capture_forks_and_joins),
     CASE(nodes_may_be_added_during_a_capture), CASE(what_a_capture_forbids), CASE(events_link_graphs_to_other_work),
     CASE(a_graph_has_memory_only_while_it_runs), CASE(memory_that_a_graph_leaves_must_be_freed),
     CASE(a_copy_from_freed_memory_is_a_fault), CASE(an_object_lasts_until_its_last_launch_ends), CASE(a_long_chain))
