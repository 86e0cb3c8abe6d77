#include "backends/cpu/simt/emit/emitter.hpp"

namespace gpulib::cpu::simt {
namespace {

using End = Block::End;
// A loop that may be waiting for another thread lets the others run after this many turns.
constexpr int polls_per_yield = 16;
constexpr size_t running_group = offsetof(Gang, groups);

}  // namespace

void emit_chunk(Builder& builder, const Plan& plan, int chunk, bool full) {
  Emitter(builder, plan, chunk, full).emit();
}

Emitter::Emitter(Builder& builder, const Plan& plan, int chunk, bool full)
    : b_(builder),
      plan_(plan),
      geometry_(plan.geometry),
      chunk_(chunk),
      lanes_(geometry_.lanes),
      full_(full || lanes_ == 1),
      speculates_(full && lanes_ == 1),
      is_for_whole_gangs_(full),
      hoists_(!full || plan.gangs_are_independent),
      touched_(plan.crossing_registers.size()) {
  const auto touch = [&](int reg) {
    if (reg >= 0 && plan.registers[reg].crossing >= 0) touched_.set(plan.registers[reg].crossing);
  };
  for (int index = plan.chunk_starts[chunk]; index < plan.chunk_starts[chunk + 1]; ++index) {
    touch(plan.graph.blocks[index].condition);
    for (const Op& op : plan.graph.blocks[index].ops) {
      std::ranges::for_each(op.results, touch);
      std::ranges::for_each(op.inputs, touch, &Input::reg);
    }
  }
}

void Emitter::emit() {
  const Vals arguments =
      b_.begin_function(b_.getInt32Ty(), {b_.getPtrTy(), b_.getPtrTy(), b_.getInt32Ty()});
  worker_ = arguments[0];
  gang_ = arguments[1];
  if (!full_) {
    mask_variable_ = b_.variable(b_.getIntNTy(lanes_));
    b_.store(b_.load(b_.getIntNTy(lanes_), gang_field(running_group + offsetof(Group, mask))),
             mask_variable_);
  }
  llvm::BasicBlock* impossible = b_.block();
  stopped_ = b_.block();
  entry_variable_ = b_.variable(b_.getInt32Ty());
  b_.store(arguments[2], entry_variable_);
  gang_variable_ = b_.variable(b_.getPtrTy());
  b_.store(gang_, gang_variable_);
  if (speculates_) {
    index_variable_ = b_.spill(b_.load(b_.getInt32Ty(), gang_field(offsetof(Gang, index))));
  }
  llvm::BasicBlock* start = b_.block();
  b_.CreateBr(start);
  b_.SetInsertPoint(start);
  gang_ = b_.load(b_.getPtrTy(), gang_variable_);
  gang_start_ = dispatch_ = b_.CreateSwitch(b_.load(b_.getInt32Ty(), entry_variable_), impossible);
  if (speculates_) emit_loads_ahead();
  b_.SetInsertPoint(impossible);
  b_.CreateUnreachable();
  b_.SetInsertPoint(stopped_);
  b_.CreateRet(b_.getInt32(stopped));

  for (int index = plan_.chunk_starts[chunk_]; index < plan_.chunk_starts[chunk_ + 1]; ++index) {
    const Plan::Stop& stop = plan_.stops[index];
    if (!(full_ ? stop.is_full_entry : stop.is_entry)) continue;
    b_.SetInsertPoint(b_.block());
    dispatch_->addCase(b_.getInt32(index), b_.GetInsertBlock());
    restore(stop.live & touched_);
    target(index);
    b_.CreateBr(bodies_[index]);
  }
  while (!unemitted_.empty()) {
    const int index = unemitted_.back();
    unemitted_.pop_back();
    emit_block(index);
  }
}

Val Emitter::fixed(llvm::Type* type, Val owner, size_t offset) {
  return at_start(
      [&] {
        const Val value = b_.load(type, b_.offset(owner, static_cast<int64_t>(offset)));
        llvm::cast<llvm::LoadInst>(static_cast<llvm::Value*>(value))
            ->setMetadata(llvm::LLVMContext::MD_invariant_load,
                          llvm::MDNode::get(b_.getContext(), {}));
        return value;
      },
      speculates_ && owner != gang_);
}

Val Emitter::gang_index() {
  return b_.load(b_.getInt32Ty(),
                 index_variable_ ? index_variable_ : gang_field(offsetof(Gang, index)));
}

Val Emitter::mask() {
  if (region_mask_) return region_mask_;
  return full_ ? b_.integer(lanes_, -1) : b_.load(b_.getIntNTy(lanes_), mask_variable_);
}
Val Emitter::flags() { return full_ ? Val() : mask().to_flags(lanes_); }
Val Emitter::first_lane() {
  return full_ ? b_.integer(32, 0) : mask().call(llvm::Intrinsic::cttz, {b_.getTrue()}).resize(32);
}

llvm::BasicBlock* Emitter::target(int block) {
  if (!heads_.contains(block)) {
    heads_[block] = b_.block();
    bodies_[block] = b_.block();
    unemitted_.push_back(block);
  }
  return heads_[block];
}

void Emitter::go_to(int block) {
  if (plan_.stops[block].chunk != chunk_ && !plan_.graph.blocks[block].only_exits())
    return leave(block, Status::ready);
  b_.CreateBr(target(block));
}

void Emitter::leave(int block, Status status) {
  if (block != exited) save(plan_.stops[block].live, flags());
  if (!full_) b_.store(mask().resize(64), gang_field(running_group + offsetof(Group, mask)));
  b_.CreateRet(b_.getInt32(block == exited ? exited : outcome(block, status)));
}

void Emitter::forget_values() {
  values_.clear();
  checked_shared_.clear();
  blindly_tested_.clear();
  if (!hoists_) invariants_.clear();
}

void Emitter::emit_block(int index) {
  const Block& block = plan_.graph.blocks[index];
  dirty_ = plan_.stops[index].dirty;
  forget_values();

  b_.SetInsertPoint(heads_[index]);
  if (plan_.stops[index].is_join && !full_) {
    // Groups that are further back get the chance to catch up.
    llvm::BasicBlock* wait = b_.block();
    b_.CreateCondBr(less(b_.integer(32, index),
                         b_.load(b_.getInt32Ty(), gang_field(offsetof(Gang, earliest_ready)))),
                    bodies_[index], wait);
    b_.SetInsertPoint(wait);
    leave(index, Status::ready);
  } else {
    b_.CreateBr(bodies_[index]);
  }

  b_.SetInsertPoint(bodies_[index]);
  if (plan_.stops[index].wait) observe(*plan_.stops[index].wait);
  for (const Op& op : block.ops) {
    if (op.opcode < Opcode::barrier) emit_op(op);
  }
  switch (block.end) {
    case End::jump: return go_to(block.next[0]);
    case End::branch:
      if (speculates_ && plan_.stops[index].blind_turns > 0) return emit_blind_turns(index);
      return plan_.stops[index].meeting > 0 ? emit_masked(index) : emit_branch(block);
    case End::wait: return emit_wait(block);
    case End::latch: return emit_latch(block);
    case End::exit: return emit_exit();
  }
}

void Emitter::start_again(Val entry) {
  b_.store(entry, entry_variable_);
  b_.CreateBr(dispatch_->getParent());
}

// Leaves every gang as the scheduler would have, so that it can take over at any return.
llvm::BasicBlock* Emitter::pass_to_next_gang() {
  if (next_gang_) return next_gang_;
  const llvm::IRBuilderBase::InsertPointGuard guard(b_);
  constexpr int64_t gang_bytes = sizeof(Gang);
  constexpr int64_t entry = running_group + offsetof(Group, entry),
                    status = running_group + offsetof(Group, status);
  const auto set_status = [&](Val gang, Status value) {
    b_.store(b_.integer(32, static_cast<int>(value)), b_.offset(gang, status));
  };
  llvm::BasicBlock* alone = b_.block();
  b_.SetInsertPoint(next_gang_ = b_.block());
  const Val stopped_at = b_.load(b_.getInt32Ty(), entry_variable_),
            in_step = worker_field(offsetof(WorkerState, gang_in_step));
  b_.require(not_equal(b_.load(b_.getInt64Ty(), in_step), 0), alone);
  b_.store(stopped_at, gang_field(entry));
  set_status(gang_, Status::at_barrier);
  const auto go_on = [&] { return Vals{b_.offset(gang_, gang_bytes)}; };
  const auto release = [&] {
    for (int before = 0; before < geometry_.gangs; ++before)
      set_status(b_.offset(gang_, -before * gang_bytes), Status::ready);
    return Vals{b_.offset(gang_, (1 - geometry_.gangs) * gang_bytes)};
  };
  const Val index = b_.load(b_.getInt32Ty(), gang_field(offsetof(Gang, index)));
  const Val next = b_.either(not_equal(index, geometry_.gangs - 1), go_on, release)[0];
  b_.store(next, in_step);
  b_.store(next, gang_variable_);
  start_again(b_.load(b_.getInt32Ty(), b_.offset(next, entry)));
  b_.SetInsertPoint(alone);
  b_.CreateRet(stopped_at * outcome(1, Status::ready) + outcome(0, Status::at_barrier));
  return next_gang_;
}

// A whole gang that ends starts the next one itself, which saves a return and a call.
void Emitter::emit_exit() {
  if ((lanes_ == 1 ? speculates_ : full_) && chunk_ == 0 && plan_.gangs_are_independent) {
    const Val next = gang_index() + 1;
    llvm::BasicBlock* last = b_.block();
    b_.require(less(next, fixed(b_.getInt32Ty(), worker_, offsetof(WorkerState, whole_gangs))),
               last);
    b_.store(next, gang_field(offsetof(Gang, index)));
    if (index_variable_) b_.store(next, index_variable_);
    start_again(b_.integer(32, 0));
    b_.SetInsertPoint(last);
  }
  leave(exited, Status::ready);
}

void Emitter::emit_masked(int branch) {
  const int meeting = plan_.stops[branch].meeting;
  const Val none = b_.integer(lanes_, 0);
  Vals arrivals;
  for (int index = branch + 1; index < meeting; ++index) {
    arrivals.push_back(b_.variable(none.type()));
    b_.store(none, arrivals.back());
  }
  const auto pass_on = [&](const Block& block) {
    Val taken = mask();
    if (block.end == End::branch) {
      const Value& condition = read(block.condition);
      taken = plan_.diverges(block) ? condition.vector.to_mask() & taken
                                    : select(condition.bases[0], taken, none);
    }
    for (int side = 0; side < block.successors(); ++side) {
      if (block.next[side] == meeting) continue;
      const Val arrived = arrivals[block.next[side] - branch - 1];
      b_.store(b_.load(none.type(), arrived) | (side == 0 ? taken : taken ^ mask()), arrived);
    }
  };
  pass_on(plan_.graph.blocks[branch]);
  // Blocks may be skipped, so LLVM would otherwise carry dead values all the way here.
  for (const int reg : plan_.stops[branch].fresh) {
    for (const Val variable : variables(reg))
      b_.store(b_.wrap(llvm::Constant::getNullValue(Builder::held_type(variable))), variable);
  }

  const bool was_full = std::exchange(full_, false);
  blended_ = plan_.stops[branch].blended;
  for (int index = branch + 1; index < meeting; ++index) {
    const Block& block = plan_.graph.blocks[index];
    forget_values();
    region_mask_ = b_.load(none.type(), arrivals[index - branch - 1]);
    llvm::BasicBlock *body = b_.block(), *after = b_.block();
    b_.CreateCondBr(not_equal(region_mask_, 0), body, after);
    b_.SetInsertPoint(body);
    for (const Op& op : block.ops) emit_op(op);
    pass_on(block);
    b_.CreateBr(after);
    b_.SetInsertPoint(after);
  }
  full_ = was_full;
  region_mask_ = {};
  blended_ = {};
  go_to(meeting);
}

void Emitter::emit_branch(const Block& block) {
  const Value& condition = read(block.condition);
  const std::array sides = {b_.block(), b_.block()};
  if (!plan_.diverges(block)) {
    b_.CreateCondBr(condition.bases[0], sides[0], sides[1]);
  } else {
    const Val taken = condition.vector.to_mask() & mask();
    // The side that comes first is tested first: in a loop, that is the one that stays.
    const int first = block.next[0] < block.next[1] ? 0 : 1;
    const auto all_go_to = [&](int side) {
      return equal(taken, side == 0 ? mask() : taken.like(0));
    };
    llvm::BasicBlock *not_all = b_.block(), *split = b_.block();
    b_.CreateCondBr(all_go_to(first), sides[first], not_all);
    b_.SetInsertPoint(not_all);
    b_.CreateCondBr(all_go_to(1 - first), sides[1 - first], split);
    b_.SetInsertPoint(split);
    emit_split(block, taken);
  }
  for (const int side : {0, 1}) {
    b_.SetInsertPoint(sides[side]);
    go_to(block.next[side]);
  }
}

void Emitter::emit_park(int block, Val lanes) {
  const auto call = [&] {
    auto* type = llvm::FunctionType::get(
        b_.getVoidTy(), {b_.getPtrTy(), b_.getPtrTy(), b_.getInt32Ty(), b_.getInt64Ty()}, false);
    b_.CreateCall(type, fixed(b_.getPtrTy(), worker_, offsetof(WorkerState, park)),
                  {worker_, gang_, b_.getInt32(block), lanes});
    return Vals();
  };
  if (full_ || !plan_.stops[block].scalars.empty()) return void(call());
  // Lanes that trickle out of a loop join those that left before, and a call would spill the rest.
  constexpr size_t second = running_group + sizeof(Group);
  const auto word = [&](size_t offset) { return b_.load(b_.getInt32Ty(), gang_field(offset)); };
  const Val waits_there =
      not_equal(word(offsetof(Gang, group_count)), 1) &
      equal(word(second + offsetof(Group, entry)), block) &
      equal(word(second + offsetof(Group, status)), static_cast<int>(Status::ready));
  const auto join = [&] {
    const Val waiting = gang_field(second + offsetof(Group, mask));
    b_.store(b_.load(b_.getInt64Ty(), waiting) | lanes, waiting);
    return Vals();
  };
  b_.either(waits_there, join, call);
}

void Emitter::emit_split(const Block& block, Val taken) {
  const auto lateness = [&](int side) {
    return std::pair(plan_.graph.blocks[block.next[side]].only_exits(), block.next[side]);
  };
  const int late = lateness(0) > lateness(1) ? 0 : 1;
  const int parked_at = block.next[late], going_to = block.next[1 - late];
  const Val parked = late == 0 ? taken : taken ^ mask(), going = parked ^ mask();

  const RegisterSet& live = plan_.stops[parked_at].live;
  full_ ? save(live | plan_.stops[going_to].live, {}) : save(live, parked.to_flags(lanes_));
  if (plan_.graph.blocks[parked_at].only_exits()) {
    const Val lanes = gang_field(offsetof(Gang, live));
    b_.store(b_.load(b_.getInt64Ty(), lanes) & ~parked.resize(64), lanes);
  } else {
    emit_park(parked_at, parked.resize(64));
  }
  if (full_) {
    b_.store(going.resize(64), gang_field(running_group + offsetof(Group, mask)));
    b_.CreateRet(b_.getInt32(outcome(going_to, Status::ready)));
  } else {
    b_.store(going, mask_variable_);
    go_to(going_to);
  }
}

void Emitter::emit_wait(const Block& block) {
  const Op& op = block.ops.back();
  if (op.opcode == Opcode::barrier) {
    if (full_ && plan_.plain_barriers && plan_.stops[block.next[0]].chunk == chunk_) {
      save(plan_.stops[block.next[0]].live, {});
      b_.store(b_.integer(32, block.next[0]), entry_variable_);
      return void(b_.CreateBr(pass_to_next_gang()));
    }
    if (!plan_.plain_barriers) {
      const Operands in = vector_operands(op);
      b_.store(in.get(0, u32).lane(first_lane()),
               gang_field(running_group + offsetof(Group, barrier)));
      b_.store(in.size() > 1 ? in.get(1, u32).lane(first_lane()) : b_.integer(32, 0),
               gang_field(running_group + offsetof(Group, expected_threads)));
    }
    return leave(block.next[0], Status::at_barrier);
  }
  if (full_) return go_to(block.next[0]);

  const Val members = vector_operands(op).get(0, u32), group = mask().resize(64);
  const Val absent = b_.load(b_.getInt64Ty(), gang_field(offsetof(Gang, live))) & ~group;
  llvm::BasicBlock* wait = b_.block();
  b_.require(~any(not_equal(members & warp_bits(absent), 0) & flags()), wait);
  go_to(block.next[0]);
  b_.SetInsertPoint(wait);
  const Val recorded = gang_field(offsetof(Gang, members));
  b_.store(select(flags(), members, b_.load(members.type(), recorded)), recorded);
  leave(block.next[0], Status::at_warp_sync);
}

void Emitter::emit_latch(const Block& block) {
  llvm::LoadInst* stop = b_.CreateAlignedLoad(
      b_.getInt32Ty(), fixed(b_.getPtrTy(), worker_, offsetof(WorkerState, stop)), llvm::Align(4),
      true);
  b_.require(equal(b_.wrap(stop), 0), stopped_);
  if (!block.polls) return go_to(block.next[0]);
  const Val counter = gang_field(offsetof(Gang, polls)),
            polls = b_.load(b_.getInt32Ty(), counter) + 1;
  b_.store(polls, counter);
  llvm::BasicBlock* yield = b_.block();
  b_.require(not_equal(polls % polls_per_yield, 0), yield);
  go_to(block.next[0]);
  b_.SetInsertPoint(yield);
  leave(block.next[0], Status::yielded);
}

}  // namespace gpulib::cpu::simt
