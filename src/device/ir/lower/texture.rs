//! The instructions of textures and surfaces.

use super::builder::{Builder, Value};
use super::compute::claim_vector;
use super::scope::Binding;
use crate::ir::instruction::{Access, Atomic, AtomicOperation, DISCARD, Guard, Op, Reg, Texture, ZERO};
use crate::ir::ordering::Order;
use crate::ptx::syntax::{Opaque, Operand, Parsed, Scalar};
use crate::ptx::types::{Kind, Space, Type};
use crate::semantics::{Mnemonic, update_rule};
use crate::texture::{
    Action, Bounds, Geometry, Lookup, Mipmap, OPERANDS, Operation, Query, RESULTS, Results, SIGNED,
    SurfaceAccess, UNSIGNED, Unit, WORDS, slot,
};

/// `[handle, sampler, coordinates]`, of which the last two may be missing.
struct Bracket<'a> {
    handles: Vec<Scalar<'a>>,
    coordinates: Option<Operand<'a>>,
}

/// An instruction's operands, as they are being gathered.
#[derive(Default)]
struct Sources {
    handles: [Reg; 2],
    words: [Reg; WORDS],
    has_sampler: bool,
}

fn geometry_named(name: &str) -> Option<Geometry> {
    let (is_layered, name) = name.strip_prefix('a').map_or((false, name), |rest| (true, rest));
    let dimensions = match name {
        "1d" => 1,
        "2d" | "2dms" | "cube" => 2,
        "3d" if !is_layered => 3,
        _ => return None,
    };
    Some(Geometry { dimensions, is_layered, is_cube: name == "cube", is_multisample: name == "2dms" })
}

impl<'a> Builder<'a> {
    /// These read their own operands, whose forms no other instruction has.
    pub fn texture(&mut self, text: &'a str) -> Parsed<()> {
        let m = &mut Mnemonic::new(text);
        match m.name {
            "tex" | "tld4" => self.fetch(m),
            "txq" | "suq" => self.query(m),
            "istypep" => self.test_type(m),
            _ => self.surface(m),
        }?;
        if m.is_understood() { Ok(()) } else { Err(self.unsupported()) }
    }

    fn bracket(&mut self) -> Parsed<Bracket<'a>> {
        self.tokens.expect(b'[')?;
        let mut parts = self.tokens.list(|tokens| tokens.operand(false))?;
        self.tokens.expect(b']')?;
        let coordinates = (parts.len() > 1).then(|| parts.pop()).flatten();
        Ok(Bracket {
            handles: parts.iter().map(|part| self.scalar(part)).collect::<Parsed<_>>()?,
            coordinates,
        })
    }

    /// The operands after a bracket, and the `;`.
    fn remaining(&mut self) -> Parsed<Vec<Operand<'a>>> {
        if self.tokens.eat(b',') {
            self.tokens.operands(false)
        } else {
            self.tokens.expect(b';').map(|()| Vec::new())
        }
    }

    fn is_vector(&mut self, operand: &Operand<'a>) -> Parsed<bool> {
        Ok(matches!(operand, Operand::Vector(_)) || self.vector_register(operand)?.is_some())
    }

    fn vector_register(&mut self, operand: &Operand<'a>) -> Parsed<Option<std::ops::Range<Reg>>> {
        let &Operand::Scalar(Scalar::Name(name, 0)) = operand else { return Ok(None) };
        Ok(match self.binding(name)? {
            Some(Binding::Register(whole)) if whole.vector > 1 => {
                Some(whole.first..whole.first + whole.vector)
            }
            _ => None,
        })
    }

    /// The first elements of a vector, one for each type. A longer vector will do, and a scalar for one element.
    fn elements(&mut self, operand: &Operand<'a>, types: &[Type]) -> Parsed<Vec<Reg>> {
        let registers: Vec<_> = match (self.vector_register(operand)?, operand) {
            (Some(registers), _) => registers.take(types.len()).collect(),
            (_, Operand::Vector(elements)) => {
                let typed = elements.iter().zip(types);
                typed.map(|(&element, &ty)| self.scalar_register(element, ty)).collect::<Parsed<_>>()?
            }
            _ => vec![self.register(operand, types[0])?],
        };
        match registers.len() == types.len() {
            true => Ok(registers),
            false => Err(self.malformed(&format!("an operand of at least {} elements", types.len()))),
        }
    }

    fn fill(&mut self, words: &mut [Reg], operand: Option<&Operand<'a>>, ty: Type) -> Parsed<()> {
        let operand = operand.ok_or_else(|| self.malformed("more operands"))?;
        self.elements(operand, &[ty; 4][..words.len()]).map(|registers| words.copy_from_slice(&registers))
    }

    /// The handles, the layer and the coordinates, which have type `ty`.
    fn place(&mut self, bracket: &Bracket<'a>, geometry: Geometry, ty: Type) -> Parsed<Sources> {
        let (Some(coordinates), 1 | 2) = (&bracket.coordinates, bracket.handles.len()) else {
            return Err(self.malformed("a handle and coordinates in brackets"));
        };
        let mut sources = Sources { has_sampler: bracket.handles.len() == 2, ..Sources::default() };
        for (register, &handle) in sources.handles.iter_mut().zip(&bracket.handles) {
            *register = self.scalar_register(handle, Type::B64)?;
        }
        let indexes = usize::from(geometry.is_multisample) + usize::from(geometry.is_layered);
        let axes = geometry.dimensions + usize::from(geometry.is_cube);
        let registers = self.elements(coordinates, &[vec![Type::U32; indexes], vec![ty; axes]].concat())?;
        sources.words[slot::LAYER] = if geometry.is_layered { registers[indexes - 1] } else { ZERO };
        sources.words[slot::COORDINATES..][..axes].copy_from_slice(&registers[indexes..]);
        Ok(sources)
    }

    fn operate(&mut self, action: Action, kind: Opaque, sources: Sources, first_results: &[Reg]) {
        let operation = Operation { action, kind, has_sampler: sources.has_sampler };
        let mut texture = Texture { operation, sources: [ZERO; OPERANDS], results: [DISCARD; RESULTS] };
        texture.sources.copy_from_slice(&[&sources.handles[..], &sources.words].concat());
        texture.results[..first_results.len()].copy_from_slice(first_results);
        self.emit(Op::Texture(Box::new(texture)));
    }

    /// A temporary that is written under the instruction's guard, and is 0 in the other lanes.
    fn guarded_temporary(&mut self) -> Parsed<Reg> {
        let register = self.temporary()?;
        if self.guard.is_some() {
            self.copy(register, Value::constant(0))?;
        }
        Ok(register)
    }

    fn claim_lookup(&self, m: &mut Mnemonic) -> Parsed<(Lookup, u32, Type, Type)> {
        let geometry = m.claim(geometry_named).ok_or_else(|| self.unsupported())?;
        let (length, result, coordinate) = (claim_vector(m), self.claim_type(m)?, self.claim_type(m)?);
        let (mut mipmap, mut gathered) = (Mipmap::Base, None);
        if m.name == "tld4" {
            let channel = m.claim(|text| ["r", "g", "b", "a"].iter().position(|&name| name == text));
            gathered = Some(channel.ok_or_else(|| self.unsupported())?);
        } else {
            match m.one_of(&["base", "level", "grad"]) {
                Some("level") => mipmap = Mipmap::Level,
                Some("grad") => mipmap = Mipmap::Gradients,
                _ => {}
            }
        }
        let has_integer_coordinates = coordinate == Type::S32;
        let is_known = match (result.kind, result.bits, length) {
            (Kind::FloatPair(_), ..) => length == 2,
            (Kind::Float(_), 16, 4) | (Kind::Float(_) | Kind::Signed | Kind::Unsigned, 32, 4) => true,
            _ => false,
        };
        let takes_floats = coordinate == Type::F32 && !geometry.is_multisample;
        if !is_known || !(takes_floats || has_integer_coordinates && !geometry.is_cube && gathered.is_none())
        {
            return Err(self.unsupported());
        }
        let lookup = Lookup { geometry, has_integer_coordinates, mipmap, gathered, compares: false };
        Ok((lookup, length, result, coordinate))
    }

    fn fetch(&mut self, m: &mut Mnemonic) -> Parsed<()> {
        let (mut lookup, length, ty, coordinate) = self.claim_lookup(m)?;
        let (to, resident) = match self.tokens.operand(false)? {
            Operand::Pair(d, p) => (Operand::Scalar(d), Some(p)),
            to => (to, self.tokens.eat(b'|').then(|| self.tokens.scalar()).transpose()?),
        };
        self.tokens.expect(b',')?;
        let (bracket, rest) = (self.bracket()?, self.remaining()?);
        let (mut sources, mut rest) =
            (self.place(&bracket, lookup.geometry, coordinate)?, rest.iter().peekable());
        let (words, Geometry { dimensions, is_cube, .. }) = (&mut sources.words, lookup.geometry);
        match lookup.mipmap {
            Mipmap::Base => {}
            Mipmap::Level => self.fill(&mut words[slot::VALUES..][..1], rest.next(), coordinate)?,
            Mipmap::Gradients => {
                for first in [slot::VALUES, slot::VALUES + 3] {
                    self.fill(
                        &mut words[first..][..dimensions + usize::from(is_cube)],
                        rest.next(),
                        Type::F32,
                    )?;
                }
            }
        }
        if rest.peek().map_or(Ok(false), |operand| self.is_vector(operand))? && !is_cube {
            self.fill(&mut words[slot::OFFSETS..][..dimensions], rest.next(), Type::S32)?;
        }
        if let Some(reference) = rest.next() {
            (words[slot::REFERENCE], lookup.compares) = (self.register(reference, Type::F32)?, true);
        }
        if rest.next().is_some() {
            return Err(self.malformed("fewer operands"));
        }
        let targets = self.destinations(&to, ty, length)?;
        if length == 4 && ty.bits == 32 {
            self.operate(Action::Fetch(lookup), Opaque::Texture, sources, &targets);
        } else {
            let singles: Vec<_> = (0..4).map(|_| self.guarded_temporary()).collect::<Parsed<_>>()?;
            self.operate(Action::Fetch(lookup), Opaque::Texture, sources, &singles);
            for (d, singles) in targets.into_iter().zip(singles.chunks(4 / length as usize)) {
                let values: Vec<_> = singles.iter().rev().map(|&single| Value::of(single)).collect();
                self.assign(d, if length == 2 { "cvt.rn.f16x2.f32" } else { "cvt.rn.f16.f32" }, &values)?;
            }
        }
        // No array is sparse, so all texels are resident.
        let Some(resident) = resident else { return Ok(()) };
        let resident = self.scalar_destination(resident, Type::PRED)?;
        self.assign(resident, "mov.pred", &[Value::constant(1)])
    }

    fn query(&mut self, m: &mut Mnemonic) -> Parsed<()> {
        let (has_level, query) = (m.name == "txq" && m.flag("level"), m.claim(Query::named));
        let (query, to) =
            (query.filter(|_| m.flag("b32")).ok_or_else(|| self.unsupported())?, self.tokens.operand(false)?);
        self.tokens.expect(b',')?;
        let (bracket, rest, mut sources) = (self.bracket()?, self.remaining()?, Sources::default());
        if bracket.coordinates.is_some() || rest.len() != usize::from(has_level) {
            return Err(self.malformed("a handle in brackets, and a level only with '.level'"));
        }
        sources.handles[0] = self.scalar_register(bracket.handles[0], Type::B64)?;
        if has_level {
            self.fill(&mut sources.words[slot::VALUES..][..1], rest.first(), Type::S32)?;
        }
        let (d, kind) = (
            self.destination(&to, Type::B32)?,
            if m.name == "suq" { Opaque::Surface } else { Opaque::Texture },
        );
        self.operate(Action::Query(query), kind, sources, &[d]);
        Ok(())
    }

    fn test_type(&mut self, m: &mut Mnemonic) -> Parsed<()> {
        let kind = m.claim(|text| Opaque::named(text.as_bytes())).ok_or_else(|| self.unsupported())?;
        let [to, handle] = &self.tokens.operands(false)?[..] else {
            return Err(self.malformed("2 operands"));
        };
        let sources = Sources { handles: [self.register(handle, Type::B64)?, ZERO], ..Sources::default() };
        let d = self.destination(to, Type::PRED)?;
        self.operate(Action::Test, kind, sources, &[d]);
        Ok(())
    }

    fn surface(&mut self, m: &mut Mnemonic) -> Parsed<()> {
        m.one_of(&["ca", "cg", "cs", "cv", "wb", "wt"]);
        let modes = [("trap", Bounds::Trap), ("clamp", Bounds::Clamp), ("zero", Bounds::Zero)];
        let bounds =
            m.claim(|text| modes.into_iter().find(|(name, _)| *name == text)).map(|(_, bounds)| bounds);
        let geometry =
            m.claim(geometry_named).filter(|geometry| !geometry.is_cube && !geometry.is_multisample);
        let (length, ty) = (claim_vector(m), self.claim_type(m)?);
        let size = ty.bytes() * u64::from(length);
        let unit = match (m.one_of(&["b", "p"]), m.name, size) {
            (Some("b"), "suld" | "sust", 1..=16) if ty.kind == Kind::Bits => Some(Unit::Bytes(size)),
            (Some("b"), "sured", 4 | 8) if length == 1 => Some(Unit::Bytes(size)),
            (Some("p"), "sust", ..=16) if ty == Type::B32 => Some(Unit::Texels),
            (Some("p"), "sured", 4 | 8) if length == 1 && ty.kind == Kind::Bits => Some(Unit::Integers(size)),
            _ => None,
        };
        let (Some(geometry), Some(bounds), Some(unit)) = (geometry, bounds, unit) else {
            return Err(self.unsupported());
        };
        let mut data = Vec::new();
        if m.name == "suld" {
            data.push(self.tokens.operand(false)?);
            self.tokens.expect(b',')?;
        }
        let bracket = self.bracket()?;
        data.extend(self.remaining()?);
        let ([data], [_]) = (&data[..], &bracket.handles[..]) else {
            return Err(self.malformed("a handle and coordinates in brackets, and one more operand"));
        };
        let mut sources = self.place(&bracket, geometry, Type::S32)?;
        let mut registers = match m.name {
            "suld" => self.destinations(data, ty, length)?,
            _ => self
                .values(data, ty, length)?
                .into_iter()
                .map(|value| self.hold(value))
                .collect::<Parsed<_>>()?,
        };
        let (address, choice, mut results) =
            (self.guarded_temporary()?, self.guarded_temporary()?, [DISCARD; RESULTS]);
        if unit == Unit::Texels {
            sources.words[slot::VALUES..][..registers.len()].copy_from_slice(&registers);
            registers = (0..4).map(|_| self.guarded_temporary()).collect::<Parsed<_>>()?;
            results[..4].copy_from_slice(&registers);
        }
        (results[Results::CHOICE], results[RESULTS - 1]) = (choice, address);
        self.operate(
            Action::Locate(SurfaceAccess { geometry, bounds, unit }),
            Opaque::Surface,
            sources,
            &results,
        );

        let access = |ty: Type, size| Access::new(Some(Space::Global), address, 0, ty, size);
        // Only an access that is wider than the whole row is left out with `.clamp`.
        let chosen = |number: u64| {
            (bounds != Bounds::Trap || !matches!(unit, Unit::Bytes(_))).then_some((choice, number))
        };
        match (m.name, unit) {
            ("suld", _) => {
                if bounds != Bounds::Trap {
                    registers.iter().try_for_each(|&d| self.copy(d, Value::constant(0)))?;
                }
                self.emit_if(chosen(size), Op::Load { access: access(ty, size), d: registers.into() })
            }
            ("sust", Unit::Texels) => [1, 2, 4, 8, 16].into_iter().try_for_each(|size: u64| {
                let access = access(Type::new(Kind::Bits, 8 * size.min(4) as u32), size);
                self.emit_if(
                    chosen(size),
                    Op::Store { access, values: registers[..size.div_ceil(4) as usize].into() },
                )
            }),
            ("sust", _) => {
                self.emit_if(chosen(size), Op::Store { access: access(ty, size), values: registers.into() })
            }
            _ => {
                let name = m.one_of(&["add", "min", "max", "and", "or"]).unwrap_or_default();
                let ways = match unit {
                    Unit::Bytes(_) => vec![(size, ty.kind)],
                    _ => vec![(UNSIGNED.into(), Kind::Unsigned), (SIGNED.into(), Kind::Signed)],
                };
                ways.into_iter().try_for_each(|(number, kind)| {
                    let reduction =
                        self.reduction(name, access(Type::new(kind, ty.bits), size), registers[0])?;
                    self.emit_if(chosen(number), reduction)
                })
            }
        }
    }

    fn reduction(&self, name: &str, mut access: Access, value: Reg) -> Parsed<Op> {
        access.order = Order::Relaxed;
        let rule = update_rule(name, access.ty, true).filter(|_| access.ty.format().is_none());
        let (in_global, in_shared) = rule.clone().zip(rule).ok_or_else(|| self.unsupported())?;
        let operation = match name {
            "add" => AtomicOperation::Add,
            "and" => AtomicOperation::And,
            "or" => AtomicOperation::Or,
            _ => AtomicOperation::Other,
        };
        Ok(Op::Atomic(Box::new(Atomic {
            access,
            d: DISCARD,
            sources: [value, ZERO],
            operation,
            in_global,
            in_shared,
        })))
    }

    /// Emits it for the lanes in which a register has a value, or else under the instruction's own guard.
    fn emit_if(&mut self, condition: Option<(Reg, u64)>, op: Op) -> Parsed<()> {
        let own = self.guard.take();
        self.guard = match condition {
            Some((register, value)) => {
                let predicate = self.new_registers(Type::PRED, 1)?;
                self.assign(predicate, "setp.eq.u32", &[Value::of(register), Value::constant(value)])?;
                Some(Guard { predicate, sense: true })
            }
            None => own,
        };
        self.emit(op);
        self.guard = own;
        Ok(())
    }
}
