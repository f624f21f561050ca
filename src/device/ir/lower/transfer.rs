//! Moving data between registers, parameters and memory.

use super::builder::{Builder, Value};
use super::compute::claim_vector;
use super::scope::{Binding, Register};
use crate::ir::instruction::{
    Access, AsyncCopy, Atomic, AtomicOperation, DISCARD, Guard, Op, Reg, STACK, ZERO,
};
use crate::ir::ordering::{Caching, Fence, Order, Scope};
use crate::limits::MOST_STACK_BYTES;
use crate::load::Symbol;
use crate::memory::Region;
use crate::memory::layout::{REGION_BITS, window};
use crate::ptx::syntax::{Operand, Parsed, Scalar, about};
use crate::ptx::types::{Kind, Space, Type};
use crate::semantics::{Mnemonic, update_rule};

/// Claims the modifiers that order accesses, and those that give a scope or steer caches.
fn claim_order(m: &mut Mnemonic, usual: Order) -> (Order, Scope) {
    const IGNORED: &[&str] = &["weak", "mmio", "nc", "ca", "cg", "cs", "lu", "cv", "wb", "wt"];
    let is_hint = |text: &str| text.starts_with("L1::") || text.starts_with("L2::");
    while m.claim(|text| (IGNORED.contains(&text) || is_hint(text)).then_some(())).is_some() {}
    let scope = match m.one_of(&["cta", "cluster", "gpu", "gl", "sys"]) {
        Some("cta" | "cluster") => Scope::Block,
        Some("sys") => Scope::System,
        _ => Scope::Device,
    };
    match m.one_of(&["volatile", "relaxed", "acquire", "release", "acq_rel", "sc"]) {
        None => (usual, scope),
        Some("volatile") => (Order::Relaxed, Scope::System),
        Some("relaxed") => (Order::Relaxed, scope),
        Some("acquire") => (Order::Acquire, scope),
        Some("release") => (Order::Release, scope),
        Some(_) => (Order::AcquireRelease, scope),
    }
}

/// The operands without the cache policy that `.L2::cache_hint` adds at their end.
fn without_policy<'o, 'a>(m: &mut Mnemonic, operands: &'o [Operand<'a>]) -> &'o [Operand<'a>] {
    match operands {
        [rest @ .., _] if m.flag("L2::cache_hint") => rest,
        _ => operands,
    }
}

fn claim_space(m: &mut Mnemonic) -> Option<Space> {
    m.claim(|text| Space::named(text.as_bytes()))
}

/// A parameter that is not in registers is in the frame.
fn home(space: Space) -> Space {
    if space == Space::Param { Space::Local } else { space }
}

impl<'a> Builder<'a> {
    /// The state space and the address there of a register, a variable or a number. `space` is what
    /// the instruction says; a variable's name tells it even where the instruction does not.
    fn locate(&mut self, scalar: Scalar, space: Option<Space>) -> Parsed<(Option<Space>, Value, bool)> {
        let space = space.map(home);
        let (Scalar::Name(name, offset) | Scalar::Element(name, _, offset)) = scalar else {
            return Ok((space, self.scalar_value(scalar, Type::B64)?, false));
        };
        let own_space = match self.binding(name)? {
            Some(Binding::Register(Register { ty: Type { bits: 32, .. }, first, vector: 1 })) => {
                let value = Value::of(first).plus(offset);
                return Ok(if space == Some(Space::Const) {
                    (space, value.plus(self.program.constants), false)
                } else {
                    (space, value, true)
                });
            }
            Some(Binding::Symbol(Symbol::Variable(index))) => Some(self.program.variables[index].space),
            Some(Binding::Local { .. } | Binding::Unsized { .. } | Binding::Parameter { .. }) => {
                Some(Space::Local)
            }
            _ => space,
        };
        if let (Some(own), Some(said)) = (own_space, space)
            && own != said
        {
            return Err(about(name, format!("is in {own}, not in {said}")));
        }
        // An access takes an address in constant memory as a generic one.
        let bank = if own_space == Some(Space::Const) { self.program.constants } else { 0 };
        Ok((own_space, self.scalar_value(scalar, Type::B64)?.plus(bank), false))
    }

    fn address(&self, operand: &Operand<'a>) -> Parsed<Scalar<'a>> {
        match *operand {
            Operand::Address(scalar) | Operand::Scalar(scalar @ Scalar::Element(..)) => Ok(scalar),
            _ => Err(self.malformed("an address in brackets")),
        }
    }

    pub fn access(
        &mut self,
        operand: &Operand<'a>,
        space: Option<Space>,
        ty: Type,
        length: u32,
    ) -> Parsed<Access> {
        let size = ty.bytes() * u64::from(length);
        if size > 32 {
            return Err(self.unsupported());
        }
        let (space, Value { register, offset }, is_narrow) = self.locate(self.address(operand)?, space)?;
        let mut access = Access::new(space, register, offset, ty, size);
        access.is_narrow = is_narrow;
        if self.stack_pointers.contains(&register) {
            access.note_address(Region::Local.base());
        }
        Ok(access)
    }

    /// One whose address must be in shared memory, even if it is a generic one.
    pub fn shared_access(
        &mut self,
        operand: &Operand<'a>,
        space: Option<Space>,
        ty: Type,
        length: u32,
    ) -> Parsed<Access> {
        let mut access = self.access(operand, space, ty, length)?;
        access.offset =
            access.offset.wrapping_add(access.space.map_or(0, window)).wrapping_sub(window(Space::Shared));
        access.space = Some(Space::Shared);
        Ok(access)
    }

    pub fn load_or_store(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let operands = without_policy(m, operands);
        let caching = match m.clone().one_of(&["volatile", "cg", "cv", "wt"]) {
            None => Caching::Usual,
            Some("volatile") => Caching::Volatile,
            Some(_) => Caching::Bypassed,
        };
        let (order, space, (length, ty)) =
            (claim_order(m, Order::Plain), claim_space(m), self.claim_vector_type(m)?);
        let (is_load, used_bytes) = (m.name != "st", self.used_bytes.take());
        let (data, address) = match operands {
            _ if ty == Type::PRED || !m.is_understood() => return Err(self.unsupported()),
            [data, address] if is_load => (data, address),
            [address, data] => (data, address),
            _ => return Err(self.malformed("2 operands")),
        };
        if let (Scalar::Name(name, start), Some(Space::Param)) = (self.address(address)?, space)
            && let Some(Binding::Parameter { first, size, .. }) = self.binding(name)?
        {
            let end = start.saturating_add(ty.bytes() * u64::from(length));
            if end > size.next_multiple_of(8) || !start.is_multiple_of(ty.bytes()) {
                return Err(about(name, format!("has no aligned bytes {start} to {}", end - 1)));
            }
            let cells = (start..end).step_by(ty.bytes() as usize).map(|at| (first + (at / 8) as Reg, at % 8));
            if is_load {
                let mut targets = self.destinations(data, ty, length)?.into_iter().zip(cells);
                return targets.try_for_each(|(d, (piece, byte))| self.extract(d, piece, byte, ty));
            }
            return self.values(data, ty, length)?.into_iter().zip(cells).try_for_each(
                |(value, (piece, byte))| {
                    if byte == 0 && ty.bytes() >= size.min(8) {
                        self.copy(piece, value)
                    } else {
                        self.insert(piece, byte, ty, value)
                    }
                },
            );
        }
        let mut access = self.access(address, space, ty, length)?;
        ((access.order, access.scope), access.caching) = (order, caching);
        access.used_bytes &= used_bytes.filter(|_| is_load).unwrap_or(u32::MAX);
        let is_sink = |element: &Scalar| matches!(element, Scalar::Name(name, 0) if name.text == b"_");
        if let Operand::Vector(elements) = data
            && !is_load
            && access.size == 32
            && elements.len() == length as usize
            && elements.iter().any(is_sink)
        {
            // A sink leaves its element of memory alone, so the others are stored one by one.
            for (index, &element) in (0..).zip(elements).filter(|(_, element)| !is_sink(element)) {
                let value = self.scalar_value(element, ty)?;
                let (mut part, values) = (access.again(), [self.hold(value)?].into());
                (part.offset, part.size) = (access.offset.wrapping_add(index * ty.bytes()), ty.bytes());
                part.used_bytes = (1 << ty.bytes()) - 1;
                self.emit(Op::Store { access: part, values });
            }
            return Ok(());
        }
        let op = if is_load {
            Op::Load { access, d: self.destinations(data, ty, length)?.into() }
        } else {
            let values = self.values(data, ty, length)?.into_iter().map(|value| self.hold(value));
            Op::Store { access, values: values.collect::<Parsed<_>>()? }
        };
        self.emit(op);
        Ok(())
    }

    pub fn copy_async(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        m.flag("async");
        if let Some(step) = m.one_of(&["commit_group", "wait_group", "wait_all"]) {
            return self.group_copies(step, operands);
        }
        let operands = without_policy(m, operands);
        claim_order(m, Order::Plain);
        let (to_space, from_space) = (claim_space(m), claim_space(m));
        let [to, from, Operand::Scalar(Scalar::Constant(size)), limit @ ..] = operands else {
            return Err(self.malformed("two addresses and a constant size"));
        };
        let words = match (size.integer(), to_space, from_space) {
            (Some(size @ (4 | 8 | 16)), Some(Space::Shared), Some(Space::Global)) => size as u32 / 4,
            _ => return Err(self.malformed("4, 8 or 16 bytes to copy from global to shared memory")),
        };
        let data: Box<[Reg]> = self.words(words as usize)?.into();
        let source = self.access(from, from_space, Type::B32, words)?;
        match limit {
            [] => self.emit(Op::Load { access: source, d: data.clone() }),
            [limit] => self.load_first_bytes(&source, &data, limit)?,
            _ => return Err(self.malformed("at most 4 operands")),
        }
        let access = self.access(to, to_space, Type::B32, words)?;
        let withhold = AsyncCopy::Withhold(Box::new(access.again()));
        self.emit(Op::Store { access, values: data });
        self.emit(Op::AsyncCopy(withhold));
        Ok(())
    }

    fn group_copies(&mut self, step: &str, operands: &[Operand<'a>]) -> Parsed<()> {
        let steps = match (step, operands) {
            ("commit_group", []) => vec![AsyncCopy::Commit],
            ("wait_all", []) => vec![AsyncCopy::Commit, AsyncCopy::Wait { groups_left: 0 }],
            ("wait_group", _) => {
                let count = if let [Operand::Scalar(Scalar::Constant(count))] = operands {
                    count.integer()
                } else {
                    None
                };
                vec![AsyncCopy::Wait {
                    groups_left: count.ok_or_else(|| self.malformed("a constant number of groups"))?,
                }]
            }
            _ => return Err(self.malformed("no operands")),
        };
        steps.into_iter().for_each(|step| self.emit(Op::AsyncCopy(step)));
        Ok(())
    }

    /// Loads as many bytes as `limit` says, or none if that is a true predicate, and zeros the rest.
    fn load_first_bytes(&mut self, source: &Access, words: &[Reg], limit: &Operand<'a>) -> Parsed<()> {
        let (guard, none) = (self.guard, Value::constant(0));
        let is_predicate = matches!(limit, &Operand::Scalar(Scalar::Name(name, 0) | Scalar::Not(name))
            if matches!(self.binding(name)?, Some(Binding::Register(Register { ty: Type::PRED, .. }))));
        let mut count = self.value(limit, if is_predicate { Type::PRED } else { Type::U32 })?;
        if is_predicate {
            count = Value::of(self.calculate("selp.b32", &[none, Value::constant(source.size), count])?);
        }
        if let Some(Guard { predicate, sense }) = guard {
            let [yes, no] = if sense { [count, none] } else { [none, count] };
            count = Value::of(self.calculate("selp.b32", &[yes, no, Value::of(predicate)])?);
        }
        words.iter().try_for_each(|&word| self.copy(word, none))?;
        let (byte, predicate) = (self.word()?, self.flag()?);
        self.assign(predicate, "setp.ge.u32", &[count, Value::constant(source.size)])?;
        self.guard = Some(Guard { predicate, sense: true });
        self.emit(Op::Load { access: source.again(), d: words.into() });
        // Nearly every copy takes all of the bytes or none.
        let fewer = self.calculate_word("sub.u32", &[count, Value::constant(1)])?;
        self.assign(predicate, "setp.lt.u32", &[fewer, Value::constant(source.size - 1)])?;
        self.branching_on_guard(|this| {
            (0..source.size - 1).try_for_each(|index| {
                this.copy(byte, none)?;
                this.assign(predicate, "setp.gt.u32", &[count, Value::constant(index)])?;
                this.guard = Some(Guard { predicate, sense: true });
                let offset = source.offset.wrapping_add(index);
                let access = Access::new(source.space, source.base, offset, Type::new(Kind::Bits, 8), 1);
                this.emit(Op::Load { access, d: [byte].into() });
                let word = words[index as usize / 4];
                this.assign(byte, "shl.b32", &[Value::of(byte), Value::constant(index % 4 * 8)])?;
                this.assign(word, "or.b32", &[Value::of(word), Value::of(byte)])
            })
        })?;
        self.guard = guard;
        Ok(())
    }

    /// `cvta`, `cvta.to` and `isspacep`.
    pub fn convert_address(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let space = home(claim_space(m).ok_or_else(|| self.unsupported())?);
        let [to, from] = operands else { return Err(self.malformed("2 operands")) };
        if m.name == "isspacep" {
            let (d, address) = (self.destination(to, Type::PRED)?, self.value(from, Type::B32)?);
            let region =
                Value::of(self.calculate("shr.u64", &[address, Value::constant(REGION_BITS.into())])?);
            let digit = |region: Region| Value::constant(region as u64);
            return match space {
                Space::Const => self.assign(d, "setp.eq.u64", &[region, digit(Region::Const)]),
                Space::Shared => self.assign(d, "setp.eq.u64", &[region, digit(Region::Shared)]),
                Space::Local | Space::Param => self.assign(d, "setp.eq.u64", &[region, digit(Region::Local)]),
                Space::Global => {
                    let from_const = Value::of(self.calculate("sub.u64", &[region, digit(Region::Const)])?);
                    self.assign(
                        d,
                        "setp.gt.u64",
                        &[from_const, Value::constant(Region::Local as u64 - Region::Const as u64)],
                    )
                }
            };
        }
        let ty = self.claim_type(m)?;
        let d = self.destination(to, ty)?;
        if m.flag("to") {
            let address = self.value(from, ty)?;
            return self.copy(d, address.plus(self.program.window(space).wrapping_neg()));
        }
        if space == Space::Local {
            self.stack_pointers.insert(d);
        }
        let (_, address, _) = self.locate(self.scalar(from)?, Some(space))?;
        self.copy(d, address.plus(window(space)))
    }

    /// `atom` and `red`. Those on a vector are atomic for each element alone.
    pub fn atomic(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let operands = without_policy(m, operands);
        let order = claim_order(m, Order::Relaxed);
        m.flag("noftz");
        let (space, length, ty) = (claim_space(m), claim_vector(m), self.claim_type(m)?);
        let name = m
            .one_of(&["and", "or", "xor", "cas", "exch", "add", "inc", "dec", "min", "max"])
            .unwrap_or_default();
        let possible = matches!(space, None | Some(Space::Global | Space::Shared)) && m.is_understood();
        let rules = update_rule(name, ty, true).zip(update_rule(name, ty, false)).filter(|_| possible);
        let (in_global, in_shared) = rules.ok_or_else(|| self.unsupported())?;
        let operation = match name {
            "add" if ty.format().is_none() => AtomicOperation::Add,
            "and" => AtomicOperation::And,
            "or" => AtomicOperation::Or,
            "xor" => AtomicOperation::Xor,
            "exch" => AtomicOperation::Exchange,
            "cas" => AtomicOperation::CompareAndSwap,
            _ => AtomicOperation::Other,
        };
        let (results, operands) = match operands {
            [d, rest @ ..] if m.name == "atom" => (self.destinations(d, ty, length)?, rest),
            _ => (vec![DISCARD; length as usize], operands),
        };
        let (address, values, new) = match (operands, name == "cas") {
            ([address, b], false) => (address, self.values(b, ty, length)?, ZERO),
            ([address, b, c], true) if length == 1 => {
                (address, self.values(b, ty, 1)?, self.register(c, ty)?)
            }
            _ => return Err(self.malformed("an address in brackets, and then its values")),
        };
        let mut held = Vec::new();
        for (index, (value, &d)) in (0..).zip(values.into_iter().zip(&results)) {
            // The first element's access is as wide as the vector, to check the alignment of it all.
            let mut access = self.access(address, space, ty, if index == 0 { length } else { 1 })?;
            access.offset = access.offset.wrapping_add(index * ty.bytes());
            (access.order, access.scope) = order;
            let (sources, d) = ([self.hold(value)?, new], if length == 1 { d } else { self.temporary()? });
            let (in_global, in_shared) = (in_global.clone(), in_shared.clone());
            self.emit(Op::Atomic(Box::new(Atomic { access, d, sources, operation, in_global, in_shared })));
            held.extend((length > 1).then_some(d));
        }
        results.into_iter().zip(held).try_for_each(|(d, held)| self.copy(d, Value::of(held)))
    }

    pub fn stack(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let ty = self.claim_type(m)?;
        let to = match (m.name, operands) {
            ("stacksave", [to]) => to,
            ("stackrestore", [from]) => {
                let to = self.register(from, ty)?;
                self.emit(Op::Restore { to });
                return Ok(());
            }
            ("alloca", [to, size, alignment @ ..]) => {
                let alignment = match alignment {
                    [] => Some(8),
                    [Operand::Scalar(Scalar::Constant(alignment))] => alignment.integer(),
                    _ => None,
                };
                let alignment =
                    alignment.filter(|&value| value.is_power_of_two() && value <= MOST_STACK_BYTES);
                let alignment =
                    alignment.ok_or_else(|| self.malformed("an alignment that is a power of two"))?;
                let bytes = self.register(size, ty)?;
                self.emit(Op::Reserve { bytes, alignment });
                to
            }
            _ => return Err(self.malformed("other operands")),
        };
        let d = self.destination(to, ty)?;
        self.copy(d, Value::of(STACK))
    }

    /// Fences, and the advice to caches and profilers that changes no result.
    pub fn hint(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        const KINDS: &[&str] = &[
            "L1",
            "L2",
            "alias",
            "async",
            "mask",
            "fractional",
            "range",
            "cvt",
            "b64",
            "wait",
            "launch_dependents",
        ];
        let usual = if m.flag("proxy") { Order::Relaxed } else { Order::AcquireRelease };
        let ((order, scope), space) = (claim_order(m, usual), claim_space(m));
        while m.one_of(KINDS).is_some() {}
        match (m.name, operands) {
            ("membar" | "fence", []) => self.emit(Op::Fence(Fence { order, scope })),
            ("pmevent", [_]) | ("griddepcontrol", []) => {}
            ("createpolicy", [policy, ..]) => {
                let d = self.destination(policy, Type::B64)?;
                self.copy(d, Value::constant(0))?;
            }
            ("prefetch" | "prefetchu", [address]) | ("applypriority" | "discard", [address, _]) => {
                self.locate(self.address(address)?, space)?;
            }
            _ => return Err(self.malformed("other operands")),
        }
        Ok(())
    }
}
