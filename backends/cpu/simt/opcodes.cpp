// The instructions that the backend knows, with the modifiers and operand counts that each takes.
#include <algorithm>
#include <ranges>
#include <unordered_map>

#include "backends/cpu/simt/op.hpp"

namespace gpulib::cpu::simt {
namespace {

struct Form {
  std::string_view names;
  Opcode opcode;
  bool writes;
  int min_inputs, max_inputs;
  int types;
  std::string_view modifiers;  // each with a space before and after it
};

#define INTEGERS " u16 u32 u64 s16 s32 s64 "
#define BITS " b16 b32 b64 "
#define FLOATS " f32 f64 "
#define HALVES " f16 f16x2 bf16 bf16x2 "
#define ROUNDING " rn rz rm rp ftz "
#define COMPARISONS " eq ne lt le gt ge lo ls hi hs equ neu ltu leu gtu geu num nan and or xor ftz "
#define SPACES " global shared shared::cta local const param param::entry param::func "
#define ORDERING " weak volatile relaxed acquire release acq_rel sc mmio cta gpu sys cluster "
#define CACHING " ca cg cs lu cv wb wt nc "
#define STORED " b8 u8 s8 b128 v2 v4 " BITS INTEGERS FLOATS
#define ATOMICS                                                                             \
  " and or xor cas exch add inc dec min max noftz global shared shared::cta " ORDERING BITS \
      INTEGERS FLOATS HALVES
#define VIDEO " u32 s32 sat add min max clamp wrap eq ne lt le gt ge "

using enum Opcode;
// clang-format off
constexpr Form forms[] = {
    {"mov", mov, true, 1, 4, 1, " pred b128 v2 v4 " BITS INTEGERS FLOATS},
    {"add", add, true, 2, 2, 1, " cc sat u16x2 s16x2 " INTEGERS FLOATS HALVES ROUNDING},
    {"sub", sub, true, 2, 2, 1, " cc sat " INTEGERS FLOATS HALVES ROUNDING},
    {"mul", mul, true, 2, 2, 1, " lo hi wide sat " INTEGERS FLOATS HALVES ROUNDING},
    {"mad", mad, true, 3, 3, 1, " lo hi wide sat cc " INTEGERS FLOATS ROUNDING},
    {"div", div, true, 2, 2, 1, " approx full " INTEGERS FLOATS ROUNDING},
    {"abs", abs, true, 1, 1, 1, " ftz " INTEGERS FLOATS HALVES},
    {"neg", neg, true, 1, 1, 1, " ftz " INTEGERS FLOATS HALVES},
    {"min", min, true, 2, 3, 1, " ftz NaN xorsign abs relu u16x2 s16x2 " INTEGERS FLOATS HALVES},
    {"max", max, true, 2, 3, 1, " ftz NaN xorsign abs relu u16x2 s16x2 " INTEGERS FLOATS HALVES},
    {"setp", setp, true, 2, 3, 1, COMPARISONS BITS INTEGERS FLOATS HALVES},
    {"set", set, true, 2, 3, 2, COMPARISONS BITS INTEGERS FLOATS HALVES},
    {"selp", selp, true, 3, 3, 1, BITS INTEGERS FLOATS},
    {"slct", slct, true, 3, 3, 2, " ftz " BITS INTEGERS FLOATS},
    {"cvt", cvt, true, 1, 3, 2, " rni rzi rmi rpi rna sat relu satfinite tf32 e4m3x2 e5m2x2 pack u8 s8 u4 s4 u2 s2 b32 " INTEGERS FLOATS HALVES ROUNDING},
    {"addc", addc, true, 2, 2, 1, " cc " INTEGERS},
    {"subc", subc, true, 2, 2, 1, " cc " INTEGERS},
    {"madc", madc, true, 3, 3, 1, " lo hi cc " INTEGERS},
    {"mul24", mul24, true, 2, 2, 1, " lo hi u32 s32 "},
    {"mad24", mad24, true, 3, 3, 1, " lo hi sat u32 s32 "},
    {"sad", sad, true, 3, 3, 1, INTEGERS},
    {"rem", rem, true, 2, 2, 1, INTEGERS},
    {"popc", popc, true, 1, 1, 1, BITS},
    {"clz", clz, true, 1, 1, 1, BITS},
    {"bfind", bfind, true, 1, 1, 1, " shiftamt " INTEGERS},
    {"fns", fns, true, 3, 3, 1, " b32 "},
    {"brev", brev, true, 1, 1, 1, BITS},
    {"bfe", bfe, true, 3, 3, 1, INTEGERS},
    {"bfi", bfi, true, 4, 4, 1, BITS},
    {"szext", szext, true, 2, 2, 1, " clamp wrap u32 s32 "},
    {"bmsk", bmsk, true, 2, 2, 1, " clamp wrap b32 "},
    {"dp4a", dp4a, true, 3, 3, 2, " u32 s32 "},
    {"dp2a", dp2a, true, 3, 3, 2, " lo hi u32 s32 "},
    {"and", bit_and, true, 2, 2, 1, " pred " BITS},
    {"or", bit_or, true, 2, 2, 1, " pred " BITS},
    {"xor", bit_xor, true, 2, 2, 1, " pred " BITS},
    {"not", bit_not, true, 1, 1, 1, " pred " BITS},
    {"cnot", cnot, true, 1, 1, 1, BITS},
    {"lop3", lop3, true, 4, 5, 1, " b32 and or "},
    {"shf", shf, true, 3, 3, 1, " l r clamp wrap b32 "},
    {"shl", shl, true, 2, 2, 1, BITS},
    {"shr", shr, true, 2, 2, 1, BITS INTEGERS},
    {"prmt", prmt, true, 3, 3, 1, " b32 f4e b4e rc8 ecl ecr rc16 "},
    {"fma", fma, true, 3, 3, 1, " sat relu " FLOATS HALVES ROUNDING},
    {"rcp", rcp, true, 1, 1, 1, " approx " FLOATS ROUNDING},
    {"sqrt", sqrt, true, 1, 1, 1, " approx " FLOATS ROUNDING},
    {"rsqrt", rsqrt, true, 1, 1, 1, " approx ftz " FLOATS},
    {"sin", sin, true, 1, 1, 1, " approx ftz f32 "},
    {"cos", cos, true, 1, 1, 1, " approx ftz f32 "},
    {"lg2", lg2, true, 1, 1, 1, " approx ftz f32 "},
    {"ex2", ex2, true, 1, 1, 1, " approx ftz f32 " HALVES},
    {"tanh", tanh, true, 1, 1, 1, " approx f32 " HALVES},
    {"testp", testp, true, 1, 1, 1, " finite infinite number notanumber normal subnormal " FLOATS},
    {"copysign", copysign, true, 2, 2, 1, FLOATS},
    {"vadd vsub vabsdiff vmin vmax vshl vshr vset", video, true, 2, 3, 2, VIDEO},
    {"vadd2 vsub2 vavrg2 vabsdiff2 vmin2 vmax2 vset2", video2, true, 3, 3, 2, VIDEO},
    {"vadd4 vsub4 vavrg4 vabsdiff4 vmin4 vmax4 vset4", video4, true, 3, 3, 2, VIDEO},
    {"vmad", vmad, true, 3, 3, 3, " u32 s32 sat po shr7 shr15 "},
    {"ld ldu", ld, true, 1, 2, 1, SPACES ORDERING CACHING STORED},
    {"st", st, false, 2, 6, 1, SPACES ORDERING CACHING STORED},
    {"atom", atom, true, 2, 4, 1, ATOMICS},
    {"red", atom, false, 2, 3, 1, ATOMICS},
    {"cp", cp_async, false, 0, 5, 0, " async ca cg global shared shared::cta commit_group wait_group wait_all "},
    {"membar fence", fence, false, 0, 0, 0, " gl proxy alias " ORDERING},
    {"shfl", shfl, true, 3, 4, 1, " sync up down bfly idx b32 "},
    {"vote", vote, true, 1, 2, 1, " sync all any uni ballot pred b32 "},
    {"activemask", activemask, true, 0, 0, 1, " b32 "},
    {"match", match, true, 2, 2, 1, " sync any all b32 b64 "},
    {"redux", redux, true, 2, 2, 1, " sync add min max and or xor u32 s32 b32 "},
    {"elect", elect, true, 1, 1, 0, " sync "},
    {"bar barrier", barrier, false, 1, 3, 0, " cta sync arrive red aligned warp popc and or u32 pred "},
    {"trap brkpt", trap, false, 0, 0, 0, ""},
    {"cvta", cvta, true, 1, 1, 1, " to u64 " SPACES},
    {"isspacep", isspacep, true, 1, 1, 0, SPACES},
    {"bra", bra, false, 0, 0, 0, " uni "},
    {"brx", brx, false, 0, 0, 0, " idx uni "},
    {"call", call, false, 0, 0, 0, " uni "},
    {"ret", ret, false, 0, 0, 0, " uni "},
    {"exit", exit, false, 0, 0, 0, ""},
    {"alloca", stack_allocate, true, 1, 2, 1, " u32 u64 "},
    {"stacksave", stacksave, true, 0, 0, 1, " u32 u64 "},
    {"stackrestore", stackrestore, false, 1, 1, 1, " u32 u64 "},
    {"createpolicy", createpolicy, true, 0, 3, 1, " range fractional cvt global L2 b64 "},
    {"prefetch prefetchu applypriority discard nanosleep pmevent griddepcontrol", ignored, false, 0, 0, 0,
     " global local L1 L2 u32 mask launch_dependents wait "},
};
// clang-format on

const Form* find_form(std::string_view name) {
  static const auto& by_name = *[] {
    auto* index = new std::unordered_map<std::string_view, const Form*>;
    for (const Form& form : forms) {
      for (const auto word : std::views::split(form.names, ' '))
        index->emplace(std::string_view(word.begin(), word.end()), &form);
    }
    return index;
  }();
  const auto found = by_name.find(name);
  return found == by_name.end() ? nullptr : found->second;
}

bool lists(std::string_view words, std::string_view word) {
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    if (words[at - 1] == ' ' && words[at + word.size()] == ' ') return true;
  }
  return false;
}

[[noreturn]] void refuse_unknown(const ptx::Instruction& instruction) {
  const std::pair<std::string_view, std::string_view> features[] = {
      {" tex tld4 txq istypep suld sust sured suq ", "textures and surfaces"},
      {" wmma mma wgmma ldmatrix stmatrix movmatrix tcgen05 tensormap ",
       "tensor-core instructions"},
      {" mapa getctarank multimem clusterlaunchcontrol ", "cluster instructions"},
      {" mbarrier setmaxnreg ", "asynchronous barriers"}};
  for (const auto& [names, feature] : features) {
    if (lists(names, instruction.opcode)) unsupported(instruction, feature);
  }
  reject(instruction, "this is not an instruction that the cpu backend knows");
}

}  // namespace

bool Op::has(std::string_view modifier) const { return std::ranges::contains(modifiers, modifier); }

void reject(const ptx::Instruction& instruction, std::string_view reason, gpulib_status status) {
  fail(status, "line {}, '{:.80}': {}", instruction.line, instruction.spelling(), reason);
}

void unsupported(const ptx::Instruction& instruction, std::string_view feature) {
  reject(instruction, text("the cpu backend does not support {}", feature),
         GPULIB_ERROR_UNSUPPORTED);
}

Op decode(const ptx::Instruction& instruction, bool& writes) {
  const Form* form = find_form(instruction.opcode);
  if (!form) refuse_unknown(instruction);
  Op op{.opcode = form->opcode, .source = &instruction};
  int types = 0;
  for (const std::string_view modifier : instruction.modifiers) {
    if (modifier.starts_with("L1::") || modifier.starts_with("L2::")) continue;  // cache hints
    if (!lists(form->modifiers, modifier))
      unsupported(instruction, modifier.ends_with("cluster")
                                   ? "cluster instructions"
                                   : text("the modifier .{} here", modifier));
    if (const auto type = ptx::find_type(modifier)) {
      *std::array{&op.type, &op.second_type, &op.third_type}[std::min(types++, 2)] = *type;
    } else if (const auto space = ptx::find_space(modifier); space && op.space == Space::generic) {
      op.space = *space;
    }
    op.modifiers.push_back(modifier);
  }
  if (types < form->types && !op.has("pack")) reject(instruction, "a type is missing");
  writes = form->writes || (op.opcode == barrier && op.has("red"));
  return op;
}

void check_operands(const Op& op) {
  const Form& form = *find_form(op.source->opcode);
  if (std::ssize(op.inputs) < form.min_inputs || std::ssize(op.inputs) > form.max_inputs ||
      op.results.size() > 4 || (form.writes && op.results.empty())) {
    reject(*op.source, "the number of operands is wrong");
  }
}

}  // namespace gpulib::cpu::simt
