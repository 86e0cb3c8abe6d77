#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include <CL/cl.h>

#include <memory>

#include "tools/bench/workloads.hpp"

namespace gpulib::bench {

struct OpenClDevice {
  std::string platform;
  cl_device_id id;
};

/// The CPU device of each platform that has one.
std::vector<OpenClDevice> opencl_devices();

/// A workload on an OpenCL runtime, at its default settings.
class OpenClWorkload {
 public:
  OpenClWorkload(const Workload& workload, const OpenClDevice& device,
                 const std::string& source_path);
  void run() const;
  Data download(size_t position) const;

 private:
  const Workload& workload_;
  std::shared_ptr<_cl_context> context_;
  std::shared_ptr<_cl_command_queue> queue_;
  std::shared_ptr<_cl_kernel> kernel_;
  std::vector<std::shared_ptr<_cl_mem>> buffers_;
};

}  // namespace gpulib::bench
