#include "backends/cpu/jit/builder.hpp"

#include <llvm/Analysis/VectorUtils.h>
#include <llvm/IR/MDBuilder.h>

#include <cmath>

#include "core/base/error.hpp"

namespace gpulib::cpu {

using llvm::CmpInst;
namespace intrinsic = llvm::Intrinsic;

int Val::lanes() const {
  return is_vector() ? static_cast<int>(llvm::cast<llvm::FixedVectorType>(type())->getNumElements())
                     : 1;
}

Val Val::like(int64_t number) const {
  return is_float() ? like_real(static_cast<double>(number))
                    : wrap(llvm::ConstantInt::get(type(), number, true));
}

Val Val::as_integer() const {
  return wrap(
      builder_->CreateBitCast(value_, Builder::vector_of(builder_->getIntNTy(bits()), lanes())));
}

Val Val::as_float() const {
  return wrap(
      builder_->CreateBitCast(value_, Builder::vector_of(builder_->float_type(bits()), lanes())));
}

Val Val::resize(int bits, bool is_signed) const {
  return wrap(builder_->CreateIntCast(
      as_integer(), Builder::vector_of(builder_->getIntNTy(bits), lanes()), is_signed));
}

Val Val::to_float(int bits, bool is_signed) const {
  llvm::Type* to = Builder::vector_of(builder_->float_type(bits), lanes());
  return wrap(is_float()  ? builder_->CreateFPCast(value_, to)
              : is_signed ? builder_->CreateSIToFP(value_, to)
                          : builder_->CreateUIToFP(value_, to));
}

// LLVM's saturating intrinsics are compiled lane by lane on x86.
Val Val::to_integer(int to_bits, bool is_signed) const {
  const double limit = std::ldexp(1.0, to_bits - is_signed);
  const Val lowest = like_real(is_signed ? -limit : 0),
            too_high = less_equal(like_real(limit), *this);
  const Val in_range = select(less(lowest, *this), *this, select(is_nan(*this), like(0), lowest));
  const Val safe = select(too_high, like(0), in_range);
  llvm::Type* wide = Builder::vector_of(builder_->getIntNTy(std::max(to_bits, 32)), lanes());
  const Val converted = wrap(is_signed || to_bits < 32 ? builder_->CreateFPToSI(safe, wide)
                                                       : builder_->CreateFPToUI(safe, wide))
                            .resize(to_bits);
  return select(too_high, converted.like(-1) >> int{is_signed}, converted);
}

Val Val::call(intrinsic::ID id, std::initializer_list<llvm::Value*> more) const {
  llvm::SmallVector<llvm::Value*> arguments = {value_};
  arguments.append(more);
  return wrap(builder_->CreateIntrinsic(id, {type()}, arguments));
}

Val Val::compare(CmpInst::Predicate predicate, Val other) const {
  return wrap(builder_->CreateCmp(predicate, value_, other));
}

Val Val::splat(int count) const {
  return is_vector() || count == 1 ? *this : wrap(builder_->CreateVectorSplat(count, value_));
}

Val Val::lane(Val index) const {
  return is_vector()
             ? wrap(builder_->CreateExtractElement(value_, static_cast<llvm::Value*>(index)))
             : *this;
}
Val Val::lane(int index) const { return lane(builder_->integer(32, index)); }

Val Val::pick(int count, const std::function<int(int)>& source) const {
  llvm::SmallVector<int, 64> mask;
  for (int i = 0; i < count; ++i) mask.push_back(source(i));
  return wrap(builder_->CreateShuffleVector(value_, mask));
}

Val Val::slice(int first, int count) const {
  return count == lanes() ? *this : pick(count, [&](int i) { return first + i; });
}

Val Val::to_mask() const {
  return wrap(builder_->CreateBitCast(value_, builder_->getIntNTy(lanes())));
}

Val Val::to_flags(int count) const {
  return wrap(
      builder_->CreateBitCast(resize(count), Builder::vector_of(builder_->getInt1Ty(), count)));
}

Val operator+(Val a, Val b) {
  return a.wrap(a.is_float() ? a.builder().CreateFAdd(a, b) : a.builder().CreateAdd(a, b));
}
Val operator-(Val a, Val b) {
  return a.wrap(a.is_float() ? a.builder().CreateFSub(a, b) : a.builder().CreateSub(a, b));
}
Val operator*(Val a, Val b) {
  return a.wrap(a.is_float() ? a.builder().CreateFMul(a, b) : a.builder().CreateMul(a, b));
}
Val operator/(Val a, Val b) {
  return a.wrap(a.is_float() ? a.builder().CreateFDiv(a, b) : a.builder().CreateUDiv(a, b));
}
Val operator%(Val a, Val b) { return a.wrap(a.builder().CreateURem(a, b)); }
Val operator&(Val a, Val b) {
  return a.wrap(a.builder().CreateBinOp(llvm::Instruction::And, a, b));
}
Val operator|(Val a, Val b) { return a.wrap(a.builder().CreateBinOp(llvm::Instruction::Or, a, b)); }
Val operator^(Val a, Val b) {
  return a.wrap(a.builder().CreateBinOp(llvm::Instruction::Xor, a, b));
}
Val operator<<(Val a, Val b) {
  return a.wrap(a.builder().CreateBinOp(llvm::Instruction::Shl, a, b));
}
Val operator>>(Val a, Val b) { return shift_right(a, b, false); }
Val operator-(Val a) {
  return a.wrap(a.is_float() ? a.builder().CreateFNeg(a) : a.builder().CreateNeg(a));
}
Val operator~(Val a) { return a.wrap(a.builder().CreateNot(a)); }

Val shift_right(Val a, Val b, bool is_signed) {
  return a.wrap(
      a.builder().CreateBinOp(is_signed ? llvm::Instruction::AShr : llvm::Instruction::LShr, a, b));
}

Val equal(Val a, Val b) {
  return a.compare(a.is_float() ? CmpInst::FCMP_OEQ : CmpInst::ICMP_EQ, b);
}
Val not_equal(Val a, Val b) {
  return a.compare(a.is_float() ? CmpInst::FCMP_UNE : CmpInst::ICMP_NE, b);
}

Val less(Val a, Val b, bool is_signed) {
  return a.compare(a.is_float() ? CmpInst::FCMP_OLT
                   : is_signed  ? CmpInst::ICMP_SLT
                                : CmpInst::ICMP_ULT,
                   b);
}

Val less_equal(Val a, Val b, bool is_signed) {
  return a.compare(a.is_float() ? CmpInst::FCMP_OLE
                   : is_signed  ? CmpInst::ICMP_SLE
                                : CmpInst::ICMP_ULE,
                   b);
}

Val select(Val condition, Val if_true, Val if_false) {
  return condition.wrap(condition.builder().CreateSelect(condition, if_true, if_false));
}

// Selects, unlike intrinsics, fold at once when their operands are constants.
Val minimum(Val a, Val b, bool is_signed) { return select(less(a, b, is_signed), a, b); }
Val maximum(Val a, Val b, bool is_signed) { return select(less(b, a, is_signed), a, b); }
Val magnitude(Val a) {
  return a.is_float() ? a.call(intrinsic::fabs) : select(is_negative(a), -a, a);
}

Val divide(Val a, Val b, bool is_signed, bool remainder) {
  Builder& builder = a.builder();
  const Val by_minus_one = is_signed ? equal(b, -1) : equal(b, 0).like(0);
  const Val divisor = select(equal(b, 0) | by_minus_one, b.like(1), b);
  Val quotient;
  if (a.is_vector() && a.bits() <= 32 &&
      !llvm::isa<llvm::Constant>(static_cast<llvm::Value*>(divisor))) {
    // x86 has no vector integer division, but a floating one with bits to spare is exact.
    const int precision = a.bits() <= 16 ? 32 : 64;
    const Val exact = a.to_float(precision, is_signed) / divisor.to_float(precision, is_signed);
    quotient = a.wrap(is_signed ? builder.CreateFPToSI(exact, a.type())
                                : builder.CreateFPToUI(exact, a.type()));
  } else {
    quotient = is_signed ? a.wrap(builder.CreateSDiv(a, divisor)) : a / divisor;
  }
  return remainder ? a - quotient * divisor : select(by_minus_one, -a, quotient);
}

Val any(Val flags) { return not_equal(flags.to_mask(), 0); }
Val all(Val flags) { return equal(flags.to_mask(), -1); }

Val concatenate(std::span<const Val> parts) {
  if (parts.size() == 1) return parts[0];
  return parts[0].wrap(llvm::concatenateVectors(
      parts[0].builder(), llvm::SmallVector<llvm::Value*>(parts.begin(), parts.end())));
}

Val interleave(std::span<const Val> parts) {
  const int count = static_cast<int>(parts.size()), lanes = parts[0].lanes();
  return count == 1 ? parts[0] : concatenate(parts).pick(count * lanes, [&](int i) {
    return i % count * lanes + i / count;
  });
}

Vals Builder::begin_function(llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters) {
  function_ = llvm::Function::Create(llvm::FunctionType::get(result, parameters, false),
                                     llvm::Function::ExternalLinkage, entry_symbol, module_);
  function_->setDoesNotThrow();
  function_->addFnAttr("prefer-vector-width", "512");
  function_->addFnAttr("min-legal-vector-width", "512");
  SetInsertPoint(block());
  Vals arguments;
  for (llvm::Argument& argument : function_->args()) arguments.push_back(wrap(&argument));
  return arguments;
}

Val Builder::constants(int bits, int lanes, const std::function<int64_t(int)>& number) {
  llvm::SmallVector<llvm::Constant*, 64> values;
  for (int i = 0; i < lanes; ++i)
    values.push_back(llvm::ConstantInt::get(getIntNTy(bits), number(i), true));
  return wrap(llvm::ConstantVector::get(values));
}

llvm::Type* Builder::float_type(int bits) {
  return bits == 16 ? getHalfTy() : bits == 32 ? getFloatTy() : getDoubleTy();
}

llvm::Type* Builder::vector_of(llvm::Type* element, int lanes) {
  return lanes == 1 ? element : llvm::FixedVectorType::get(element, lanes);
}

void Builder::require(Val condition, llvm::BasicBlock* otherwise) {
  llvm::BasicBlock* next = block();
  CreateCondBr(condition, next, otherwise,
               llvm::MDBuilder(getContext()).createLikelyBranchWeights());
  SetInsertPoint(next);
}

Vals Builder::either(Val condition, const std::function<Vals()>& if_true,
                     const std::function<Vals()>& if_false) {
  return attempt(
      [&](llvm::BasicBlock* otherwise) {
        require(condition, otherwise);
        return if_true();
      },
      if_false);
}

Vals Builder::attempt(const std::function<Vals(llvm::BasicBlock*)>& fast,
                      const std::function<Vals()>& slow) {
  llvm::BasicBlock *otherwise = block(), *done = block();
  const auto arm = [&](const std::function<Vals()>& body) {
    Vals values = body();
    CreateBr(done);
    return std::pair(std::move(values), GetInsertBlock());
  };
  const auto [first, first_end] = arm([&] { return fast(otherwise); });
  SetInsertPoint(otherwise);
  const auto [second, second_end] = arm(slow);
  SetInsertPoint(done);
  Vals merged;
  for (size_t i = 0; i < first.size(); ++i) {
    llvm::PHINode* phi = CreatePHI(first[i].type(), 2);
    phi->addIncoming(first[i], first_end);
    phi->addIncoming(second[i], second_end);
    merged.push_back(wrap(phi));
  }
  return merged;
}

void Builder::for_each_bit(Val mask, const std::function<void(Val)>& body) {
  const Val slot = spill(mask);
  llvm::BasicBlock *head = block(), *done = block();
  CreateBr(head);
  SetInsertPoint(head);
  const Val rest = load(mask.type(), slot);
  require(not_equal(rest, 0), done);
  body(rest.call(intrinsic::cttz, {getTrue()}).resize(32));
  store(rest & (rest - 1), slot);
  CreateBr(head);
  SetInsertPoint(done);
}

Val Builder::variable(llvm::Type* type) {
  const InsertPointGuard guard(*this);
  SetInsertPoint(&function_->getEntryBlock(), function_->getEntryBlock().begin());
  return wrap(CreateAlloca(type));
}

Val Builder::spill(Val value) {
  const Val slot = variable(value.type());
  store(value, slot);
  return slot;
}

Val Builder::spilled_lane(Val variable, Val lane) {
  return offset(variable, lane.resize(64) * (held_type(variable)->getScalarSizeInBits() / 8));
}

Val Builder::load(llvm::Type* type, Val pointer, Val mask) {
  if (mask)
    return wrap(
        CreateMaskedLoad(type, pointer, llvm::Align(1), mask, llvm::Constant::getNullValue(type)));
  return wrap(CreateAlignedLoad(type, pointer, llvm::Align(1)));
}

void Builder::store(Val value, Val pointer, Val mask) {
  if (mask) {
    CreateMaskedStore(value, pointer, llvm::Align(1), mask);
  } else {
    CreateAlignedStore(value, pointer, llvm::Align(1));
  }
}

void Builder::stream(Val value, Val pointer, int alignment) {
  CreateAlignedStore(value, pointer, llvm::Align(alignment))
      ->setMetadata(llvm::LLVMContext::MD_nontemporal,
                    llvm::MDNode::get(getContext(), llvm::ConstantAsMetadata::get(getInt32(1))));
}

Val Builder::is_aligned(Val pointer, int alignment) {
  return equal(wrap(CreatePtrToInt(pointer, getInt64Ty())) % alignment, 0);
}

Val Builder::gather(llvm::Type* element, Val pointers, Val mask) {
  llvm::Type* type = vector_of(element, pointers.lanes());
  return wrap(
      CreateMaskedGather(type, pointers, llvm::Align(1), mask, llvm::Constant::getNullValue(type)));
}

Val Builder::in_pieces(int lanes, std::span<const Val> arguments,
                       const std::function<Val(const Vals&)>& function) {
  const int total = arguments[0].lanes();
  Vals results;
  for (int first = 0; first < total; first += lanes) {
    Vals piece;
    for (const Val argument : arguments) {
      piece.push_back(total == 1 ? argument.splat(lanes) : argument.pick(lanes, [&](int i) {
        return std::min(first + i, total - 1);
      }));
    }
    results.push_back(function(piece));
  }
  return total == 1 ? results[0].lane(0) : concatenate(results).slice(0, total);
}

Val Builder::call_pure(const std::string& name, const Vals& arguments) {
  llvm::Type* type = arguments[0].type();
  const llvm::SmallVector<llvm::Type*> parameters(arguments.size(), type);
  auto* callee = llvm::cast<llvm::Function>(
      module_.getOrInsertFunction(name, llvm::FunctionType::get(type, parameters, false))
          .getCallee());
  callee->setDoesNotAccessMemory();
  callee->setDoesNotThrow();
  callee->setWillReturn();
  callee->setSpeculatable();
  callee->addFnAttr(llvm::Attribute::NoBuiltin);
  return wrap(
      CreateCall(callee, llvm::SmallVector<llvm::Value*>(arguments.begin(), arguments.end())));
}

Val Builder::sleef(std::string_view name, std::string_view accuracy, const Vals& arguments) {
  const int bits = arguments[0].bits(), lanes = vector_bytes() * 8 / bits;
  const char* extension = std::array{"sse2", "avx2", "avx512f"}[static_cast<int>(target_isa())];
  // In the functions without these prefixes, a lane's last bit may depend on the other lanes.
  const char* family = target_isa() == Isa::sse2 ? "cinz" : "finz";
  const std::string symbol = text("Sleef_{}_{}{}{}_{}{}", family, name, bits == 32 ? 'f' : 'd',
                                  lanes, accuracy, extension);
  return in_pieces(lanes, arguments, [&](const Vals& piece) { return call_pure(symbol, piece); });
}

}  // namespace gpulib::cpu
