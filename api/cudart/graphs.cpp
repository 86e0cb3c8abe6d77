// Graphs. A launch does the nodes' work one after another, in an order that their edges allow.
#include "api/cudart/graphs.hpp"

#include <algorithm>
#include <map>
#include <set>
#include <span>

#include "api/cudart/memory.hpp"

namespace gpulib::cudart {
namespace {

struct Node {
  Work work;
  std::vector<cudaGraphNode_t> dependencies;
};

/// Handles rise, so the nodes are in the order in which they were added.
using Graph = std::map<cudaGraphNode_t, Node>;

struct Executable {
  std::vector<cudaGraphNode_t> nodes;
  /// Replaced, never changed, since a host node lets other threads in during a launch.
  std::shared_ptr<const std::vector<Work>> steps;
};

struct Graphs {
  Table<cudaGraph_t, Graph> graphs;
  Table<cudaGraphNode_t, cudaGraph_t> owners;
  Table<cudaGraphExec_t, Executable> executables;
};

Graph& find(cudaGraph_t graph) { return lasting<Graphs>().graphs[graph]; }
Node& find(cudaGraphNode_t node) { return find(lasting<Graphs>().owners[node]).at(node); }
Executable& find(cudaGraphExec_t executable) { return lasting<Graphs>().executables[executable]; }

cudaGraphNode_t add_node(cudaGraph_t graph, std::span<const cudaGraphNode_t> dependencies,
                         Work work) {
  Graph& nodes = find(graph);
  for (const cudaGraphNode_t earlier : dependencies) require(nodes.contains(earlier));
  const cudaGraphNode_t node = lasting<Graphs>().owners.add(graph);
  nodes[node] = {std::move(work), {dependencies.begin(), dependencies.end()}};
  return node;
}

Executable in_order(const Graph& graph) {
  std::map<cudaGraphNode_t, std::vector<cudaGraphNode_t>> followers;
  std::map<cudaGraphNode_t, size_t> awaited;
  std::set<cudaGraphNode_t> ready;
  for (const auto& [handle, node] : graph) {
    for (const cudaGraphNode_t earlier : node.dependencies) followers[earlier].push_back(handle);
    if ((awaited[handle] = node.dependencies.size()) == 0) ready.insert(handle);
  }
  Executable ordered;
  std::vector<Work> steps;
  while (!ready.empty()) {
    const cudaGraphNode_t next = ready.extract(ready.begin()).value();
    ordered.nodes.push_back(next);
    steps.push_back(graph.at(next).work);
    for (const cudaGraphNode_t later : followers[next]) {
      if (--awaited[later] == 0) ready.insert(later);
    }
  }
  require(steps.size() == graph.size());  // or there is a cycle
  ordered.steps = std::make_shared<const std::vector<Work>>(std::move(steps));
  return ordered;
}

Work work_of(const Executable& executable) {
  return [steps = executable.steps] {
    for (const Work& step : *steps) step();
  };
}
Work work_of(const cudaKernelNodeParams& launch) {
  if (launch.extra) refuse(cudaErrorNotSupported, "a kernel node's `extra` is not supported");
  return launch_work(launch.func, launch.gridDim, launch.blockDim, launch.kernelParams,
                     launch.sharedMemBytes);
}
Work work_of(const cudaMemcpy3DParms& copy) { return copy_work(copy); }
Work work_of(const cudaMemsetParams& fill) { return fill_work(fill); }
Work work_of(const cudaHostNodeParams& call) {
  require(call.fn != nullptr);
  return host_work([call] { call.fn(call.userData); });
}

cudaError_t add(cudaGraphNode_t* node, cudaGraph_t graph, const cudaGraphNode_t* dependencies,
                size_t count, const std::function<Work()>& make_work) {
  return entry([&] {
    require(node && (dependencies || count == 0));
    *node = add_node(graph, {dependencies, count}, make_work());
  });
}

void replace(cudaGraphExec_t handle, cudaGraphNode_t node, Work work) {
  Executable& executable = find(handle);
  const auto place = std::ranges::find(executable.nodes, node);
  require(place != executable.nodes.end());
  std::vector<Work> steps = *executable.steps;
  steps[place - executable.nodes.begin()] = std::move(work);
  executable.steps = std::make_shared<const std::vector<Work>>(std::move(steps));
}

}  // namespace

cudaGraph_t create_graph() { return lasting<Graphs>().graphs.add({}); }

void append_node(cudaGraph_t graph, Work work) {
  const Graph& nodes = find(graph);
  add_node(graph, {nodes.empty() ? nullptr : &nodes.rbegin()->first, nodes.empty() ? 0U : 1U},
           std::move(work));
}

void forget_graphs() {
  lasting<Graphs>().graphs.all().clear();
  lasting<Graphs>().owners.all().clear();
  lasting<Graphs>().executables.all().clear();
}

}  // namespace gpulib::cudart

using namespace gpulib::cudart;

cudaError_t cudaGraphCreate(cudaGraph_t* graph, unsigned) {
  return entry([&] { required(graph) = create_graph(); });
}
cudaError_t cudaGraphDestroy(cudaGraph_t graph) {
  return entry([&] {
    for (const auto& [handle, node] : find(graph)) lasting<Graphs>().owners.remove(handle);
    lasting<Graphs>().graphs.remove(graph);
  });
}
cudaError_t cudaGraphClone(cudaGraph_t* clone, cudaGraph_t graph) {
  return entry([&] {
    const Graph& original = find(graph);
    required(clone) = create_graph();
    std::map<cudaGraphNode_t, cudaGraphNode_t> twins;
    for (const auto& [handle, node] : original) twins[handle] = add_node(*clone, {}, node.work);
    for (const auto& [handle, node] : original) {
      for (const cudaGraphNode_t earlier : node.dependencies)
        find(twins[handle]).dependencies.push_back(twins[earlier]);
    }
  });
}
cudaError_t cudaGraphGetNodes(cudaGraph_t graph, cudaGraphNode_t* nodes, size_t* count) {
  return entry([&] {
    const size_t room = nodes ? required(count) : 0;
    std::fill_n(nodes, room, nullptr);
    auto next = find(graph).begin();
    required(count) = nodes ? std::min(room, find(graph).size()) : find(graph).size();
    for (size_t i = 0; nodes && i < *count; ++i) nodes[i] = next++->first;
  });
}
cudaError_t cudaGraphAddDependencies(cudaGraph_t graph, const cudaGraphNode_t* from,
                                     const cudaGraphNode_t* to, const cudaGraphEdgeData*,
                                     size_t count) {
  return entry([&] {
    for (size_t i = 0; i < count; ++i) {
      require(from && to && find(graph).contains(from[i]) && find(graph).contains(to[i]));
      find(to[i]).dependencies.push_back(from[i]);
    }
  });
}

#define GPULIB_NODE_KIND(Kind, Parameters)                                                         \
  cudaError_t cudaGraphAdd##Kind##Node(cudaGraphNode_t* node, cudaGraph_t graph,                   \
                                       const cudaGraphNode_t* dependencies, size_t count,          \
                                       const Parameters* given) {                                  \
    return add(node, graph, dependencies, count, [&] { return work_of(required(given)); });        \
  }                                                                                                \
  cudaError_t cudaGraph##Kind##NodeSetParams(cudaGraphNode_t node, const Parameters* given) {      \
    return entry([&] { find(node).work = work_of(required(given)); });                             \
  }                                                                                                \
  cudaError_t cudaGraphExec##Kind##NodeSetParams(cudaGraphExec_t executable, cudaGraphNode_t node, \
                                                 const Parameters* given) {                        \
    return entry([&] { replace(executable, node, work_of(required(given))); });                    \
  }
GPULIB_NODE_KIND(Kernel, cudaKernelNodeParams)
GPULIB_NODE_KIND(Memcpy, cudaMemcpy3DParms)
GPULIB_NODE_KIND(Memset, cudaMemsetParams)
GPULIB_NODE_KIND(Host, cudaHostNodeParams)
#undef GPULIB_NODE_KIND

cudaError_t cudaGraphAddMemcpyNode1D(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* dependencies, size_t count, void* to,
                                     const void* from, size_t bytes, cudaMemcpyKind kind) {
  return add(node, graph, dependencies, count, [&] { return copy_work(to, from, bytes, kind); });
}
cudaError_t cudaGraphAddEmptyNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                  const cudaGraphNode_t* dependencies, size_t count) {
  return add(node, graph, dependencies, count, [] { return [] {}; });
}
cudaError_t cudaGraphAddChildGraphNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                       const cudaGraphNode_t* dependencies, size_t count,
                                       cudaGraph_t child) {
  return add(node, graph, dependencies, count, [&] { return work_of(in_order(find(child))); });
}
cudaError_t cudaGraphAddMemAllocNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                     const cudaGraphNode_t* dependencies, size_t count,
                                     cudaMemAllocNodeParams* given) {
  return add(node, graph, dependencies, count, [&] {
    required(given);
    return allocation_work(given->dptr, given->bytesize);
  });
}
cudaError_t cudaGraphAddMemFreeNode(cudaGraphNode_t* node, cudaGraph_t graph,
                                    const cudaGraphNode_t* dependencies, size_t count,
                                    void* pointer) {
  return add(node, graph, dependencies, count, [&] { return release_work(pointer); });
}

cudaError_t cudaGraphInstantiate(cudaGraphExec_t* executable, cudaGraph_t graph,
                                 unsigned long long) {
  return entry(
      [&] { required(executable) = lasting<Graphs>().executables.add(in_order(find(graph))); });
}
cudaError_t cudaGraphInstantiateWithFlags(cudaGraphExec_t* executable, cudaGraph_t graph,
                                          unsigned long long flags) {
  return cudaGraphInstantiate(executable, graph, flags);
}
cudaError_t cudaGraphExecUpdate(cudaGraphExec_t executable, cudaGraph_t graph,
                                cudaGraphExecUpdateResultInfo* outcome) {
  return entry([&] {
    const Executable updated = in_order(find(graph));
    const bool fits = updated.nodes.size() == find(executable).nodes.size();
    required(outcome) = {fits ? cudaGraphExecUpdateSuccess
                              : cudaGraphExecUpdateErrorTopologyChanged};
    require(fits, cudaErrorGraphExecUpdateFailure);
    find(executable).steps = updated.steps;
  });
}
cudaError_t cudaGraphUpload(cudaGraphExec_t executable, cudaStream_t) {
  return entry([&] { find(executable); });
}
cudaError_t cudaGraphLaunch(cudaGraphExec_t executable, cudaStream_t stream) {
  return entry([&] { submit(stream, work_of(find(executable))); });
}
cudaError_t cudaGraphExecDestroy(cudaGraphExec_t executable) {
  return entry([&] { lasting<Graphs>().executables.remove(executable); });
}
