// Error codes, their names, and the rules for how long they last.
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cstdio>
#include <cstdlib>
#include <map>

#include "api/cudart/runtime.hpp"

namespace gpulib::cudart {
namespace {

thread_local cudaError_t last_error = cudaSuccess;
std::atomic<cudaError_t> fault = cudaSuccess;
std::atomic<bool> has_faulted = false;

// Programs often ignore errors, so a finding must fail the process by itself. This is registered
// before any of the program's handlers, and so runs after them.
const int exit_handler = on_exit(
    [](int status, void*) {
      const std::string_view checking = std::getenv("GPULIB_CHECK") ?: "";
      if (status != 0 || !has_faulted || checking.empty() || checking == "0") return;
      std::fflush(nullptr);
      _exit(EXIT_FAILURE);
    },
    nullptr);

cudaError_t code_of(const client::Failure& failure) {
  switch (failure.status) {
    case GPULIB_ERROR_MEMORY: return cudaErrorMemoryAllocation;
    case GPULIB_ERROR_VALUE: return cudaErrorInvalidValue;
    case GPULIB_ERROR_DEVICE_LOST:
      if (fault == cudaSuccess) keep_fault(failure.what());
      return fault;
    default: report(failure.what());
  }
  switch (failure.status) {
    case GPULIB_ERROR_COMPILE: return cudaErrorInvalidPtx;
    case GPULIB_ERROR_NAME: return cudaErrorSymbolNotFound;
    case GPULIB_ERROR_UNSUPPORTED: return cudaErrorNotSupported;
    case GPULIB_ERROR_BACKEND: return cudaErrorNoDevice;
    default: return cudaErrorUnknown;
  }
}

struct Description {
  const char* name;
  std::string meaning;
};

/// "cudaErrorInvalidPtx" becomes "invalid ptx".
std::string in_words(std::string_view name) {
  std::string words;
  for (const char letter : name.substr(std::string_view("cudaError").size())) {
    const bool starts_word = letter >= 'A' && letter <= 'Z';
    if (starts_word && !words.empty()) words += ' ';
    words += starts_word ? static_cast<char>(letter - 'A' + 'a') : letter;
  }
  return words;
}

struct Descriptions : std::map<cudaError_t, Description> {
  Descriptions() {
#define GPULIB_CUDA_ERROR(name) emplace(name, Description{#name, in_words(#name)});
#include "cuda_errors.inc"
#undef GPULIB_CUDA_ERROR
    // Scripts look for CUDA's wording of the common ones.
    emplace(cudaSuccess, Description{"cudaSuccess", "no error"});
    at(cudaErrorInvalidValue).meaning = "invalid argument";
    at(cudaErrorMemoryAllocation).meaning = "out of memory";
    at(cudaErrorInvalidConfiguration).meaning = "invalid configuration argument";
    at(cudaErrorInvalidDevice).meaning = "invalid device ordinal";
    at(cudaErrorIllegalAddress).meaning = "an illegal memory access was encountered";
    at(cudaErrorAssert).meaning = "device-side assert triggered";
  }
};

const Description* describe(cudaError_t error) {
  const auto found = lasting<Descriptions>().find(error);
  return found == lasting<Descriptions>().end() ? nullptr : &found->second;
}

}  // namespace

void report(std::string_view message) {
  std::fprintf(stderr, "gpulib: %.*s\n", static_cast<int>(message.size()), message.data());
}

void refuse(cudaError_t code, std::string_view message) {
  report(message);
  throw Refusal{code};
}

std::mutex& runtime_mutex() { return lasting<std::mutex>(); }

cudaError_t inquiry(const std::function<void()>& body) noexcept {
  try {
    const std::scoped_lock lock(runtime_mutex());
    body();
    return cudaSuccess;
  } catch (const Refusal& refusal) {
    return refusal.code == cudaErrorNotReady ? refusal.code : last_error = refusal.code;
  } catch (const client::Failure& failure) {
    return last_error = code_of(failure);
  } catch (const std::bad_alloc&) {
    return last_error = cudaErrorMemoryAllocation;
  } catch (const std::exception& error) {
    report(error.what());
    return last_error = cudaErrorUnknown;
  }
}

cudaError_t entry(const std::function<void()>& body) noexcept {
  return fault != cudaSuccess ? last_error = fault : inquiry(body);
}

void keep_fault(std::string_view message) {
  report(message);
  constexpr std::pair<std::string_view, cudaError_t> causes[] = {
      {"assert", cudaErrorAssert},
      {"misaligned", cudaErrorMisalignedAddress},
      {"address", cudaErrorIllegalAddress},
      {"illegal memory", cudaErrorIllegalAddress}};
  // The cause follows the names, which could contain these words too.
  const size_t thread = message.find("thread (");
  const std::string_view cause = message.substr(thread == std::string_view::npos ? 0 : thread);
  const auto found = std::ranges::find_if(causes, [&](const auto& known) {
    return cause.substr(0, cause.rfind(" (")).contains(known.first);
  });
  fault = found == std::end(causes) ? cudaErrorLaunchFailure : found->second;
  has_faulted = true;
}

void clear_fault() { fault = last_error = cudaSuccess; }

}  // namespace gpulib::cudart

using namespace gpulib::cudart;

cudaError_t cudaPeekAtLastError() { return last_error; }
cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

const char* cudaGetErrorName(cudaError_t error) {
  return describe(error) ? describe(error)->name : "unrecognized error code";
}
const char* cudaGetErrorString(cudaError_t error) {
  return describe(error) ? describe(error)->meaning.c_str() : "unrecognized error code";
}

/// What every function that is not written here calls.
extern "C" int gpulib_cudart_lacks(const char* name) {
  return inquiry([&] {
    refuse(cudaErrorNotSupported, std::string(name) + " is not supported by gpulib's CUDA runtime");
  });
}
