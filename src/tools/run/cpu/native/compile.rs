//! One x86-64 template for each operation.
//!
//! The code handles only the ordinary case. At a call, a return, a service, a NaN or an access that
//! might be refused, it leaves before changing anything, and the interpreter takes over there.

use super::super::code::{Code, FOURTH, Op, Routine, Slot, ZERO};
use super::super::isa::{Relation, Rule};
use super::super::memory::layout;
use super::x86::Operand::{At, Direct};
use super::x86::*;

const SLOTS: Register = RBX;
const REGIONS: Register = RBP;
/// Holds `layout::OFFSET_BITS`.
const OFFSET_BITS: Register = RSI;
const FUEL: Register = RDI;

/// The machine code, which starts with its entry function, and each operation's offset in it.
pub fn compile(routine: &Routine) -> (Vec<u8>, Vec<u32>) {
    let mut compiler = Compiler::default();
    let exit = compiler.entry_and_exit();
    let mut offsets = Vec::with_capacity(routine.ops().len());
    for (pc, op) in routine.ops().iter().enumerate() {
        offsets.push(compiler.asm.bytes.len() as u32);
        compiler.pc = pc;
        compiler.operation(op, &routine.tables().rules);
    }
    let Compiler { mut asm, branches, departures, .. } = compiler;
    for (jump, pc) in branches {
        asm.aim(jump, offsets[pc] as usize);
    }
    for (jump, pc) in departures {
        asm.aim(jump, asm.bytes.len());
        asm.load_constant(RAX, pc as u64);
        let jump = asm.jump(None);
        asm.aim(jump, exit);
    }
    (asm.bytes, offsets)
}

extern "C" fn apply(rule: &Rule, sources: &[u64; 4]) -> u64 {
    rule(*sources)
}

fn slot(slot: Slot) -> Operand {
    At(SLOTS, slot as i32 * 8)
}

#[derive(Default)]
struct Compiler {
    asm: Assembler,
    pc: usize,
    /// Jumps to an operation's code.
    branches: Vec<(Jump, usize)>,
    /// Jumps that hand an operation to the interpreter.
    departures: Vec<(Jump, usize)>,
}

impl Compiler {
    /// Emits the two halves of `Entry`, and returns the offset of the second, which wants the
    /// next operation's number in `rax`.
    fn entry_and_exit(&mut self) -> usize {
        let asm = &mut self.asm;
        asm.push(Direct(SLOTS));
        asm.push(Direct(REGIONS));
        asm.emit(LOAD, SLOTS, Direct(RDI));
        asm.emit(LOAD, REGIONS, Direct(RSI));
        asm.emit(LOAD_U32, FUEL, Direct(RDX));
        asm.load_constant(OFFSET_BITS, layout::OFFSET_BITS);
        asm.jump_through(RCX);
        let exit = asm.bytes.len();
        asm.emit(LOAD_U32, RDX, Direct(FUEL));
        asm.pop(REGIONS);
        asm.pop(SLOTS);
        asm.ret();
        exit
    }

    fn operation(&mut self, op: &Op, rules: &[Rule]) {
        match op.code {
            Code::Move => self.load_b(RAX, op),
            Code::Add => self.binary(ADD, op),
            Code::Subtract => self.binary(SUBTRACT, op),
            Code::Multiply => self.binary(MULTIPLY, op),
            Code::And => self.binary(AND, op),
            Code::Or => self.binary(OR, op),
            Code::Xor => self.binary(XOR, op),
            Code::MultiplyAdd => {
                self.binary(MULTIPLY, op);
                self.asm.emit(ADD, RAX, slot(op.c));
            }
            Code::MultiplyWideS32 => self.multiply_wide(LOAD_S32, op),
            Code::MultiplyWideU32 => self.multiply_wide(LOAD_U32, op),
            Code::ShiftLeft => self.shift(LOAD, Shift::Left, op),
            Code::ShiftRightU32 => self.shift(LOAD_U32, Shift::Right, op),
            Code::ShiftRightU64 => self.shift(LOAD, Shift::Right, op),
            Code::ShiftRightS32 => self.shift(LOAD_S32, Shift::RightSigned, op),
            Code::ShiftRightS64 => self.shift(LOAD, Shift::RightSigned, op),
            Code::Extend8 => self.asm.emit(LOAD_S8, RAX, slot(op.a)),
            Code::Extend16 => self.asm.emit(LOAD_S16, RAX, slot(op.a)),
            Code::Extend32 => self.asm.emit(LOAD_S32, RAX, slot(op.a)),
            Code::Select => {
                self.load_b(RAX, op);
                self.asm.test_8(slot(op.c), 1);
                self.asm.move_if(NOT_ZERO, RAX, slot(op.a));
            }
            Code::Compute => self.compute(&rules[op.target as usize], op),
            Code::CompareF32 => self.compare_floats(COMPARE_F32, op),
            Code::CompareF64 => self.compare_floats(COMPARE_F64, op),
            Code::LoadU8 => self.load(LOAD_U8, 1, op),
            Code::LoadS8 => self.load(LOAD_S8, 1, op),
            Code::LoadU16 => self.load(LOAD_U16, 2, op),
            Code::LoadS16 => self.load(LOAD_S16, 2, op),
            Code::LoadU32 => self.load(LOAD_U32, 4, op),
            Code::LoadS32 => self.load(LOAD_S32, 4, op),
            Code::Load64 => self.load(LOAD, 8, op),

            // The cases above leave their result in `rax`. These finish their own work.
            Code::AddF32 => return self.float(ADD_F32, COMPARE_F32, op),
            Code::SubtractF32 => return self.float(SUBTRACT_F32, COMPARE_F32, op),
            Code::MultiplyF32 => return self.float(MULTIPLY_F32, COMPARE_F32, op),
            Code::DivideF32 => return self.float(DIVIDE_F32, COMPARE_F32, op),
            Code::AddF64 => return self.float(ADD_F64, COMPARE_F64, op),
            Code::SubtractF64 => return self.float(SUBTRACT_F64, COMPARE_F64, op),
            Code::MultiplyF64 => return self.float(MULTIPLY_F64, COMPARE_F64, op),
            Code::DivideF64 => return self.float(DIVIDE_F64, COMPARE_F64, op),
            Code::MultiplyAddF32 => return self.float(MULTIPLY_ADD_F32, COMPARE_F32, op),
            Code::MultiplyAddF64 => return self.float(MULTIPLY_ADD_F64, COMPARE_F64, op),
            Code::Equal16 | Code::BranchEqual16 => return self.compare(COMPARE_16, EQUAL, op),
            Code::Equal32 | Code::BranchEqual32 => return self.compare(COMPARE_32, EQUAL, op),
            Code::Equal64 | Code::BranchEqual64 => return self.compare(COMPARE, EQUAL, op),
            Code::LessU32 | Code::BranchLessU32 => return self.compare(COMPARE_32, BELOW, op),
            Code::LessU64 | Code::BranchLessU64 => return self.compare(COMPARE, BELOW, op),
            Code::LessS32 | Code::BranchLessS32 => return self.compare(COMPARE_32, LESS, op),
            Code::LessS64 | Code::BranchLessS64 => return self.compare(COMPARE, LESS, op),
            Code::GreaterU32 | Code::BranchGreaterU32 => return self.compare(COMPARE_32, ABOVE, op),
            Code::GreaterU64 | Code::BranchGreaterU64 => return self.compare(COMPARE, ABOVE, op),
            Code::GreaterS32 | Code::BranchGreaterS32 => return self.compare(COMPARE_32, GREATER, op),
            Code::GreaterS64 | Code::BranchGreaterS64 => return self.compare(COMPARE, GREATER, op),
            Code::Store8 => return self.store(STORE_8, 1, op),
            Code::Store16 => return self.store(STORE_16, 2, op),
            Code::Store32 => return self.store(STORE_32, 4, op),
            Code::Store64 => return self.store(STORE, 8, op),
            Code::CheckAlignment => return self.aligned_address(op.target as u8, op),
            Code::Jump => return self.branch(None, op),
            Code::Branch => {
                self.asm.test_8(slot(op.a), 1);
                return self.branch(Some(NOT_ZERO.negated_if(!op.sense)), op);
            }
            Code::Call | Code::Return | Code::Service => return self.depart(None, self.pc),
        }
        self.asm.emit(STORE, RAX, slot(op.d));
    }

    fn depart(&mut self, condition: Option<Condition>, pc: usize) {
        self.departures.push((self.asm.jump(condition), pc));
    }

    /// May change `rdx`.
    fn load_b(&mut self, register: Register, op: &Op) {
        if op.b == ZERO {
            return self.asm.load_constant(register, op.immediate);
        }
        self.asm.emit(LOAD, register, slot(op.b));
        match i32::try_from(op.immediate as i64) {
            Ok(0) => {}
            Ok(near) => self.asm.emit(LOAD_ADDRESS, register, At(register, near)),
            Err(_) => {
                self.asm.load_constant(RDX, op.immediate);
                self.asm.emit(ADD, register, Direct(RDX));
            }
        }
    }

    /// B where it lies, or else in `rcx`.
    fn operand_b(&mut self, op: &Op) -> Operand {
        if op.immediate == 0 {
            return slot(op.b);
        }
        self.load_b(RCX, op);
        Direct(RCX)
    }

    fn binary(&mut self, opcode: Opcode, op: &Op) {
        let b = self.operand_b(op);
        self.asm.emit(LOAD, RAX, slot(op.a));
        self.asm.emit(opcode, RAX, b);
    }

    fn multiply_wide(&mut self, extend: Opcode, op: &Op) {
        let b = self.operand_b(op);
        self.asm.emit(extend, RCX, b);
        self.asm.emit(extend, RAX, slot(op.a));
        self.asm.emit(MULTIPLY, RAX, Direct(RCX));
    }

    /// The host takes a count modulo 64, where PTX clamps it.
    fn shift(&mut self, extend: Opcode, shift: Shift, op: &Op) {
        self.asm.emit(extend, RAX, slot(op.a));
        if op.b == ZERO && op.immediate < 64 {
            return self.asm.shift(shift, RAX, op.immediate as u8);
        }
        self.load_b(RCX, op);
        self.asm.load_constant(RDX, 63);
        self.asm.emit(COMPARE_32, RCX, Direct(RDX));
        if let Shift::RightSigned = shift {
            self.asm.move_if(ABOVE, RCX, Direct(RDX));
        } else {
            self.asm.move_if(ABOVE, RAX, slot(ZERO));
        }
        self.asm.shift_by_cl(shift, RAX);
    }

    fn compute(&mut self, rule: &Rule, op: &Op) {
        let b = self.operand_b(op);
        let asm = &mut self.asm;
        // With the return address and the entry's two, these five words keep the stack aligned.
        for word in [Direct(FUEL), slot(FOURTH), slot(op.c), b, slot(op.a)] {
            asm.push(word);
        }
        asm.load_constant(RDI, std::ptr::from_ref(rule).expose_provenance() as u64);
        asm.emit(LOAD, RSI, Direct(RSP));
        asm.load_constant(RAX, (apply as *const ()).expose_provenance() as u64);
        asm.call(RAX);
        (0..5).for_each(|_| asm.pop(FUEL));
        asm.load_constant(OFFSET_BITS, layout::OFFSET_BITS);
    }

    /// Puts a in `xmm0` and B in `xmm1`.
    fn load_floats(&mut self, op: &Op) {
        let b = self.operand_b(op);
        self.asm.emit(LOAD_XMM, XMM0, slot(op.a));
        self.asm.emit(LOAD_XMM, XMM1, b);
    }

    fn float(&mut self, opcode: Opcode, compare: Opcode, op: &Op) {
        let is_fused = matches!(op.code, Code::MultiplyAddF32 | Code::MultiplyAddF64);
        if is_fused && !is_x86_feature_detected!("fma") {
            return self.depart(None, self.pc);
        }
        self.load_floats(op);
        self.asm.emit(opcode, XMM0, if is_fused { slot(op.c) } else { Direct(XMM1) });
        self.asm.emit(compare, XMM0, Direct(XMM0));
        self.depart(Some(UNORDERED), self.pc);
        self.asm.emit(STORE_XMM, XMM0, slot(op.d));
    }

    fn compare_floats(&mut self, compare: Opcode, op: &Op) {
        self.load_floats(op);
        self.asm.emit(compare, XMM0, Direct(XMM1));
        self.depart(Some(UNORDERED), self.pc);
        let (outcome, negated) = Relation(op.detail).as_one_outcome();
        let condition = match outcome {
            Relation::LESS => BELOW,
            Relation::EQUAL => EQUAL,
            Relation::GREATER => ABOVE,
            _ => UNORDERED,
        };
        self.asm.set_if(condition.negated_if(negated), RAX);
    }

    fn compare(&mut self, opcode: Opcode, condition: Condition, op: &Op) {
        let condition = condition.negated_if(op.detail != 0);
        self.binary(opcode, op);
        self.asm.set_if(condition, RAX);
        self.asm.emit(STORE, RAX, slot(op.d));
        if op.code.is_branch() {
            self.branch(Some(condition.negated_if(!op.sense)), op);
        }
    }

    /// As in the interpreter, a backward branch burns fuel when it is taken.
    fn branch(&mut self, condition: Option<Condition>, op: &Op) {
        let target = op.target as usize;
        if target > self.pc {
            return self.branches.push((self.asm.jump(condition), target));
        }
        let untaken = condition.map(|condition| self.asm.jump(Some(condition.negated_if(true))));
        self.asm.decrement_32(FUEL);
        self.branches.push((self.asm.jump(Some(NOT_ZERO)), target));
        self.depart(None, target);
        if let Some(jump) = untaken {
            self.asm.aim(jump, self.asm.bytes.len());
        }
    }

    /// Leaves the guest's address in `rax`.
    fn aligned_address(&mut self, size: u8, op: &Op) {
        self.load_b(RAX, op);
        if size > 1 {
            self.asm.test_8(Direct(RAX), size - 1);
            self.depart(Some(NOT_ZERO), self.pc);
        }
    }

    /// Makes the checks of `Memory::cell`, and leaves the host's address in `rax`.
    fn host_address(&mut self, size: u8, op: &Op) {
        self.aligned_address(size, op);
        self.asm.emit(LOAD, RCX, Direct(RAX));
        self.asm.shift(Shift::Right, RCX, layout::REGION_SHIFT as u8);
        self.asm.mask_32(RCX, layout::REGION_COUNT as i8 - 1);
        if op.detail != u8::MAX {
            self.asm.load_constant(RDX, op.detail.into());
            self.asm.emit(TEST_BIT_32, RCX, Direct(RDX));
            self.depart(Some(CARRY.negated_if(true)), self.pc);
        }
        self.asm.shift(Shift::Left, RCX, layout::ENTRY_SHIFT);
        self.asm.emit(ADD, RCX, Direct(REGIONS));
        self.asm.emit(AND, RAX, Direct(OFFSET_BITS));
        self.asm.emit(LOAD_ADDRESS, RDX, At(RAX, size.into()));
        self.asm.emit(COMPARE, RDX, At(RCX, layout::USED));
        self.depart(Some(ABOVE), self.pc);
        self.asm.emit(ADD, RAX, At(RCX, layout::START));
    }

    fn load(&mut self, opcode: Opcode, size: u8, op: &Op) {
        self.host_address(size, op);
        self.asm.emit(opcode, RAX, At(RAX, 0));
    }

    fn store(&mut self, opcode: Opcode, size: u8, op: &Op) {
        self.host_address(size, op);
        self.asm.emit(LOAD, RCX, slot(op.a));
        self.asm.emit(opcode, RCX, At(RAX, 0));
    }
}
