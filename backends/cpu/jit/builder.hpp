// A notation for LLVM IR in which one formula serves for scalars and for vectors.
#pragma once

#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/Module.h>

#include <span>

#include "backends/cpu/jit/jit.hpp"

namespace gpulib::cpu {

/// A value, with the builder that operators on it append to. Integers have no sign of their own.
class Val {
 public:
  Val() = default;
  Val(Builder& builder, llvm::Value* value) : builder_(&builder), value_(value) {}

  operator llvm::Value*() const { return value_; }
  Builder& builder() const { return *builder_; }
  Val wrap(llvm::Value* other) const { return {*builder_, other}; }

  llvm::Type* type() const { return value_->getType(); }
  bool is_float() const { return type()->isFPOrFPVectorTy(); }
  bool is_vector() const { return type()->isVectorTy(); }
  int bits() const { return static_cast<int>(type()->getScalarSizeInBits()); }
  /// 1 for a scalar.
  int lanes() const;

  /// A constant of this value's type.
  Val like(int64_t number) const;
  Val like_real(double number) const { return wrap(llvm::ConstantFP::get(type(), number)); }

  // Conversions, lane by lane.
  Val as_integer() const;
  Val as_float() const;
  Val resize(int bits, bool is_signed = false) const;
  /// From another floating type or from an integer, rounding to nearest.
  Val to_float(int bits, bool is_signed = true) const;
  /// Truncates and saturates, with 0 for NaN.
  Val to_integer(int bits, bool is_signed) const;

  /// An intrinsic that is overloaded on this value's type, with this as its first argument.
  Val call(llvm::Intrinsic::ID intrinsic, std::initializer_list<llvm::Value*> more = {}) const;
  Val compare(llvm::CmpInst::Predicate predicate, Val other) const;

  /// A scalar in every lane; a vector as it is.
  Val splat(int lanes) const;
  Val lane(Val index) const;
  Val lane(int index) const;
  /// Lane i is lane source(i) of this.
  Val pick(int lanes, const std::function<int(int)>& source) const;
  Val slice(int first, int lanes) const;
  /// A vector of booleans as an integer with a bit for each lane, and back.
  Val to_mask() const;
  Val to_flags(int lanes) const;

 private:
  Builder* builder_ = nullptr;
  llvm::Value* value_ = nullptr;
};

using Vals = llvm::SmallVector<Val, 4>;

Val operator+(Val a, Val b);
Val operator-(Val a, Val b);
Val operator*(Val a, Val b);
Val operator/(Val a, Val b);  ///< unsigned, for integers
Val operator%(Val a, Val b);  ///< unsigned
Val operator&(Val a, Val b);
Val operator|(Val a, Val b);
Val operator^(Val a, Val b);
Val operator<<(Val a, Val b);
Val operator>>(Val a, Val b);  ///< logical
Val operator-(Val a);
Val operator~(Val a);
Val shift_right(Val a, Val b, bool is_signed);
// On floats, these are false for NaN, except that not_equal is true.
Val equal(Val a, Val b);
Val not_equal(Val a, Val b);
Val less(Val a, Val b, bool is_signed = false);
Val less_equal(Val a, Val b, bool is_signed = false);

#define GPULIB_WITH_CONSTANT(name) \
  template <std::integral T>       \
  Val name(Val a, T b) {           \
    return name(a, a.like(b));     \
  }
GPULIB_WITH_CONSTANT(operator+)
GPULIB_WITH_CONSTANT(operator-)
GPULIB_WITH_CONSTANT(operator*)
GPULIB_WITH_CONSTANT(operator/)
GPULIB_WITH_CONSTANT(operator%)
GPULIB_WITH_CONSTANT(operator&)
GPULIB_WITH_CONSTANT(operator|)
GPULIB_WITH_CONSTANT(operator^)
GPULIB_WITH_CONSTANT(operator<<)
GPULIB_WITH_CONSTANT(operator>>)
GPULIB_WITH_CONSTANT(equal)
GPULIB_WITH_CONSTANT(not_equal)
#undef GPULIB_WITH_CONSTANT

Val select(Val condition, Val if_true, Val if_false);
/// For integers.
Val minimum(Val a, Val b, bool is_signed = false);
Val maximum(Val a, Val b, bool is_signed = false);
/// A signed integer's or a float's.
Val magnitude(Val a);
inline Val is_nan(Val a) { return not_equal(a, a); }
inline Val is_negative(Val a) { return less(a.as_integer(), a.as_integer().like(0), true); }
/// The truncated quotient or its remainder, without trapping: a divisor of 0 counts as 1.
Val divide(Val a, Val b, bool is_signed, bool remainder);

Val any(Val flags);
Val all(Val flags);
/// Of vectors of one type, in order.
Val concatenate(std::span<const Val> parts);
/// Lane i of each part, then lane i + 1, and so on.
Val interleave(std::span<const Val> parts);

class Builder : public llvm::IRBuilder<> {
 public:
  explicit Builder(llvm::Module& module) : IRBuilder(module.getContext()), module_(module) {}

  /// Defines the function that Code calls, starts its first block and returns its arguments.
  Vals begin_function(llvm::Type* result, llvm::ArrayRef<llvm::Type*> parameters);

  Val wrap(llvm::Value* value) { return {*this, value}; }
  Val integer(int bits, int64_t number) {
    return wrap(llvm::ConstantInt::get(getIntNTy(bits), number, true));
  }
  Val constants(int bits, int lanes, const std::function<int64_t(int)>& number);
  llvm::Type* float_type(int bits);
  /// The element itself if `lanes` is 1.
  static llvm::Type* vector_of(llvm::Type* element, int lanes);

  llvm::BasicBlock* block() { return llvm::BasicBlock::Create(getContext(), "", function_); }
  /// Goes on in a new block if `condition`, which is expected, holds.
  void require(Val condition, llvm::BasicBlock* otherwise);
  /// The values from whichever branch `condition` takes.
  Vals either(Val condition, const std::function<Vals()>& if_true,
              const std::function<Vals()>& if_false);
  /// The values from `fast`, or from `slow` if that leaves through the block that it is given.
  Vals attempt(const std::function<Vals(llvm::BasicBlock*)>& fast,
               const std::function<Vals()>& slow);
  /// Runs body(lane) for each bit that is set in an integer.
  void for_each_bit(Val mask, const std::function<void(Val)>& body);

  /// A stack slot, which becomes a register if it is only loaded and stored whole.
  Val variable(llvm::Type* type);
  /// A variable that starts with this value, and the address of one lane of it.
  Val spill(Val value);
  Val spilled_lane(Val variable, Val lane);
  static llvm::Type* held_type(Val variable) {
    return llvm::cast<llvm::AllocaInst>(static_cast<llvm::Value*>(variable))->getAllocatedType();
  }
  Val offset(Val pointer, Val bytes) { return wrap(CreatePtrAdd(pointer, bytes)); }
  Val offset(Val pointer, int64_t bytes) { return offset(pointer, integer(64, bytes)); }
  Val pointer(Val address) {
    return wrap(CreateIntToPtr(address, vector_of(getPtrTy(), address.lanes())));
  }
  // None of these needs alignment. A null mask means every lane; other lanes load as zero.
  Val load(llvm::Type* type, Val pointer, Val mask = {});
  void store(Val value, Val pointer, Val mask = {});
  /// A store of whole vectors that bypasses the caches, to a pointer aligned to 16 or more.
  void stream(Val value, Val pointer, int alignment);
  Val is_aligned(Val pointer, int alignment);
  /// Into the cache of that level, 1 or 2.
  void prefetch(Val pointer, int level = 1) {
    CreateIntrinsic(llvm::Intrinsic::prefetch, {getPtrTy()},
                    {pointer, getInt32(0), getInt32(4 - level), getInt32(1)});
  }
  Val gather(llvm::Type* element, Val pointers, Val mask = {});

  /// Applies `function` to pieces of `lanes` lanes, padding if there are fewer.
  Val in_pieces(int lanes, std::span<const Val> arguments,
                const std::function<Val(const Vals&)>& function);
  /// A pure function of the C library or of SLEEF, whose result has its first argument's type.
  Val call_pure(const std::string& name, const Vals& arguments);
  /// SLEEF's `name` at `accuracy` (such as "u10"; empty if exact), for any number of lanes.
  Val sleef(std::string_view name, std::string_view accuracy, const Vals& arguments);

 private:
  llvm::Module& module_;
  llvm::Function* function_ = nullptr;
};

}  // namespace gpulib::cpu
