#include "tools/bench/opencl.hpp"

#include <fstream>

namespace gpulib::bench {
namespace {

void check(cl_int status) {
  if (status != CL_SUCCESS)
    throw std::runtime_error("OpenCL failed with status " + std::to_string(status));
}

template <typename Create, typename Release, typename... Args>
auto own(Create create, Release release, Args... args) {
  cl_int status = CL_SUCCESS;
  auto* object = create(args..., &status);
  check(status);
  return std::shared_ptr<std::remove_pointer_t<decltype(object)>>(object, release);
}

std::pair<void*, size_t> bytes_of(Data& data) {
  return std::visit(
      [](auto& values) {
        return std::pair<void*, size_t>(values.data(), values.size() * sizeof values[0]);
      },
      data);
}

}  // namespace

std::vector<OpenClDevice> opencl_devices() {
  std::array<cl_platform_id, 16> platforms{};
  cl_uint count = 0;
  clGetPlatformIDs(platforms.size(), platforms.data(), &count);
  std::vector<OpenClDevice> devices;
  for (cl_uint i = 0; i < count; ++i) {
    std::array<char, 256> name{};
    cl_device_id id = nullptr;
    check(clGetPlatformInfo(platforms[i], CL_PLATFORM_NAME, name.size(), name.data(), nullptr));
    if (clGetDeviceIDs(platforms[i], CL_DEVICE_TYPE_CPU, 1, &id, nullptr) == CL_SUCCESS)
      devices.push_back({name.data(), id});
  }
  return devices;
}

OpenClWorkload::OpenClWorkload(const Workload& workload, const OpenClDevice& device,
                               const std::string& source_path)
    : workload_(workload),
      context_(own(clCreateContext, clReleaseContext, nullptr, 1, &device.id, nullptr, nullptr)),
      queue_(own(clCreateCommandQueue, clReleaseCommandQueue, context_.get(), device.id, 0)) {
  std::ifstream file(source_path);
  const std::string source(std::istreambuf_iterator<char>(file), {});
  const char* text = source.c_str();
  const auto program =
      own(clCreateProgramWithSource, clReleaseProgram, context_.get(), 1, &text, nullptr);
  check(clBuildProgram(program.get(), 1, &device.id, "", nullptr, nullptr));
  cl_kernel kernel = nullptr;
  check(clCreateKernelsInProgram(program.get(), 1, &kernel, nullptr));
  kernel_.reset(kernel, clReleaseKernel);

  for (Argument argument : workload.arguments) {
    const auto position = static_cast<cl_uint>(buffers_.size());
    auto& buffer = buffers_.emplace_back();
    if (Data* data = std::get_if<Data>(&argument)) {
      const auto [pointer, size] = bytes_of(*data);
      buffer = own(clCreateBuffer, clReleaseMemObject, context_.get(), CL_MEM_COPY_HOST_PTR, size,
                   pointer);
      cl_mem memory = buffer.get();
      check(clSetKernelArg(kernel, position, sizeof(cl_mem), &memory));
    } else {
      std::visit(
          [&](const auto& number) {
            check(clSetKernelArg(kernel, position, sizeof number, &number));
          },
          argument);
    }
  }
}

void OpenClWorkload::run() const {
  std::array<size_t, 3> global{}, local{};
  for (int d = 0; d < 3; ++d)
    global[d] = workload_.launch.grid[d] * (local[d] = workload_.launch.block[d]);
  check(clEnqueueNDRangeKernel(queue_.get(), kernel_.get(), 3, nullptr, global.data(), local.data(),
                               0, nullptr, nullptr));
  check(clFinish(queue_.get()));
}

Data OpenClWorkload::download(size_t position) const {
  Data data = std::get<Data>(workload_.arguments[position]);
  const auto [pointer, size] = bytes_of(data);
  check(clEnqueueReadBuffer(queue_.get(), buffers_[position].get(), CL_TRUE, 0, size, pointer, 0,
                            nullptr, nullptr));
  return data;
}

}  // namespace gpulib::bench
