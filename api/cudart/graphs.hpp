// What stream capture needs of graphs.
#pragma once

#include "api/cudart/runtime.hpp"

namespace gpulib::cudart {

cudaGraph_t create_graph();
/// Adds a node that follows the graph's last.
void append_node(cudaGraph_t graph, Work work);

}  // namespace gpulib::cudart
