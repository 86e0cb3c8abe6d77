#include "backends/cuda/module.hpp"

#include <elf.h>

#include <cstring>

#include "core/base/diagnostics.hpp"
#include "core/base/disk_cache.hpp"
#include "core/base/nvrtc.hpp"
#include "core/ptx/lexer.hpp"

namespace gpulib::cuda {
namespace {

/// Gives every floating add, sub and mul an explicit rounding. The driver may otherwise fuse them
/// as it sees fit, and the same PTX would give other answers on other GPUs and on the CPU.
std::string pin_rounding(std::string_view ptx, const std::string& origin) {
  std::string pinned;
  const char* copied = ptx.data();
  for (ptx::Lexer lexer(ptx, origin); !lexer.at(ptx::Token::Kind::end);) {
    const std::string_view opcode = lexer.take().text;
    if (opcode != "add" && opcode != "sub" && opcode != "mul") continue;
    bool rounded = false, floating = false;
    while (lexer.at(ptx::Token::Kind::directive)) {
      const std::string_view modifier = lexer.take().text;
      rounded |= modifier.size() == 3 && modifier[1] == 'r';
      floating = modifier.starts_with(".f") || modifier.starts_with(".bf");
    }
    if (!floating || rounded) continue;
    pinned.append(copied, opcode.end()).append(".rn");
    copied = opcode.end();
  }
  return pinned.append(copied, ptx.end());
}

/// Has the driver compile PTX to a cubin, which unlike its own cache we can keep and count.
std::string assemble(const Gpu& gpu, std::string ptx, const std::string& origin) {
  const Driver& api = driver();
  std::array<char, 4096> log{};
  int options[] = {jit_error_log, jit_error_log_size};
  void* values[] = {log.data(), pointer_to(log.size() - 1)};
  Handle link = nullptr;
  gpu.check(api.cuLinkCreate(std::size(options), options, values, &link));
  const std::unique_ptr<void, int (*)(Handle)> owner(link, api.cuLinkDestroy);
  trace("compiling {} with the driver", origin);
  void* cubin = nullptr;
  size_t size = 0;
  int result = api.cuLinkAddData(link, jit_input_ptx, ptx.data(), ptx.size() + 1, origin.c_str(), 0,
                                 nullptr, nullptr);
  if (result == 0) result = api.cuLinkComplete(link, &cubin, &size);
  if (result == error_ptx_version) {
    ptx::Lexer header(ptx, origin);
    header.take();
    fail(GPULIB_ERROR_UNSUPPORTED,
         "{} has PTX version {}, which this driver, for CUDA {}.{}, cannot read. Update the "
         "driver, compile "
         "with an older Toolkit, or load the CUDA C++ source.\n{}",
         origin, header.take().text, api.version / 1000, api.version % 1000 / 10, log.data());
  }
  if (result != 0 && log[0] != '\0')
    fail(GPULIB_ERROR_COMPILE, "the driver cannot compile {}:\n{}", origin, log.data());
  gpu.check(result);
  return {static_cast<const char*>(cubin), size};
}

template <typename T>
T read_at(std::string_view image, uint64_t offset) {
  T value{};
  if (offset <= image.size() && sizeof value <= image.size() - offset)
    std::memcpy(&value, image.data() + offset, sizeof value);
  return value;
}

/// The driver is not told an image's size, so it would read past the end of a truncated one.
bool is_whole(int format, std::string_view image) {
  const auto holds = [&](uint64_t offset, uint64_t bytes) {
    return offset <= image.size() && bytes <= image.size() - offset;
  };
  if (format == GPULIB_FORMAT_FATBIN)
    return holds(0, 16) && holds(read_at<uint16_t>(image, 6), read_at<uint64_t>(image, 8));
  const auto header = read_at<Elf64_Ehdr>(image, 0);
  if (header.e_shnum == 0 || !holds(header.e_shoff, header.e_shnum * sizeof(Elf64_Shdr)))
    return false;
  return holds(header.e_phoff, header.e_phnum * sizeof(Elf64_Phdr));
}

class CudaFunction final : public Function {
 public:
  CudaFunction(Gpu& gpu, Handle handle, const std::string& name)
      : gpu_(gpu), handle_(handle), name_(gpu.keep_name(name)) {
    properties_ = {attribute(function_max_threads), attribute(function_static_shared)};
  }

  gpulib_function_properties properties() const override { return properties_; }

  void launch(const gpulib_launch& launch, void* const* arguments, Stream* stream) override {
    const Gpu::Scope scope(gpu_);
    if (launch.shared_bytes > 0 && !shared_unlocked_) {
      const auto room =
          static_cast<int>(gpu_.properties().max_shared_bytes - properties_.static_shared_bytes);
      gpu_.check(driver().cuFuncSetAttribute(handle_, function_max_dynamic_shared, room));
      shared_unlocked_ = true;
    }
    const auto dim3 = [](const int64_t* extents) {
      return Dim3{extents[0], extents[1], extents[2]};
    };
    gpu_.launch(handle_, name_, dim3(launch.grid), dim3(launch.block), launch.shared_bytes,
                arguments, CudaStream::handle_of(stream));
  }

 private:
  int attribute(int which) const {
    int value = 0;
    gpu_.check(driver().cuFuncGetAttribute(&value, which, handle_));
    return value;
  }

  Gpu& gpu_;
  Handle handle_;
  const char* name_;
  gpulib_function_properties properties_{};
  bool shared_unlocked_ = false;
};

}  // namespace

CudaModule::CudaModule(Gpu& gpu, int format, std::string_view image, const std::string& origin)
    : gpu_(gpu) {
  const Gpu::Scope scope(gpu);
  const int capability = gpu.properties().compute_capability;
  std::string binary(image);
  if (format == GPULIB_FORMAT_PTX) {
    const std::string ptx = pin_rounding(image, origin);
    binary = compile_cached(Hash().add("cubin").add(driver().version).add(capability).add(ptx),
                            [&] { return assemble(gpu, ptx, origin); });
  } else if (!is_whole(format, image)) {
    fail(GPULIB_ERROR_COMPILE, "{} is cut short", origin);
  }
  const int result = driver().cuModuleLoadData(&handle_, binary.data());
  if (result == error_invalid_image || result == error_no_binary) {
    fail(GPULIB_ERROR_COMPILE, "{} has no valid code for this GPU, which is sm_{}: {}", origin,
         capability, describe_result(result));
  }
  gpu.check(result);
}

CudaModule::~CudaModule() {
  gpu_.quietly([&] {
    driver().cuCtxSynchronize();
    driver().cuModuleUnload(handle_);
  });
}

std::unique_ptr<CudaModule> CudaModule::compile(Gpu& gpu, std::string source) {
  const int capability = gpu.properties().compute_capability;
  nvrtc::Request request{.source = std::move(source),
                         .file_name = "gpulib_array.cu",
                         .options = {"--std=c++17"},
                         .compute_capability = capability,
                         .machine_code = nvrtc::knows(capability)};
  if (nvrtc::version() >= 130) request.options.emplace_back("--minimal");  // it compiles sooner
  return std::make_unique<CudaModule>(
      gpu, request.machine_code ? GPULIB_FORMAT_CUBIN : GPULIB_FORMAT_PTX,
      nvrtc::compile(request).image, request.file_name);
}

Handle CudaModule::find_function(const std::string& name) const {
  Handle function = nullptr;
  gpu_.check(driver().cuModuleGetFunction(&function, handle_, name.c_str()));
  return function;
}

std::unique_ptr<Function> CudaModule::load_function(const std::string& name) {
  const Gpu::Scope scope(gpu_);
  return std::make_unique<CudaFunction>(gpu_, find_function(name), name);
}

Variable CudaModule::find_variable(const std::string& name) {
  const Gpu::Scope scope(gpu_);
  DevicePointer address = 0;
  size_t bytes = 0;
  const int result = driver().cuModuleGetGlobal(&address, &bytes, handle_, name.c_str());
  if (result == error_not_found) fail(GPULIB_ERROR_NAME, "there is no variable '{}'", name);
  gpu_.check(result);
  return {address, static_cast<int64_t>(bytes)};
}

gpulib_kernel_description CudaModule::describe_kernel(int index) {
  const Gpu::Scope scope(gpu_);
  const Driver& api = driver();
  if (!api.cuFuncGetParamInfo)
    fail(GPULIB_ERROR_UNSUPPORTED, "cubins and fat binaries need a driver for CUDA 12.4 or later");
  if (functions_.empty()) {
    unsigned count = 0;
    gpu_.check(api.cuModuleGetFunctionCount(&count, handle_));
    functions_.resize(count);
    parameter_sizes_.resize(count);
    if (count > 0) gpu_.check(api.cuModuleEnumerateFunctions(functions_.data(), count, handle_));
  }
  if (index >= std::ssize(functions_)) return {};
  const char* name = nullptr;
  gpu_.check(api.cuFuncLoad(functions_[index]));
  gpu_.check(api.cuFuncGetName(&name, functions_[index]));
  std::vector<int64_t>& sizes = parameter_sizes_[index];
  size_t offset = 0, size = 0;
  while (api.cuFuncGetParamInfo(functions_[index], sizes.size(), &offset, &size) == 0)
    sizes.push_back(static_cast<int64_t>(size));
  return {name, sizes.data(), static_cast<int32_t>(sizes.size())};
}

}  // namespace gpulib::cuda
