//! Reading and writing registers, in whichever type an instruction wants.

use cranelift_codegen::ir::condcodes::{FloatCC, IntCC};
use cranelift_codegen::ir::immediates::{Ieee32, Ieee64};
use cranelift_codegen::ir::types::{F32, F64, I8, I32, I64};
use cranelift_codegen::ir::{InstBuilder, MemFlags, Type, Value};

use super::held::{ACTIVE, Binding, Bindings, Held};
use super::translator::Translator;
use crate::ir::{DISCARD, Guard, Reg};
use crate::ptx::float::Format;
use crate::ptx::types;

pub fn integer_type(bits: u32) -> Type {
    Type::int(bits.max(8) as u16).unwrap_or(I64)
}

/// Floats that the host lacks are just their bits.
pub fn host_type(ty: types::Type) -> Type {
    match ty {
        types::Type::F32 => F32,
        types::Type::F64 => F64,
        _ => integer_type(ty.bits),
    }
}

impl Translator<'_> {
    /// A register that nothing has written is zero.
    pub fn held(&self, register: Reg) -> Held {
        self.bindings.get(&register).map_or_else(
            || Held::Constant(self.body.initial_values[register as usize]),
            |binding| binding.held,
        )
    }

    pub fn hold(&mut self, register: Reg, held: Held) {
        if register != DISCARD {
            self.bindings.insert(register, Binding { held, is_changed: true });
        }
    }

    /// What the running lanes need at an instruction, and what parked ones share with them.
    pub fn live_bindings(&self, pc: usize) -> Bindings {
        let mut live = self.request.facts.liveness.before(self.body, pc);
        self.waiting_places()
            .into_iter()
            .for_each(|place| _ = live.add_all(&self.lessons.regions.at(place).stable));
        let bindings = self.bindings.iter().map(|(&register, &binding)| (register, binding));
        bindings.filter(|&(register, _)| register >= ACTIVE || live.contains(register)).collect()
    }

    /// A predicate that is uniform or a mask, as a mask.
    pub fn mask_from(&mut self, held: Held) -> Value {
        match held {
            Held::Mask(bits) => bits,
            Held::Constant(bits) => self.constant(I32, (bits & 1).wrapping_neg()),
            _ => {
                let bits = self.exact(held, I32);
                let bit = self.out.ins().band_imm(bits, 1);
                self.out.ins().ineg(bit)
            }
        }
    }

    pub fn constant(&mut self, ty: Type, bits: u64) -> Value {
        match ty {
            F32 => self.out.ins().f32const(Ieee32::with_bits(bits as u32)),
            F64 => self.out.ins().f64const(Ieee64::with_bits(bits)),
            _ => self.out.ins().iconst(ty, (bits & u64::MAX >> (64 - ty.bits())) as i64),
        }
    }

    /// The same bits in another type, cut short or with zeros above.
    pub fn reinterpret(&mut self, mut value: Value, to: Type) -> Value {
        let from = self.type_of(value);
        if from == to {
            return value;
        }
        if from.is_float() {
            value = self.out.ins().bitcast(from.as_int(), MemFlags::new(), value);
        }
        value = self.resize(value, to.as_int(), false);
        if to.is_float() { self.out.ins().bitcast(to, MemFlags::new(), value) } else { value }
    }

    pub fn resize(&mut self, value: Value, to: Type, is_signed: bool) -> Value {
        match self.type_of(value).bits() {
            bits if bits == to.bits() => value,
            bits if bits > to.bits() => self.out.ins().ireduce(to, value),
            _ if is_signed => self.out.ins().sextend(to, value),
            _ => self.out.ins().uextend(to, value),
        }
    }

    pub fn is_nan(&mut self, value: Value) -> Value {
        self.out.ins().fcmp(FloatCC::Unordered, value, value)
    }

    /// The exact bits.
    pub fn exact(&mut self, held: Held, ty: Type) -> Value {
        let value = match held {
            Held::Value(value) => value,
            Held::HostFloat(value) => {
                let (is_nan, nan) = (self.is_nan(value), Format::Single.nan(&[]));
                if ty == F32 {
                    // A branch, unlike a selection, does not lengthen a chain of arithmetic.
                    self.choose(is_nan, |this| this.constant(F32, nan), |_| value)
                } else {
                    let (nan, bits) = (self.constant(I32, nan), self.reinterpret(value, I32));
                    self.out.ins().select(is_nan, nan, bits)
                }
            }
            Held::Constant(bits) => return self.constant(ty, bits),
            _ => unreachable!("only a uniform value is read as a scalar"),
        };
        self.reinterpret(value, ty)
    }

    pub fn get(&mut self, register: Reg, ty: Type) -> Value {
        self.exact(self.held(register), ty)
    }

    /// For arithmetic, to which one NaN is as good as another.
    pub fn number(&mut self, register: Reg, ty: Type) -> Value {
        match self.held(register) {
            Held::HostFloat(value) if ty == F32 => value,
            held => self.exact(held, ty),
        }
    }

    /// A predicate, as 0 or 1.
    pub fn truth(&mut self, register: Reg) -> Value {
        match self.held(register) {
            Held::Constant(bits) => self.constant(I8, bits & 1),
            held => self.exact(held, I8),
        }
    }

    pub fn passes(&mut self, Guard { predicate, sense }: Guard) -> Value {
        let truth = self.truth(predicate);
        if sense { truth } else { self.out.ins().icmp_imm(IntCC::Equal, truth, 0) }
    }

    /// Writes the bits of `kept`, which are the low ones.
    pub fn set(&mut self, register: Reg, mut value: Value, kept: u64) {
        if self.type_of(value).bits() > kept.count_ones() {
            value = self.reinterpret(value, integer_type(kept.count_ones()));
            if kept == 1 {
                value = self.out.ins().band_imm(value, 1);
            }
        }
        self.hold(register, Held::Value(value));
    }

    /// The same, after extending an integer of type `ty` as its sign asks.
    pub fn set_extended(&mut self, register: Reg, mut value: Value, ty: types::Type, kept: u64) {
        if ty.is_signed() {
            value = self.resize(value, integer_type(kept.count_ones()), true);
        }
        self.set(register, value, kept);
    }
}
