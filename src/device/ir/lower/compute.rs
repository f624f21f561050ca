//! Instructions that are described by a formula, and `mov`.

use std::rc::Rc;

use super::builder::{Builder, Meaning, Value};
use super::operand::split_suffix;
use super::scope::Binding;
use crate::ir::instruction::{CARRY, Compute, Guard, Op, Reg, ZERO};
use crate::ptx::lexer;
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

    /// The number of elements and their type. `.b128` counts as two halves.
    pub fn claim_vector_type(&self, m: &mut Mnemonic) -> Parsed<(u32, Type)> {
        let length = claim_vector(m);
        Ok(if m.flag("b128") { (2 * length, Type::B64) } else { (length, self.claim_type(m)?) })
    }

    pub fn compute(&mut self, text: &'a str) -> Parsed<()> {
        // What we lack may also have operands that we can't read; its name says more.
        let mut negated = Vec::new();
        let operands = if text.starts_with("vmad") {
            self.signed_operands(&mut negated)
        } else {
            self.tokens.operands(false)
        };
        let mut operands = match operands {
            Err(_) if Meaning::of(text, &[""; 3]).is_none() => return Err(self.unsupported()),
            operands => operands?,
        };
        let meaning = if is_video(text) {
            self.video_meaning(text, &mut operands, &negated)?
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

    /// Operands of which any may have a `-` before its register.
    fn signed_operands(&mut self, negated: &mut Vec<bool>) -> Parsed<Vec<Operand<'a>>> {
        let operands = self.tokens.list(|tokens| {
            negated.push(tokens.after_next().kind == lexer::Kind::Word && tokens.eat(b'-'));
            tokens.scalar().map(Operand::Scalar)
        })?;
        self.tokens.expect(b';').map(|()| operands)
    }

    /// Moves the signs and the selectors from the operands into the formula.
    fn video_meaning(
        &self,
        text: &str,
        operands: &mut [Operand<'a>],
        negated: &[bool],
    ) -> Parsed<Rc<Meaning>> {
        let mut selectors = Vec::new();
        for (index, operand) in operands.iter_mut().enumerate() {
            let mut selector = String::from(if negated.get(index) == Some(&true) { "-" } else { "" });
            if let Operand::Scalar(Scalar::Name(name, _)) = operand
                && let (register, suffix) = split_suffix(*name)
                && suffix.len() > 1
            {
                *name = register;
                selector += suffix;
            }
            selectors.push(selector);
        }
        let selectors: Vec<_> = selectors.iter().map(String::as_str).collect();
        Meaning::of(text, &selectors).map(Rc::new).ok_or_else(|| self.unsupported())
    }

    /// The `lop3` that also combines a predicate with whether its result is not zero.
    pub fn look_up_and_test(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let text = if m.one_of(&["and", "or"]) == Some("and") { "setp.ne.and.b32" } else { "setp.ne.or.b32" };
        let ([results, sources @ .., other], true) = (operands, operands.len() == 6 && m.flag("b32")) else {
            return Err(self.malformed("6 operands"));
        };
        let values =
            sources.iter().map(|source| self.value(source, Type::B32)).collect::<Parsed<Vec<_>>>()?;
        let (word, other) = (self.calculate_word("lop3.b32", &values)?, self.value(other, Type::PRED)?);
        let (d, Some(p)) = self.destination_pair(results, Type::B32)? else {
            return Err(self.malformed("two results"));
        };
        self.copy(d, word)?;
        self.assign(p, text, &[word, Value::constant(0), other])
    }

    /// `mov.b128`, by way of its halves.
    fn move_b128(&mut self, to: &Operand<'a>, from: &Operand<'a>) -> Parsed<()> {
        let (halves, mut parts) = ([self.temporary()?, self.temporary()?], Vec::new());
        match self.parts(from, Type::B64)? {
            Some((4, _)) => {
                for (byte, value) in (0..).step_by(4).zip(self.values(from, Type::B32, 4)?) {
                    parts.push(self.field(byte % 8, Type::B32, value)?);
                }
                halves
                    .into_iter()
                    .zip(parts.chunks(2))
                    .try_for_each(|(half, pair)| self.assign(half, "or.b64", pair))?;
            }
            Some(_) => halves
                .into_iter()
                .zip(self.values(from, Type::B64, 2)?)
                .try_for_each(|(half, value)| self.copy(half, value))?,
            None => {
                let value = self.value(from, Type::B64)?;
                self.copy(halves[0], value)?;
                self.copy(halves[1], Value::constant(0))?;
            }
        }
        let count = self.parts(to, Type::B64)?.map_or(2, |(count, _)| count);
        let part = Type::new(Kind::Bits, 128 / count);
        let mut targets = (0..).step_by(part.bytes() as usize).zip(self.destinations(to, part, count)?);
        targets.try_for_each(|(byte, d)| self.extract(d, halves[byte as usize / 8], byte % 8, part))
    }

    pub fn mov(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let [to, from] = operands else { return Err(self.malformed("2 operands")) };
        if m.flag("b128") {
            return self.move_b128(to, from);
        }
        let (length, ty) = (claim_vector(m), self.claim_type(m)?);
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
