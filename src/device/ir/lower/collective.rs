//! Instructions that involve several lanes.

use super::builder::Builder;
use crate::ir::instruction::{Barrier, Collective, DISCARD, Op, ZERO};
use crate::ptx::syntax::{Operand, Parsed};
use crate::ptx::types::Type;
use crate::semantics::Mnemonic;
use crate::semantics::exchange::{Exchange, Reduction, Shuffle, Vote};

/// The exchange, the type of its result, and the types of its sources.
fn exchange_named(m: &mut Mnemonic) -> Option<(Exchange, Type, Vec<Type>)> {
    if m.name == "elect" {
        return Some((Exchange::Elect, Type::B32, Vec::new()));
    }
    let ty = m.ty()?;
    Some(match m.name {
        "activemask" if ty == Type::B32 => (Exchange::ActiveMask, ty, Vec::new()),
        "shfl" if ty == Type::B32 => {
            let mode = match m.one_of(&["up", "down", "bfly", "idx"])? {
                "up" => Shuffle::Up,
                "down" => Shuffle::Down,
                "bfly" => Shuffle::Butterfly,
                _ => Shuffle::Index,
            };
            (Exchange::Shuffle(mode), ty, vec![ty; 3])
        }
        "vote" => {
            let vote = match (m.one_of(&["all", "any", "uni", "ballot"])?, ty) {
                ("all", Type::PRED) => Vote::All,
                ("any", Type::PRED) => Vote::Any,
                ("uni", Type::PRED) => Vote::Uniform,
                ("ballot", Type::B32) => Vote::Ballot,
                _ => return None,
            };
            (Exchange::Vote(vote), ty, vec![Type::PRED])
        }
        "match" if ty.bits >= 32 => {
            (Exchange::Match { all: m.one_of(&["all", "any"])? == "all", ty }, Type::B32, vec![ty])
        }
        "redux" if ty.bits == 32 && ty.format().is_none() => {
            let reduction = match m.one_of(&["add", "min", "max", "and", "or", "xor"])? {
                "add" => Reduction::Add,
                "min" => Reduction::Min,
                "max" => Reduction::Max,
                "and" => Reduction::And,
                "or" => Reduction::Or,
                _ => Reduction::Xor,
            };
            (Exchange::Reduce(reduction, ty), ty, vec![ty])
        }
        _ => return None,
    })
}

impl<'a> Builder<'a> {
    /// `shfl`, `vote`, `match`, `redux`, `elect` and `activemask`. With `.sync`, a member mask comes last.
    pub fn exchange(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let (exchange, result, types) = exchange_named(m).ok_or_else(|| self.unsupported())?;
        let synchronizes = exchange != Exchange::ActiveMask && m.flag("sync");
        let count = 1 + types.len() + usize::from(synchronizes);
        if operands.len() != count {
            return Err(self.malformed(&format!("{count} operands")));
        }
        let mut sources = [ZERO; 3];
        for ((source, operand), ty) in sources.iter_mut().zip(&operands[1..]).zip(types) {
            *source = self.register(operand, ty)?;
        }
        let members = if synchronizes { Some(self.register(&operands[count - 1], Type::B32)?) } else { None };
        let (d, p) = self.destination_pair(&operands[0], result)?;
        self.emit(Op::Collective(Box::new(Collective {
            exchange,
            members,
            sources,
            results: [d, p.unwrap_or(DISCARD)],
        })));
        Ok(())
    }

    /// `bar` and `barrier`.
    pub fn barrier(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        if m.flag("warp") && m.flag("sync") {
            let [mask] = operands else { return Err(self.malformed("a member mask")) };
            let (exchange, members) = (Exchange::Synchronize, Some(self.register(mask, Type::B32)?));
            self.emit(Op::Collective(Box::new(Collective {
                exchange,
                members,
                sources: [ZERO; 3],
                results: [DISCARD; 2],
            })));
            return Ok(());
        }
        m.flag("cta");
        let is_aligned = m.flag("aligned") || m.name == "bar";
        let action = m.one_of(&["sync", "arrive", "red"]).ok_or_else(|| self.unsupported())?;
        let (mut vote, mut d, mut predicate, mut numbers) = (None, DISCARD, ZERO, operands);
        if let ("red", [result, middle @ .., voted]) = (action, operands) {
            let (kind, ty) = match (m.one_of(&["popc", "and", "or"]), m.ty()) {
                (Some("popc"), Some(ty @ Type::U32)) => (Vote::Count, ty),
                (Some("and"), Some(ty @ Type::PRED)) => (Vote::All, ty),
                (Some("or"), Some(ty @ Type::PRED)) => (Vote::Any, ty),
                _ => return Err(self.unsupported()),
            };
            (d, predicate) = (self.destination(result, ty)?, self.register(voted, Type::PRED)?);
            (vote, numbers) = (Some(kind), middle);
        }
        let (number, threads) = match numbers {
            [number] => (self.register(number, Type::U32)?, ZERO),
            [number, threads] => (self.register(number, Type::U32)?, self.register(threads, Type::U32)?),
            _ => return Err(self.malformed("a barrier's number, and perhaps a thread count")),
        };
        self.emit(Op::Barrier(Barrier {
            leader: ZERO,
            number,
            threads,
            waits: action != "arrive",
            is_aligned,
            vote,
            predicate,
            d,
        }));
        Ok(())
    }
}
