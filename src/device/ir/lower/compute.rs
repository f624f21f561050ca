//! Instructions that are described by a formula, and `mov`.

use std::rc::Rc;

use super::builder::{Builder, Meaning, Value};
use super::operand::split_suffix;
use super::scope::Binding;
use crate::ir::instruction::{CARRY, Compute, Guard, Op, Reg, ZERO};
use crate::ptx::syntax::{Operand, Parsed, Scalar};
use crate::ptx::types::{Kind, Type};
use crate::semantics::{Mnemonic, is_video};

pub fn claim_vector(m: &mut Mnemonic) -> u32 {
    m.claim(|text| [("v2", 2), ("v4", 4), ("v8", 8)].into_iter().find(|(name, _)| *name == text))
        .map_or(1, |(_, length)| length)
}

impl<'a> Builder<'a> {
    pub fn claim_type(&self, m: &mut Mnemonic) -> Parsed<Type> {
        m.ty().ok_or_else(|| self.unsupported())
    }

    pub fn compute(&mut self, text: &'a str) -> Parsed<()> {
        // What we lack may also have operands that we can't read; its name says more.
        let mut operands = match self.tokens.operands(false) {
            Err(_) if Meaning::of(text, &[""; 3]).is_none() => return Err(self.unsupported()),
            operands => operands?,
        };
        let meaning = if is_video(text) {
            self.video_meaning(text, &mut operands)?
        } else {
            self.meaning(text, operands.len())?
        };
        let formula = &meaning.formula;
        if operands.len() != formula.sources.len() + 1 {
            return Err(self.malformed(&format!("{} operands", formula.sources.len() + 1)));
        }
        let mut sources = [ZERO; 4];
        for ((source, operand), &ty) in sources.iter_mut().zip(&operands[1..]).zip(&formula.sources) {
            *source = self.register(operand, ty)?;
        }
        if formula.reads_carry {
            sources[formula.sources.len()] = CARRY;
        }
        let (d, second) = self.destination_pair(&operands[0], formula.result)?;
        let extra = match second {
            Some(register) => {
                Some((register, formula.second.as_ref().ok_or_else(|| self.malformed("one destination"))?))
            }
            None => formula.carry.as_ref().map(|rule| (CARRY, rule)),
        };
        let Some((register, rule)) = extra else {
            self.apply(&meaning, d, sources);
            return Ok(());
        };
        // Either result may overwrite a source of the other, or the guard.
        if let Some(Guard { predicate, sense }) = self.guard {
            self.guard =
                Some(Guard { predicate: self.calculate("mov.pred", &[Value::of(predicate)])?, sense });
        }
        let held = self.temporary()?;
        self.emit(Op::Compute(Compute { d: held, sources, rule: rule.clone(), kept: 1, primitive: None }));
        self.apply(&meaning, d, sources);
        self.copy(register, Value::of(held))
    }

    /// Moves the selectors from the operands into the formula.
    fn video_meaning(&self, text: &str, operands: &mut [Operand<'a>]) -> Parsed<Rc<Meaning>> {
        let mut selectors = vec![""; operands.len()];
        for (operand, selector) in operands.iter_mut().zip(&mut selectors) {
            if let Operand::Scalar(Scalar::Name(name, _)) = operand
                && let (register, suffix) = split_suffix(*name)
                && suffix.len() > 1
            {
                (*name, *selector) = (register, suffix);
            }
        }
        Meaning::of(text, &selectors).map(Rc::new).ok_or_else(|| self.unsupported())
    }

    pub fn mov(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let (length, ty) = (claim_vector(m), self.claim_type(m)?);
        let [to, from] = operands else { return Err(self.malformed("2 operands")) };
        if length == 1 {
            if let Some((count, part)) = self.parts(from, ty)? {
                return self.pack(to, ty, from, count, part);
            }
            if let Some((count, part)) = self.parts(to, ty)? {
                return self.unpack(to, ty, from, count, part);
            }
        }
        let mut values = self.values(from, ty, length)?;
        let targets = self.destinations(to, ty, length)?;
        // `mov.v2 {a, b}, {b, a}` must read before it writes.
        for (index, value) in values.iter_mut().enumerate() {
            if targets[..index].contains(&value.register) {
                *value = Value::of(self.calculate("mov.b64", &[*value])?);
            }
        }
        targets.into_iter().zip(values).try_for_each(|(target, value)| self.copy(target, value))
    }

    /// If the operand is a vector, the number and type of the parts that it cuts `ty` into.
    fn parts(&mut self, operand: &Operand<'a>, ty: Type) -> Parsed<Option<(u32, Type)>> {
        let count = match *operand {
            Operand::Vector(ref elements) => elements.len(),
            Operand::Scalar(Scalar::Name(name, 0)) if ty.kind == Kind::Bits => match self.binding(name)? {
                Some(Binding::Register(register)) => register.vector as usize,
                _ => 1,
            },
            _ => 1,
        };
        match count as u32 {
            1 => Ok(None),
            count @ (2 | 4) if ty.bits >= 8 * count => {
                Ok(Some((count, Type::new(Kind::Bits, ty.bits / count))))
            }
            _ => Err(self.malformed("a vector of 2 or 4 whole parts")),
        }
    }

    fn pack(&mut self, to: &Operand<'a>, ty: Type, from: &Operand<'a>, count: u32, part: Type) -> Parsed<()> {
        let mut whole = Value::constant(0);
        for (index, value) in (0..).zip(self.values(from, part, count)?) {
            let field = self.field(index * part.bytes(), part, value)?;
            whole = if index == 0 { field } else { Value::of(self.calculate("or.b64", &[whole, field])?) };
        }
        let d = self.destination(to, ty)?;
        self.copy(d, whole)
    }

    fn unpack(
        &mut self,
        to: &Operand<'a>,
        ty: Type,
        from: &Operand<'a>,
        count: u32,
        part: Type,
    ) -> Parsed<()> {
        let value = self.value(from, ty)?;
        let whole = self.calculate("mov.b64", &[value])?;
        (0..)
            .zip(self.destinations(to, part, count)?)
            .try_for_each(|(index, d)| self.extract(d, whole, index * part.bytes(), part))
    }

    /// A value moved up to a byte of a word, with zeros around it.
    fn field(&mut self, byte: u64, ty: Type, value: Value) -> Parsed<Value> {
        let low = Value::of(self.calculate("and.b64", &[value, Value::constant(ty.mask())])?);
        if byte == 0 {
            Ok(low)
        } else {
            self.calculate("shl.b64", &[low, Value::constant(byte * 8)]).map(Value::of)
        }
    }

    /// Replaces some bytes of a register.
    pub fn insert(&mut self, d: Reg, byte: u64, ty: Type, value: Value) -> Parsed<()> {
        let field = self.field(byte, ty, value)?;
        let rest = self.calculate("and.b64", &[Value::of(d), Value::constant(!(ty.mask() << (byte * 8)))])?;
        self.assign(d, "or.b64", &[Value::of(rest), field])
    }

    /// Reads some bytes of a register, as a load would.
    pub fn extract(&mut self, d: Reg, mut source: Reg, byte: u64, ty: Type) -> Parsed<()> {
        if byte != 0 {
            source = self.calculate("shr.u64", &[Value::of(source), Value::constant(byte * 8)])?;
        }
        let text = match (ty.is_signed(), ty.bits) {
            _ if self.body.types[d as usize].bits <= ty.bits => "mov.b64",
            (true, 8) => "cvt.s64.s8",
            (true, 16) => "cvt.s64.s16",
            (true, _) => "cvt.s64.s32",
            (false, 8) => "cvt.u64.u8",
            (false, 16) => "cvt.u64.u16",
            (false, _) => "cvt.u64.u32",
        };
        self.assign(d, text, &[Value::of(source)])
    }
}
