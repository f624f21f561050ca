//! The few x86-64 instructions that the compiler uses, encoded.

/// A general register or, as a floating-point instruction's operand, the `xmm` of that number.
#[derive(Clone, Copy)]
pub struct Register(u8);

pub const RAX: Register = Register(0);
pub const RCX: Register = Register(1);
pub const RDX: Register = Register(2);
pub const RBX: Register = Register(3);
pub const RSP: Register = Register(4);
pub const RBP: Register = Register(5);
pub const RSI: Register = Register(6);
pub const RDI: Register = Register(7);
pub const XMM0: Register = Register(0);
pub const XMM1: Register = Register(1);

#[derive(Clone, Copy)]
pub enum Operand {
    Direct(Register),
    /// `[base + displacement]`, where the base is not `rsp`.
    At(Register, i32),
}

/// The bytes before the ModRM byte. Unless its name says otherwise, an instruction has 64-bit
/// operands and its register is the destination.
pub type Opcode = &'static [u8];

pub const LOAD: Opcode = &[0x48, 0x8b];
pub const LOAD_U8: Opcode = &[0x0f, 0xb6];
pub const LOAD_U16: Opcode = &[0x0f, 0xb7];
pub const LOAD_U32: Opcode = &[0x8b];
pub const LOAD_S8: Opcode = &[0x48, 0x0f, 0xbe];
pub const LOAD_S16: Opcode = &[0x48, 0x0f, 0xbf];
pub const LOAD_S32: Opcode = &[0x48, 0x63];
pub const LOAD_ADDRESS: Opcode = &[0x48, 0x8d];
pub const STORE: Opcode = &[0x48, 0x89];
pub const STORE_8: Opcode = &[0x88];
pub const STORE_16: Opcode = &[0x66, 0x89];
pub const STORE_32: Opcode = &[0x89];
pub const ADD: Opcode = &[0x48, 0x03];
pub const SUBTRACT: Opcode = &[0x48, 0x2b];
pub const MULTIPLY: Opcode = &[0x48, 0x0f, 0xaf];
pub const AND: Opcode = &[0x48, 0x23];
pub const OR: Opcode = &[0x48, 0x0b];
pub const XOR: Opcode = &[0x48, 0x33];
pub const COMPARE: Opcode = &[0x48, 0x3b];
pub const COMPARE_16: Opcode = &[0x66, 0x3b];
pub const COMPARE_32: Opcode = &[0x3b];
/// Sets the carry flag to the operand's bit that the register numbers.
pub const TEST_BIT_32: Opcode = &[0x0f, 0xa3];
pub const LOAD_XMM: Opcode = &[0x66, 0x48, 0x0f, 0x6e];
pub const STORE_XMM: Opcode = &[0x66, 0x48, 0x0f, 0x7e];
pub const ADD_F32: Opcode = &[0xf3, 0x0f, 0x58];
pub const SUBTRACT_F32: Opcode = &[0xf3, 0x0f, 0x5c];
pub const MULTIPLY_F32: Opcode = &[0xf3, 0x0f, 0x59];
pub const DIVIDE_F32: Opcode = &[0xf3, 0x0f, 0x5e];
pub const COMPARE_F32: Opcode = &[0x0f, 0x2e];
pub const ADD_F64: Opcode = &[0xf2, 0x0f, 0x58];
pub const SUBTRACT_F64: Opcode = &[0xf2, 0x0f, 0x5c];
pub const MULTIPLY_F64: Opcode = &[0xf2, 0x0f, 0x59];
pub const DIVIDE_F64: Opcode = &[0xf2, 0x0f, 0x5e];
pub const COMPARE_F64: Opcode = &[0x66, 0x0f, 0x2e];
/// `register = register * xmm1 + operand`, on hosts that have FMA.
pub const MULTIPLY_ADD_F32: Opcode = &[0xc4, 0xe2, 0x71, 0xa9];
pub const MULTIPLY_ADD_F64: Opcode = &[0xc4, 0xe2, 0xf1, 0xa9];

#[derive(Clone, Copy)]
pub enum Shift {
    Left = 4,
    Right = 5,
    RightSigned = 7,
}

#[derive(Clone, Copy)]
pub struct Condition(u8);

pub const BELOW: Condition = Condition(0x2);
pub const EQUAL: Condition = Condition(0x4);
pub const ABOVE: Condition = Condition(0x7);
pub const UNORDERED: Condition = Condition(0xa);
pub const LESS: Condition = Condition(0xc);
pub const GREATER: Condition = Condition(0xf);
pub const CARRY: Condition = BELOW;
pub const NOT_ZERO: Condition = EQUAL.negated_if(true);

impl Condition {
    pub const fn negated_if(self, negate: bool) -> Condition {
        Condition(self.0 ^ negate as u8)
    }
}

/// The end of a jump whose destination is not set yet.
pub struct Jump(usize);

#[derive(Default)]
pub struct Assembler {
    pub bytes: Vec<u8>,
}

impl Assembler {
    pub fn emit(&mut self, opcode: &[u8], Register(register): Register, operand: Operand) {
        self.bytes.extend(opcode);
        match operand {
            Operand::Direct(Register(other)) => self.bytes.push(0xc0 | register << 3 | other),
            Operand::At(Register(base), displacement) => match i8::try_from(displacement) {
                Ok(short) => self.bytes.extend([0x40 | register << 3 | base, short as u8]),
                Err(_) => {
                    self.bytes.push(0x80 | register << 3 | base);
                    self.bytes.extend(displacement.to_le_bytes());
                }
            },
        }
    }

    /// Leaves the flags alone.
    pub fn load_constant(&mut self, Register(register): Register, value: u64) {
        if let Ok(short) = u32::try_from(value) {
            self.bytes.push(0xb8 | register);
            self.bytes.extend(short.to_le_bytes());
        } else {
            self.bytes.extend([0x48, 0xb8 | register]);
            self.bytes.extend(value.to_le_bytes());
        }
    }

    pub fn shift_by_cl(&mut self, shift: Shift, register: Register) {
        self.emit(&[0x48, 0xd3], Register(shift as u8), Operand::Direct(register));
    }

    pub fn shift(&mut self, shift: Shift, register: Register, count: u8) {
        self.emit(&[0x48, 0xc1], Register(shift as u8), Operand::Direct(register));
        self.bytes.push(count);
    }

    pub fn mask_32(&mut self, register: Register, mask: i8) {
        self.emit(&[0x83], Register(4), Operand::Direct(register));
        self.bytes.push(mask as u8);
    }

    /// Tests bits of the lowest byte. A register must be one of the first four.
    pub fn test_8(&mut self, operand: Operand, bits: u8) {
        self.emit(&[0xf6], Register(0), operand);
        self.bytes.push(bits);
    }

    pub fn decrement_32(&mut self, register: Register) {
        self.emit(&[0xff], Register(1), Operand::Direct(register));
    }

    pub fn move_if(&mut self, condition: Condition, register: Register, operand: Operand) {
        self.emit(&[0x48, 0x0f, 0x40 | condition.0], register, operand);
    }

    /// Sets one of the first four registers to 1 or 0, and leaves the flags alone.
    pub fn set_if(&mut self, condition: Condition, register: Register) {
        self.emit(&[0x0f, 0x90 | condition.0], Register(0), Operand::Direct(register));
        self.emit(LOAD_U8, register, Operand::Direct(register));
    }

    pub fn push(&mut self, operand: Operand) {
        self.emit(&[0xff], Register(6), operand);
    }

    pub fn pop(&mut self, Register(register): Register) {
        self.bytes.push(0x58 | register);
    }

    pub fn call(&mut self, address: Register) {
        self.emit(&[0xff], Register(2), Operand::Direct(address));
    }

    pub fn jump_through(&mut self, address: Register) {
        self.emit(&[0xff], Register(4), Operand::Direct(address));
    }

    pub fn ret(&mut self) {
        self.bytes.push(0xc3);
    }

    pub fn jump(&mut self, condition: Option<Condition>) -> Jump {
        match condition {
            Some(condition) => self.bytes.extend([0x0f, 0x80 | condition.0, 0, 0, 0, 0]),
            None => self.bytes.extend([0xe9, 0, 0, 0, 0]),
        }
        Jump(self.bytes.len())
    }

    /// Aims a jump at an offset. The code must be shorter than 2 GiB.
    pub fn aim(&mut self, Jump(end): Jump, destination: usize) {
        self.bytes[end - 4..end].copy_from_slice(&(destination.wrapping_sub(end) as u32).to_le_bytes());
    }
}
