//! Moving data: between registers, parameters and memory.

use super::super::code::{Code, DISCARD, Op, Service, Slot, ZERO};
use super::super::isa::{Kind, Mnemonic, Type, update_rule};
use super::super::limits::GREATEST_ALIGNMENT;
use super::super::memory::{Access, Region, Space};
use super::super::program::Symbol;
use super::super::syntax::{Operand, Parsed, Scalar, about};
use super::quick::extension;
use super::scope::{Binding, Register};
use super::{Translator, Value, op};

/// Claims the modifiers that order accesses or steer caches. Lanes see each other's stores at
/// once, which satisfies them all.
fn claim_ordering(m: &mut Mnemonic) {
    const KNOWN: &[&str] = &[
        "weak", "volatile", "relaxed", "acquire", "release", "acq_rel", "sc", "mmio", "cta", "cluster",
        "gpu", "gl", "sys", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt",
    ];
    let is_hint =
        |text: &str| (text.starts_with("L1::") || text.starts_with("L2::")) && text != "L2::cache_hint";
    while m.claim(|text| (KNOWN.contains(&text) || is_hint(text)).then_some(())).is_some() {}
}

fn claim_space(m: &mut Mnemonic) -> Space {
    m.claim(|text| Space::named(text.as_bytes())).unwrap_or(Space::Generic)
}

fn claim_vector(m: &mut Mnemonic) -> u32 {
    m.claim(|text| [("v2", 2), ("v4", 4), ("v8", 8)].into_iter().find(|(name, _)| *name == text))
        .map_or(1, |(_, length)| length)
}

/// Where a load or a store goes.
enum Place {
    /// A generic address.
    Memory(Value),
    /// `offset` bytes into the slots of a parameter of `size` bytes.
    Parameter { first: Slot, offset: u64, size: u64 },
}

impl<'a> Translator<'_, 'a> {
    fn claim_type(&self, m: &mut Mnemonic) -> Parsed<Type> {
        m.ty().ok_or_else(|| self.unsupported())
    }

    pub(super) fn mov(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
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
            if targets[..index].iter().any(|target| target.slot == value.slot) {
                *value = Value::of(self.calculate(Code::Move, ZERO, *value)?);
            }
        }
        targets.iter().zip(values).for_each(|(target, value)| self.copy(target.slot, value));
        Ok(())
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
        let whole = self.calculate(Code::Move, ZERO, Value::constant(0))?;
        for (index, value) in (0..).zip(self.values(from, part, count)?) {
            self.insert(whole, index * part.bytes(), part, value)?;
        }
        let d = self.destination(to, ty)?;
        self.copy(d, Value::of(whole));
        Ok(())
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
        let whole = self.calculate(Code::Move, ZERO, value)?;
        for (index, target) in (0..).zip(self.destinations(to, part, count)?) {
            self.extract(target, whole, index * part.bytes(), part);
        }
        Ok(())
    }

    /// Replaces some bytes of a slot.
    fn insert(&mut self, slot: Slot, byte: u64, ty: Type, value: Value) -> Parsed<()> {
        let held = self.hold(value)?;
        let field = self.calculate(Code::And, held, Value::constant(ty.mask()))?;
        self.emit(op(Code::ShiftLeft, field, field, Value::constant(byte * 8)));
        self.emit(op(Code::And, slot, slot, Value::constant(!(ty.mask() << (byte * 8)))));
        self.emit(op(Code::Or, slot, slot, Value::of(field)));
        Ok(())
    }

    /// Reads some bytes of a slot, as a load would.
    fn extract(&mut self, target: Register, slot: Slot, byte: u64, ty: Type) {
        match byte {
            0 => self.copy(target.slot, Value::of(slot)),
            _ => self.emit(op(Code::ShiftRightU64, target.slot, slot, Value::constant(byte * 8))),
        }
        if target.ty.bits > ty.bits {
            self.emit(Op { d: target.slot, a: target.slot, ..extension(ty) });
        }
    }

    /// A register, a variable or a number as a generic address, for an instruction on `space`.
    fn generic_address(&mut self, scalar: Scalar, space: Space) -> Parsed<Value> {
        let Scalar::Name(name, offset) = scalar else {
            return Ok(self.scalar_value(scalar, Type::B64)?.plus(space.window()));
        };
        let own_space = match self.binding(name)? {
            Some(Binding::Register(Register { ty: Type { bits: 32, .. }, slot, vector: 1 })) => {
                let wide = self.calculate(Code::And, slot, Value::constant(u32::MAX.into()))?;
                return Ok(Value::of(wide).plus(offset).plus(space.window()));
            }
            Some(Binding::Symbol(Symbol::Variable(own_space, _))) => own_space,
            Some(Binding::Local(_) | Binding::Parameter { .. }) => Space::Local,
            _ => space,
        };
        if space != Space::Generic && own_space.region() != space.region() {
            return Err(about(name, format!("is in {}, not in {}", own_space.region(), space.region())));
        }
        Ok(self.scalar_value(scalar, Type::B64)?.plus(own_space.window()))
    }

    fn place(&mut self, operand: &Operand<'a>, space: Space, ty: Type, length: u32) -> Parsed<Place> {
        let &Operand::Address(scalar) = operand else { return Err(self.malformed("an address in brackets")) };
        if let (Scalar::Name(name, offset), Space::Param) = (scalar, space)
            && let Some(Binding::Parameter { slot, size, .. }) = self.binding(name)?
        {
            let end = offset.saturating_add(ty.bytes() * u64::from(length));
            if end > size.next_multiple_of(8) || !offset.is_multiple_of(ty.bytes()) {
                return Err(about(name, format!("has no aligned bytes {offset} to {}", end - 1)));
            }
            return Ok(Place::Parameter { first: slot, offset, size });
        }
        self.generic_address(scalar, space).map(Place::Memory)
    }

    pub(super) fn load_or_store(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        claim_ordering(m);
        let (space, length, ty) = (claim_space(m), claim_vector(m), self.claim_type(m)?);
        let is_load = m.name != "st";
        let (data, address) = match operands {
            _ if ty == Type::PRED || !m.is_understood() => return Err(self.unsupported()),
            [data, address] if is_load => (data, address),
            [address, data] => (data, address),
            _ => return Err(self.malformed("2 operands")),
        };
        let offsets = (0..).step_by(ty.bytes() as usize);
        let mut address = match self.place(address, space, ty, length)? {
            Place::Memory(address) => address,
            Place::Parameter { first, offset: start, size } => {
                let cells =
                    offsets.map(|offset| (first + ((start + offset) / 8) as Slot, (start + offset) % 8));
                if is_load {
                    for (target, (slot, byte)) in self.destinations(data, ty, length)?.into_iter().zip(cells)
                    {
                        self.extract(target, slot, byte, ty);
                    }
                    return Ok(());
                }
                for (value, (slot, byte)) in self.values(data, ty, length)?.into_iter().zip(cells) {
                    if byte == 0 && ty.bytes() >= size.min(8) {
                        self.copy(slot, value);
                    } else {
                        self.insert(slot, byte, ty, value)?;
                    }
                }
                return Ok(());
            }
        };
        if length > 1 {
            // An element may be loaded into the register that holds the address.
            address = Value::of(self.calculate(Code::Move, ZERO, address)?);
            let check = op(Code::CheckAlignment, DISCARD, ZERO, address);
            self.emit(Op { target: ty.bytes() as u32 * length, sense: is_load, ..check });
        }
        if is_load {
            let detail = space.reach(Access::Load).0;
            for (target, offset) in self.destinations(data, ty, length)?.into_iter().zip(offsets) {
                self.emit(Op { detail, ..op(load_code(ty), target.slot, ZERO, address.plus(offset)) });
            }
        } else {
            let detail = space.reach(Access::Store).0;
            for (value, offset) in self.values(data, ty, length)?.into_iter().zip(offsets) {
                let slot = self.hold(value)?;
                self.emit(Op { detail, ..op(store_code(ty), DISCARD, slot, address.plus(offset)) });
            }
        }
        Ok(())
    }

    /// `cvta`, `cvta.to` and `isspacep`.
    pub(super) fn convert_address(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let space = claim_space(m);
        let [to, from] = operands else { return Err(self.malformed("2 operands")) };
        if space == Space::Generic {
            return Err(self.unsupported());
        }
        if m.name == "isspacep" {
            let (d, address) = (self.destination(to, Type::PRED)?, self.value(from, Type::B64)?);
            let within = space.extent();
            let offset = self.hold(address.plus(within.start.wrapping_neg()))?;
            self.emit(op(Code::LessU64, d, offset, Value::constant(within.end - within.start)));
            return Ok(());
        }
        let ty = self.claim_type(m)?;
        let address = match m.flag("to") {
            true => self.value(from, ty)?.plus(space.window().wrapping_neg()),
            false => self.generic_address(self.scalar(from)?, space)?,
        };
        let d = self.destination(to, ty)?;
        self.copy(d, address);
        Ok(())
    }

    /// `atom` and `red`.
    pub(super) fn atomic(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        claim_ordering(m);
        m.flag("noftz");
        let (space, ty) = (claim_space(m), self.claim_type(m)?);
        let operation = m.one_of(&["and", "or", "xor", "cas", "exch", "add", "inc", "dec", "min", "max"]);
        let possible = matches!(space.region(), Region::Global | Region::Shared) && m.is_understood();
        let rule = operation.and_then(|name| update_rule(name, ty)).filter(|_| possible);
        let rule = rule.ok_or_else(|| self.unsupported())?;
        let (d, operands) = match operands {
            [d, rest @ ..] if m.name == "atom" => (self.destination(d, ty)?, rest),
            _ => (DISCARD, operands),
        };
        let (address, a, c) = match (operands, operation == Some("cas")) {
            ([Operand::Address(address), b], false) => (address, self.slot(b, ty)?, ZERO),
            ([Operand::Address(address), b, c], true) => (address, self.slot(b, ty)?, self.slot(c, ty)?),
            _ => return Err(self.malformed("an address in brackets, and then its values")),
        };
        let address = self.generic_address(*address, space)?;
        let service = Service::Atomic { size: ty.bytes(), reach: space.reach(Access::Atomic), rule };
        self.request(service, Op { c, ..op(Code::Service, d, a, address) });
        Ok(())
    }

    pub(super) fn stack(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let ty = self.claim_type(m)?;
        let (service, to, from) = match (m.name, operands) {
            ("stacksave", [to]) => (Service::StackSave, Some(to), None),
            ("stackrestore", [from]) => (Service::StackRestore, None, Some(from)),
            ("alloca", [to, size]) => (Service::Alloca { alignment: 8 }, Some(to), Some(size)),
            ("alloca", [to, size, Operand::Scalar(Scalar::Constant(alignment))]) => {
                let valid = alignment
                    .integer()
                    .filter(|&value| value.is_power_of_two() && value <= GREATEST_ALIGNMENT);
                let alignment = valid.ok_or_else(|| self.malformed("an alignment that is a power of two"))?;
                (Service::Alloca { alignment }, Some(to), Some(size))
            }
            _ => return Err(self.malformed("other operands")),
        };
        let d = to.map_or(Ok(DISCARD), |to| self.destination(to, ty))?;
        let source = from.map_or(Ok(ZERO), |from| self.slot(from, ty))?;
        let source = self.calculate(Code::And, source, Value::constant(ty.mask()))?;
        self.request(service, op(Code::Service, d, ZERO, Value::of(source)));
        Ok(())
    }

    /// Fences, prefetches and profiler events: there is nothing to do.
    pub(super) fn hint(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        claim_ordering(m);
        let space = claim_space(m);
        while m.one_of(&["L1", "L2", "proxy", "alias", "mask"]).is_some() {}
        match (m.name, operands) {
            ("membar" | "fence", []) | ("pmevent", [_]) => Ok(()),
            ("prefetch" | "prefetchu", [Operand::Address(address)]) => {
                self.generic_address(*address, space).map(drop)
            }
            _ => Err(self.malformed("other operands")),
        }
    }
}

fn load_code(ty: Type) -> Code {
    match (ty.bits, ty.is_signed()) {
        (8, false) => Code::LoadU8,
        (8, true) => Code::LoadS8,
        (16, false) => Code::LoadU16,
        (16, true) => Code::LoadS16,
        (32, false) => Code::LoadU32,
        (32, true) => Code::LoadS32,
        _ => Code::Load64,
    }
}

fn store_code(ty: Type) -> Code {
    match ty.bits {
        8 => Code::Store8,
        16 => Code::Store16,
        32 => Code::Store32,
        _ => Code::Store64,
    }
}
