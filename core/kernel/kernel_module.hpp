#pragma once

#include <deque>
#include <map>

#include "core/kernel/image.hpp"
#include "core/kernel/source.hpp"

namespace gpulib {

/// An entry with everything that is known of its parameters.
struct Resolved {
  Image* image;
  const Entry* entry;
  Parameters parameters;
  /// For each parameter. It can differ from a user's prototype, whose const the kernel may ignore.
  std::vector<bool> writes;
};

/// A module as users see it: PTX, CUDA C++ or machine code on one device.
class KernelModule {
 public:
  /// `path` is empty if the bytes came from no file.
  KernelModule(Context& context, std::string_view bytes, const std::filesystem::path& path,
               const std::vector<std::string>& options);

  Context& context() const { return context_; }
  const std::vector<Entry>& entries() const { return images_.front().entries; }

  /// `name` and `prototype` may be empty; the prototype may be the path of a source file.
  Resolved resolve(const std::string& name, const std::string& prototype);

  /// Call before launching from an image. Each template instance is compiled to an image of its
  /// own, so the module's variables move to whichever is in use.
  void activate(Image& image) {
    if (&image != active_) move_variables_to(image);
  }

  void put_variable(const std::string& name, const void* data, int64_t bytes);
  void get_variable(const std::string& name, void* data, int64_t bytes);
  Variable find_variable(const std::string& name);

 private:
  struct Instance {
    Image* image;
    std::string symbol;
  };

  /// Adds an image, and returns the symbols of the instances.
  std::vector<std::string> compile_image(const std::vector<std::string>& instances);
  const Instance& instantiate(const std::string& name);
  Parameters read_prototype(const std::string& prototype, const Entry& entry) const;
  std::optional<Parameters> compiled_parameters(const Entry& entry);
  Variable checked_variable(const std::string& name, int64_t bytes);
  void move_variables_to(Image& image);

  Context& context_;
  std::string origin_;
  std::optional<Source> source_;
  std::deque<Image> images_;
  Image* active_ = nullptr;
  std::map<std::string, Instance> instances_;
  std::map<std::string, std::string> probed_;  ///< parameter lists of extern "C" kernels
};

}  // namespace gpulib
