/* Values that the nest reads again and again from memory that it might change, and does not: the
 * bounds and base pointers in a struct, above all. They are taken as they are when the nest starts.
 * The guard makes those loads. Where one is not known to be harmless, it has the kernel make it. */
#include "model/lifter.h"

enum { PAGE_BYTES = 4096, NEARBY_BLOCKS = 4 };

/* A condition under which the first iteration of every loop runs the block. */
static const ld_poly *runs_at_once(ld_frame *frame, LLVMBasicBlockRef block) {
  ld_algebra *algebra = frame->lifter->algebra;
  if (ld_comes_after_check(frame, block))
    return algebra->zero;
  const ld_poly *when = ld_reach_block(frame, block).when;
  for (const ld_loop *loop = ld_loop_around(frame, block); loop; loop = loop->parent)
    when = ld_substitute(algebra, when, loop->counter, algebra->zero);
  return ld_is_invariant(when) ? ld_and(algebra, when, ld_assumptions_at(frame, block))
                               : algebra->zero;
}

static const ld_poly *page_of(ld_algebra *algebra, const ld_poly *address) {
  return ld_div(algebra, address, ld_constant(algebra, PAGE_BYTES));
}

/* The last load just before the nest from the object that `address` is in, with no call after it.
 * If `unchanged`, it is of that very address, with no store after it either. */
static LLVMValueRef earlier_load(ld_lifter *lifter, const ld_poly *address, bool unchanged) {
  LLVMBasicBlockRef entry = ld_entry_of(lifter->root), block = entry;
  for (int steps = 0; steps < NEARBY_BLOCKS; steps++) {
    ld_blocks before = ld_predecessors(lifter->program, block);
    if (before.count != 1 || (steps && ld_loop_headed_by(lifter->program, block)))
      break;
    block = before.items[0];
    ld_ir_loop *loop = ld_ir_loop_of(lifter->program->analyses, block);
    if (loop && !ld_ir_loop_contains(loop, entry))
      break;
    for (LLVMValueRef at = LLVMGetPreviousInstruction(LLVMGetBasicBlockTerminator(block)); at;
         at = LLVMGetPreviousInstruction(at)) {
      if (LLVMIsALoadInst(at) && ld_is_plain_access(at)) {
        ld_lifted other = ld_lift(lifter->root, LLVMGetOperand(at, 0), entry);
        if (other.valid == lifter->algebra->one &&
            (unchanged ? other.value == address : ld_parallel(other.value, address, 1)))
          return at;
      } else if (!ld_is_pure(lifter->program, at) && !LLVMIsAPHINode(at) &&
                 (unchanged || !LLVMIsAStoreInst(at))) {
        return NULL;
      }
    }
  }
  return NULL;
}

LLVMValueRef ld_value_at_entry(ld_lifter *lifter, const ld_poly *address) {
  return earlier_load(lifter, address, true);
}

/* Pointers are also swapped as parts of their structures. */
static bool is_likely_to_change(ld_program *program, LLVMValueRef instruction, LLVMValueRef load) {
  bool is_bulk = LLVMIsAMemIntrinsic(instruction);
  if (!is_bulk && !LLVMIsAStoreInst(instruction))
    return ld_is_call(instruction) && ld_effects_of(program->analyses, instruction).touches_other;
  LLVMValueRef target = LLVMGetOperand(instruction, !is_bulk), source = LLVMGetOperand(load, 0);
  bool is_wide = is_bulk || ld_is_pointer(LLVMGetOperand(instruction, 0)) ||
                 LLVMGetTypeKind(LLVMTypeOf(LLVMGetOperand(instruction, 0))) == LLVMVectorTypeKind;
  return target == source || (is_wide && (is_bulk || ld_is_pointer(load)) &&
                              ld_object_of(target) == ld_object_of(source));
}

/* Is what `first` has of the load likely to be its value still in the block, also in later
 * iterations of the loops there?
 */
static bool is_likely_to_last(ld_program *program, LLVMValueRef first, LLVMValueRef load,
                              LLVMBasicBlockRef block) {
  enum { FARTHEST = 200 };
  LLVMBasicBlockRef start = LLVMGetInstructionParent(first);
  const ld_order *order = ld_order_of(program, LLVMGetBasicBlockParent(block));
  int from = ld_position(order, start), end = ld_position(order, block) + 1;
  for (ld_ir_loop *loop = ld_ir_loop_of(program->analyses, block);
       loop && !ld_ir_loop_contains(loop, start); loop = ld_ir_loop_parent(loop))
    end = ld_position(order, ld_ir_loop_header(loop)) + ld_ir_loop_size(loop);
  for (int at = from; at < end && end - from <= FARTHEST; at++)
    for (LLVMValueRef each = at == from ? first : LLVMGetFirstInstruction(order->blocks.items[at]);
         each; each = LLVMGetNextInstruction(each)) {
      ld_charge(LD_STEP_COST);
      if (is_likely_to_change(program, each, load))
        return false;
    }
  return end - from <= FARTHEST;
}

static bool is_stored_to(LLVMValueRef value, LLVMValueRef pointer) {
  LD_EACH_USER (user, pointer)
    if (LLVMIsAStoreInst(user) && LLVMGetOperand(user, 0) == value)
      return true;
  return false;
}

/* Where a time loop swaps two pointers in memory, LLVM hands the one that it has stored to the next
 * step. Returns the phi that does so, and that starts with this load; or else the load. */
static LLVMValueRef forwarded_from(ld_program *program, LLVMValueRef load) {
  LD_EACH_USER (phi, load) {
    ld_ir_loop *loop =
        LLVMIsAPHINode(phi) ? ld_loop_headed_by(program, LLVMGetInstructionParent(phi)) : NULL;
    if (loop && ld_ir_loop_latch(loop) &&
        is_stored_to(ld_incoming(phi, ld_ir_loop_latch(loop)), LLVMGetOperand(load, 0)))
      return phi;
  }
  return load;
}

/* The earliest value from the same pointer that is at hand in the block, and is likely to last. */
static LLVMValueRef first_load_like(ld_lifter *lifter, LLVMValueRef load, LLVMBasicBlockRef block) {
  ld_program *program = lifter->program;
  if (lifter->has_ended || !ld_is_plain_access(load) || ld_is_float(LLVMTypeOf(load)) ||
      LLVMIsAConstantPointerNull(LLVMGetOperand(load, 0)) || LLVMIsUndef(LLVMGetOperand(load, 0)))
    return NULL;
  LLVMValueRef first = NULL;
  LD_EACH_USER (user, LLVMGetOperand(load, 0)) {
    if (!LLVMIsALoadInst(user) || LLVMTypeOf(user) != LLVMTypeOf(load) || !ld_is_plain_access(user))
      continue;
    LLVMValueRef sources[] = {user, forwarded_from(program, user)};
    for (int k = 0; k < (sources[1] == user ? 1 : 2); k++)
      if (LLVMGetInstructionParent(sources[k]) != block &&
          ld_is_at_hand(lifter->root, sources[k], block) &&
          (!first || ld_instruction_dominates(program->analyses, sources[k], first)) &&
          !ld_is_exhausted() && is_likely_to_last(program, sources[k], load, block))
        first = sources[k];
  }
  return first;
}

static bool assume_equal(ld_lifter *lifter, const ld_poly *value, LLVMValueRef first) {
  const ld_poly *assumes =
      ld_and(lifter->algebra, lifter->nest->assumes,
             ld_equal(lifter->algebra, value, ld_opaque(lifter->root, first).value));
  if (!ld_is_invariant(assumes) || assumes == lifter->algebra->zero)
    return false;
  lifter->nest->assumes = assumes;
  return true;
}

LLVMValueRef ld_assume_repeated(ld_lifter *lifter, LLVMValueRef value, LLVMValueRef load) {
  if (!ld_is_at_hand(lifter->root, value, ld_entry_of(lifter->root)))
    return NULL;
  LLVMValueRef first = first_load_like(lifter, load, LLVMGetInstructionParent(value));
  return first && assume_equal(lifter, ld_opaque(lifter->root, value).value, first) ? first : NULL;
}

/* A condition under which the bytes lie in one page with a field that was just read. */
static const ld_poly *shares_page(ld_lifter *lifter, const ld_poly *address, uint64_t size) {
  ld_algebra *algebra = lifter->algebra;
  LLVMValueRef neighbour = earlier_load(lifter, address, false);
  if (!neighbour)
    return algebra->zero;
  ld_lifted other = ld_lift(lifter->root, LLVMGetOperand(neighbour, 0), ld_entry_of(lifter->root));
  const ld_poly *page = page_of(algebra, other.value);
  return ld_and(algebra, ld_equal(algebra, page, page_of(algebra, address)),
                ld_equal(algebra, page, page_of(algebra, ld_plus(algebra, address, size - 1))));
}

/* May the first iteration change the value before it reads it? The guard would then see a stale
 * one, which it must not follow before it has found that out. */
static bool follows_a_write(ld_frame *frame, LLVMValueRef load) {
  ld_operation read = {frame, load, LLVMGetOperand(load, 0), .writes = false};
  LD_EACH (operation, frame->lifter->operations) {
    if (operation->frame == frame && operation->instruction == load)
      break;
    if (operation->writes && ld_operations_may_alias(operation, &read, true))
      return true;
  }
  return false;
}

/* May the guard use `p` to decide on loading `symbol`, which is NULL for a new one? Not if that
 * needs a doubtful value, or one that is loaded later. */
static bool is_dependable(const ld_lifter *lifter, const ld_poly *p, const ld_symbol *symbol) {
  LD_EACH (load, lifter->loads)
    if ((load->doubtful || (symbol && load->symbol->id >= symbol->id)) &&
        ld_mentions(p, load->symbol))
      return false;
  return p != NULL;
}

bool ld_is_dependable(const ld_lifter *lifter, const ld_poly *p) {
  return is_dependable(lifter, p, NULL);
}

/* A condition under which making the load ahead of the nest cannot fault. */
static const ld_poly *safety_of(ld_frame *frame, LLVMValueRef load, ld_lifted address,
                                const ld_symbol *symbol) {
  ld_lifter *lifter = frame->lifter;
  ld_algebra *algebra = lifter->algebra;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(load);
  const ld_poly *safe =
      !frame->caller && ld_is_dereferenceable(load) ? algebra->one : runs_at_once(frame, block);
  LLVMValueRef descriptor = frame->caller ? NULL : ld_dummy_descriptor(frame, load);
  if (descriptor && safe != algebra->one)
    safe = ld_not(algebra, ld_equal(algebra, ld_opaque(frame, descriptor).value, algebra->zero));
  if (!is_dependable(lifter, safe, symbol))
    safe = algebra->zero;
  if (safe == algebra->zero ||
      (safe != algebra->one && !ld_is_invariant(ld_reach_block(frame, block).when))) {
    uint64_t size = LLVMStoreSizeOfType(lifter->program->layout, LLVMTypeOf(load));
    safe = ld_either(algebra, safe, shares_page(lifter, address.value, size));
  }
  safe = ld_and(algebra, safe, address.valid);
  return is_dependable(lifter, safe, symbol) && is_dependable(lifter, address.value, symbol)
             ? safe
             : algebra->zero;
}

static ld_symbol *new_loaded(ld_frame *frame, LLVMValueRef load, const ld_poly *address) {
  ld_lifter *lifter = frame->lifter;
  ld_algebra *algebra = lifter->algebra;
  unsigned bits = ld_width_of(lifter, LLVMTypeOf(load));
  const ld_poly *type = ld_constant(algebra, 256 * LLVMGetTypeKind(LLVMTypeOf(load)) + bits);
  ld_symbol *symbol =
      ld_symbol_of(algebra, LD_LOADED, ld_type_range(bits, bits > 1), address, type, NULL);
  symbol->is_pointer = ld_is_pointer(load);
  symbol->readable = algebra->zero;
  symbol->origin = load;
  symbol->name =
      ld_name_in_source(lifter->program, load, ld_place_of(lifter->program, load), false);
  if (!symbol->name)
    symbol->name = ld_format(lifter->arena, "*(%s)", ld_poly_text(algebra, address));
  LD_PUSH(
      lifter->arena, lifter->loads,
      (ld_early_load){symbol, !ld_is_computed_inside(frame, load) || follows_a_write(frame, load)});
  ld_put2(lifter->arena, &lifter->loaded, address, LLVMTypeOf(load), symbol);
  return symbol;
}

const ld_poly *ld_never_runs(ld_frame *frame, LLVMBasicBlockRef block) {
  ld_algebra *algebra = frame->lifter->algebra;
  return ld_and(algebra,
                ld_not(algebra, ld_invariant_part(algebra, ld_reach_block(frame, block).when)),
                ld_assumptions_at(frame, block));
}

/* The value has to be right wherever `runs` holds. */
static const ld_symbol *load_in_guard(ld_frame *frame, LLVMValueRef load, const ld_poly *address,
                                      const ld_poly *safe, const ld_poly *runs) {
  ld_lifter *lifter = frame->lifter;
  ld_algebra *algebra = lifter->algebra;
  ld_symbol *symbol = ld_get2(&lifter->loaded, address, LLVMTypeOf(load));
  symbol = symbol ? symbol : new_loaded(frame, load, address);
  if (!symbol->is_needed && symbol->readable == algebra->zero && safe == algebra->zero)
    LD_PUSH(lifter->arena, lifter->nest->peeked, (const ld_symbol *)symbol);
  symbol->readable = ld_or(algebra, symbol->readable, safe);
  symbol->is_needed |= ld_given(algebra, safe, runs) != algebra->one;
  return symbol;
}

ld_lifted ld_load_in_guard(ld_frame *frame, LLVMValueRef load, ld_lifted address) {
  ld_lifter *lifter = frame->lifter;
  ld_algebra *algebra = lifter->algebra;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(load);
  /* Finding the block's domain may lift another load of this address, so that comes first. */
  const ld_poly *runs = ld_invariant_part(algebra, ld_reach_block(frame, block).when);
  bool is_trusted = ld_assumptions_at(frame, block) == algebra->one;
  const ld_poly *safe =
      safety_of(frame, load, address, ld_get2(&lifter->loaded, address.value, LLVMTypeOf(load)));
  const ld_symbol *symbol =
      load_in_guard(frame, load, address.value, safe, is_trusted ? runs : algebra->one);
  return (ld_lifted){symbol->poly, address.valid, symbol->range.low < 0, symbol->range.low == 0};
}

const ld_poly *ld_load_again(ld_lifter *lifter, LLVMValueRef load, ld_lifted address) {
  const ld_symbol *known = ld_get2(&lifter->loaded, address.value, LLVMTypeOf(load));
  const ld_poly *safe = shares_page(lifter, address.value, sizeof(uint64_t));
  return load_in_guard(lifter->root, load, address.value,
                       is_dependable(lifter, safe, known) ? safe : lifter->algebra->zero,
                       lifter->algebra->one)
      ->poly;
}

static bool is_bound_of(ld_ir_loop *loop, LLVMValueRef value) {
  LLVMValueRef test = ld_latch_test(loop);
  for (unsigned k = 0; test && k < 2; k++) {
    LLVMValueRef side = LLVMGetOperand(test, k);
    if ((LLVMIsACastInst(side) ? LLVMGetOperand(side, 0) : side) == value)
      return true;
  }
  return false;
}

/* Has the web nothing but `first`, and what the loop loads again? */
static bool starts_with(ld_ir_loop *loop, ld_values web, LLVMValueRef first) {
  LD_EACH (value, web)
    if (*value != first && (!ld_is_computed_in(loop, *value) ||
                            (LLVMIsALoadInst(*value) && !ld_is_plain_access(*value))))
      return false;
  return true;
}

static bool is_distrusted(const ld_lifter *lifter, ld_values values, LLVMValueRef but) {
  LD_EACH (value, values)
    if (*value != but && ld_get(&lifter->lessons->distrusted, *value))
      return true;
  return false;
}

ld_lifted ld_lift_repeated_bound(ld_frame *frame, LLVMValueRef bound) {
  ld_lifter *lifter = frame->lifter;
  ld_analyses *analyses = lifter->program->analyses;
  LLVMBasicBlockRef block = LLVMGetInstructionParent(bound);
  ld_ir_loop *loop = ld_ir_loop_of(analyses, block);
  ld_values web = {0};
  LLVMValueRef load = lifter->thoroughness == LD_STOP_AT_EFFECT && is_bound_of(loop, bound)
                          ? ld_load_behind(lifter, bound, false, &web)
                          : NULL;
  if (!load || !ld_is_computed_inside(frame, LLVMGetOperand(load, 0)))
    return (ld_lifted){0};
  LD_EACH_USER (first, LLVMGetOperand(load, 0)) {
    LLVMBasicBlockRef place = LLVMGetInstructionParent(first);
    if (LLVMIsALoadInst(first) && LLVMTypeOf(first) == LLVMTypeOf(load) &&
        ld_is_plain_access(first) && ld_ir_loop_of(analyses, place) == ld_ir_loop_parent(loop) &&
        ld_dominates(analyses, place, block) && starts_with(loop, web, first) &&
        !is_distrusted(lifter, web, first)) {
      LD_EACH (each, web)
        if (LLVMIsALoadInst(*each) && *each != first)
          ld_put2(lifter->arena, &lifter->hoisted, frame, *each, *each);
      return ld_lift(frame, first, block);
    }
  }
  return (ld_lifted){0};
}

/* Two symbols for one size or pointer would make two arrays of one. */
static ld_lifted as_first_loaded(ld_lifter *lifter, LLVMValueRef load, ld_lifted x) {
  const ld_symbol *symbol = ld_as(x.value, LD_LOADED);
  LLVMValueRef first =
      x.valid == lifter->algebra->one &&
              (!symbol || symbol->readable == lifter->algebra->one || symbol->is_needed)
          ? first_load_like(lifter, load, ld_entry_of(lifter->root))
          : NULL;
  return first && assume_equal(lifter, x.value, first)
             ? ld_lift(lifter->root, first, ld_entry_of(lifter->root))
             : x;
}

ld_lifted ld_known_load(ld_frame *frame, LLVMValueRef load) {
  ld_lifted address = ld_lift(frame, LLVMGetOperand(load, 0), LLVMGetInstructionParent(load));
  const ld_symbol *symbol = ld_get2(&frame->lifter->loaded, address.value, LLVMTypeOf(load));
  if (!symbol || !ld_get2(&frame->lifter->lifting, frame, load))
    return (ld_lifted){0};
  ld_lifted x = {symbol->poly, address.valid, symbol->range.low < 0, symbol->range.low == 0};
  return frame->caller ? x : as_first_loaded(frame->lifter, load, x);
}

ld_lifted ld_lift_load(ld_frame *frame, LLVMValueRef load) {
  ld_lifter *lifter = frame->lifter;
  LLVMValueRef pointer = LLVMGetOperand(load, 0);
  if (!ld_is_plain_access(load) || ld_get(&lifter->lessons->distrusted, load) ||
      ld_get2(&lifter->merged, frame, load) || ld_is_local(frame, pointer))
    return (ld_lifted){0};
  ld_lifted address = ld_lift(frame, pointer, LLVMGetInstructionParent(load));
  if (!ld_is_invariant(address.value) || !ld_is_invariant(address.valid))
    return ld_lift_repeated_bound(frame, load);
  LLVMValueRef earlier =
      address.valid == lifter->algebra->one ? ld_value_at_entry(lifter, address.value) : NULL;
  if (earlier && LLVMTypeOf(earlier) != LLVMTypeOf(load))
    earlier = NULL;
  ld_put2(lifter->arena, &lifter->lifting, frame, load, load);
  ld_lifted x = earlier ? ld_opaque(lifter->root, earlier) : ld_load_in_guard(frame, load, address);
  if (!x.value || !x.valid)
    return x;
  if (!frame->caller && !ld_get2(&lifter->hoisted, frame, load))
    LD_PUSH(lifter->arena, lifter->nest->shortcuts, (ld_shortcut){load, earlier, x.value, x.valid});
  ld_put2(lifter->arena, &lifter->hoisted, frame, load, load);
  LLVMValueRef repeated = frame->caller ? NULL : ld_get(&lifter->lessons->repeats, load);
  if (!repeated)
    return frame->caller ? x : as_first_loaded(lifter, load, x);
  ld_lifted same = ld_opaque(frame, repeated);
  same.valid = ld_and(lifter->algebra, x.valid, ld_equal(lifter->algebra, x.value, same.value));
  return same;
}

/* Is the load plainly overwritten, so that no guard could ever pass? */
static bool is_overwritten(ld_nest *nest, ld_access *read) {
  LD_EACH (write, nest->accesses) {
    if (!write->writes || (write->base != read->base && !ld_may_conflict(write, read)))
      continue;
    const ld_poly *apart = ld_apart(nest, write, read);
    if (!apart || apart == nest->algebra->zero ||
        (write->base == read->base && read->offset->depth))
      return true;
  }
  return false;
}

/* A store of another type cannot change what a load gives, but it can disturb a copy of the load
 * that runs late. Where no guard rules that out, the guard must allow the load's shortcut. */
static void find_preloading(ld_nest *nest, ld_access *read) {
  ld_algebra *algebra = nest->algebra;
  LD_EACH (shortcut, nest->shortcuts) {
    if (shortcut->instruction != read->site)
      continue;
    read->preloaded = shortcut->same_as || shortcut->valid == algebra->one;
    if (!read->preloaded && ld_is_invariant(shortcut->valid) && is_overwritten(nest, read)) {
      nest->assumes = ld_and(algebra, nest->assumes, shortcut->valid);
      shortcut->valid = algebra->one;
      read->preloaded = true;
    }
  }
}

bool ld_confirm_reloads(ld_lifter *lifter) {
  bool confirmed = true;
  for (int k = 0; k < lifter->reloaded.count; k++)
    if (!ld_confirm_web(lifter, lifter->reloaded.items[k])) {
      ld_put(lifter->arena, &lifter->lessons->distrusted, lifter->reloaded.items[k], lifter);
      confirmed = false;
    }
  LD_EACH (access, lifter->nest->accesses) {
    const ld_operation *operation = access->operation;
    if (!ld_get2(&lifter->hoisted, operation->frame, operation->instruction) || ld_is_exhausted())
      continue;
    access->hoisted = true;
    find_preloading(lifter->nest, access);
    if (is_overwritten(lifter->nest, access)) {
      ld_put(lifter->arena, &lifter->lessons->distrusted, access->instruction, lifter);
      confirmed = false;
    }
  }
  return confirmed && !lifter->has_learnt;
}
