#include <llvm/Analysis/ValueTracking.h>
#include <llvm/IR/InstIterator.h>
#include <llvm/IR/LegacyPassManager.h>
#include <llvm/IR/PatternMatch.h>
#include <llvm/IR/Verifier.h>
#include <llvm/MC/TargetRegistry.h>
#include <llvm/Passes/PassBuilder.h>
#include <llvm/Support/TargetSelect.h>
#include <llvm/Target/TargetMachine.h>
#include <llvm/TargetParser/Host.h>
#include <llvm/Transforms/InstCombine/InstCombine.h>
#include <llvm/Transforms/Scalar/EarlyCSE.h>
#include <llvm/Transforms/Scalar/LICM.h>
#include <llvm/Transforms/Scalar/SimplifyCFG.h>
#include <llvm/Transforms/Scalar/Sink.h>
#include <llvm/Transforms/Utils/Mem2Reg.h>

#include <mutex>

#include "backends/cpu/jit/builder.hpp"
#include "core/base/diagnostics.hpp"
#include "core/base/headroom.hpp"
#include "core/base/shared_library.hpp"

namespace gpulib::cpu {
namespace {

// Kernels come in chunks, so this does not grow with their size.
constexpr int64_t compiler_bytes = int64_t{128} << 20;

Isa choose_isa() {
  __builtin_cpu_init();
  const Isa best = __builtin_cpu_supports("avx512vl") && __builtin_cpu_supports("avx512bw") &&
                           __builtin_cpu_supports("avx512dq")
                       ? Isa::avx512
                   : __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                           __builtin_cpu_supports("bmi2")
                       ? Isa::avx2
                       : Isa::sse2;
  const std::string_view wanted = environment("GPULIB_CPU_ISA");
  if (wanted.empty() || wanted == "avx512") return best;
  if (wanted != "avx2" && wanted != "sse2")
    fail(GPULIB_ERROR_BACKEND, "GPULIB_CPU_ISA is '{}'; it can be sse2, avx2 or avx512", wanted);
  return std::min(best, wanted == "avx2" ? Isa::avx2 : Isa::sse2);
}

/// One of the x86-64 levels, so that cached code runs on every processor that reaches the level.
const char* processor() {
  return std::array{"x86-64", "x86-64-v3", "x86-64-v4"}[static_cast<int>(target_isa())];
}

llvm::TargetMachine* make_target_machine() {
  LLVMInitializeX86TargetInfo();
  LLVMInitializeX86Target();
  LLVMInitializeX86TargetMC();
  LLVMInitializeX86AsmPrinter();
  const llvm::Triple triple("x86_64-unknown-linux-gnu");
  std::string error;
  llvm::TargetOptions options;
  options.AllowFPOpFusion = llvm::FPOpFusion::Strict;
  return llvm::TargetRegistry::lookupTarget(triple, error)
      ->createTargetMachine(triple, processor(), "", options, llvm::Reloc::PIC_);
}

/// nvcc ends a loop from a to b at max(a + 1, b), even where it has just tested that a < b.
struct TrustLoopGuards : llvm::PassInfoMixin<TrustLoopGuards> {
  static llvm::PreservedAnalyses run(llvm::Function& function, llvm::FunctionAnalysisManager&) {
    using namespace llvm::PatternMatch;
    for (llvm::Instruction& end : llvm::instructions(function)) {
      llvm::Value *from = nullptr, *to = nullptr;
      if (match(&end, m_c_SMax(m_Add(m_Value(from), m_One()), m_Value(to))) &&
          llvm::isImpliedByDomCondition(llvm::CmpInst::ICMP_SLT, from, to, &end,
                                        function.getDataLayout()) == true)
        end.replaceAllUsesWith(to);
    }
    return llvm::PreservedAnalyses::allInSet<llvm::CFGAnalyses>();
  }
};

/// The emitters write vector code already, so a short pipeline does what -O2 would.
void optimise(llvm::Function& function, llvm::TargetMachine& machine) {
  llvm::LoopAnalysisManager loops;
  llvm::FunctionAnalysisManager functions;
  llvm::CGSCCAnalysisManager components;
  llvm::ModuleAnalysisManager modules;
  llvm::PassBuilder registry(&machine);
  registry.registerModuleAnalyses(modules);
  registry.registerFunctionAnalyses(functions);
  registry.registerLoopAnalyses(loops);
  registry.crossRegisterProxies(loops, functions, components, modules);

  llvm::FunctionPassManager passes;
  passes.addPass(llvm::PromotePass());
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::SimplifyCFGPass());
  passes.addPass(TrustLoopGuards());
  passes.addPass(llvm::InstCombinePass());
  passes.addPass(llvm::SimplifyCFGPass());
  passes.addPass(llvm::createFunctionToLoopPassAdaptor(llvm::LICMPass(llvm::LICMOptions()), true));
  passes.addPass(llvm::EarlyCSEPass());
  passes.addPass(llvm::SinkingPass());
  passes.run(function, functions);
}

}  // namespace

Isa target_isa() {
  static const Isa isa = choose_isa();
  return isa;
}

bool has_fast_divider() { return target_isa() == Isa::avx512 && __builtin_cpu_is("amd"); }

const Hash& compiler_key() {
  static const Hash key = [] {
    std::error_code replaced;  // an upgrade may have removed the file
    const auto plugin = own_location();
    return Hash()
        .add(processor())
        .add(has_fast_divider())
        .add(std::filesystem::file_size(plugin, replaced))
        .add(std::filesystem::last_write_time(plugin, replaced).time_since_epoch().count());
  }();
  return key;
}

std::string compile_object(const std::function<void(Builder&)>& emit) {
  static std::mutex mutex;
  const std::scoped_lock lock(mutex);
  require_headroom(compiler_bytes, "compiling with LLVM");
  static llvm::TargetMachine& machine = *make_target_machine();
  llvm::LLVMContext context;
  context.setDiscardValueNames(true);
  llvm::Module module("gpulib", context);
  module.setTargetTriple(machine.getTargetTriple());
  module.setDataLayout(machine.createDataLayout());
  Builder builder(module);
  emit(builder);

  // LLVM aborts on invalid IR, which must not happen in the user's process.
  std::string problems;
  llvm::raw_string_ostream report(problems);
  if (llvm::verifyModule(module, &report))
    fail(GPULIB_ERROR_INTERNAL, "the cpu backend generated invalid code: {:.500}", problems);
  optimise(*module.getFunction(entry_symbol), machine);

  llvm::SmallString<0> object;
  llvm::raw_svector_ostream stream(object);
  llvm::legacy::PassManager generator;
  machine.addPassesToEmitFile(generator, stream, nullptr, llvm::CodeGenFileType::ObjectFile);
  generator.run(module);
  return std::string(object);
}

}  // namespace gpulib::cpu
