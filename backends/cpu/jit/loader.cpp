#include <llvm/ExecutionEngine/Orc/AbsoluteSymbols.h>
#include <llvm/ExecutionEngine/Orc/Core.h>
#include <llvm/ExecutionEngine/Orc/ObjectLinkingLayer.h>
#include <llvm/ExecutionEngine/Orc/SelfExecutorProcessControl.h>

#include "backends/cpu/jit/jit.hpp"
#include "core/base/disk_cache.hpp"
#include "core/base/error.hpp"
#include "core/base/headroom.hpp"
#include "core/base/shared_library.hpp"

namespace gpulib::cpu {
namespace {

namespace orc = llvm::orc;
constexpr int64_t linker_bytes = int64_t{16} << 20;

void check(llvm::Error error) {
  if (error)
    fail(GPULIB_ERROR_BACKEND, "the cpu backend cannot load its code: {}",
         llvm::toString(std::move(error)));
}

template <typename T>
T checked(llvm::Expected<T> result) {
  check(result.takeError());
  return std::move(*result);
}

/// Resolves what generated code calls, whatever else the host program has loaded.
class MathsLibraries final : public orc::DefinitionGenerator {
 public:
  llvm::Error tryToGenerate(orc::LookupState&, orc::LookupKind, orc::JITDylib& library,
                            orc::JITDylibLookupFlags, const orc::SymbolLookupSet& wanted) override {
    orc::SymbolMap found;
    for (const auto& [symbol, flags] : wanted) {
      const std::string name = (*symbol).str();
      if (void* address = (name.starts_with("Sleef_") ? sleef_ : libm_).find(name)) {
        found[symbol] = {orc::ExecutorAddr::fromPtr(address), llvm::JITSymbolFlags::Exported};
      }
    }
    return library.define(orc::absoluteSymbols(std::move(found)));
  }

 private:
  SharedLibrary sleef_{{own_location().parent_path() / "libsleef.so.3", "libsleef.so.3"}};
  SharedLibrary libm_{{"libm.so.6"}};
};

struct Linker {
  Linker() {
    // Failures reach the caller through lookup; the default reporter would also print them.
    session.setErrorReporter(llvm::consumeError);
    maths.addGenerator(std::move(generator));
  }

  std::unique_ptr<MathsLibraries> generator = std::make_unique<MathsLibraries>();
  orc::ExecutionSession session{checked(orc::SelfExecutorProcessControl::Create())};
  orc::ObjectLinkingLayer layer{session};
  orc::JITDylib& maths = session.createBareJITDylib("maths");
  std::atomic<uint64_t> loaded = 0;
};

Linker& linker() {
  static auto* instance = new Linker;
  return *instance;
}

}  // namespace

struct Code::Loaded {
  ~Loaded() { llvm::consumeError(linker().session.removeJITDylib(library)); }
  orc::JITDylib& library = linker().session.createBareJITDylib(std::to_string(++linker().loaded));
};

Code::Code(const Hash& key, const std::function<void(Builder&)>& emit) {
  const std::string object = compile_cached(Hash(compiler_key()).add(key.low).add(key.high),
                                            [&] { return compile_object(emit); });
  require_headroom(linker_bytes, "loading compiled code");
  loaded_ = std::make_unique<Loaded>();
  orc::JITDylib& library = loaded_->library;
  library.addToLinkOrder(linker().maths);
  check(linker().layer.add(library, llvm::MemoryBuffer::getMemBufferCopy(object)));
  address_ = checked(linker().session.lookup({&library}, entry_symbol)).getAddress().toPtr<void*>();
}

Code::~Code() = default;

}  // namespace gpulib::cpu
