//! Instructions that involve several lanes.

use super::super::code::{Code, Collective, DISCARD, Exchange, Op, Reduction, Service, Shuffle, Vote, ZERO};
use super::super::isa::{Mnemonic, Type};
use super::super::syntax::{Operand, Parsed};
use super::Translator;

/// The exchange, the type of its result, and the types of its sources.
fn exchange_named(m: &mut Mnemonic) -> Option<(Exchange, Type, Vec<Type>)> {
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

impl<'a> Translator<'_, 'a> {
    fn together(&mut self, collective: Collective) {
        self.request(Service::Collective(collective), Op::new(Code::Service));
    }

    /// `shfl`, `vote`, `match`, `redux` and `activemask`. With `.sync`, a member mask comes last.
    pub(super) fn exchange(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let (exchange, result, types) = exchange_named(m).ok_or_else(|| self.unsupported())?;
        let synchronizes = exchange != Exchange::ActiveMask && m.flag("sync");
        let count = 1 + types.len() + usize::from(synchronizes);
        if operands.len() != count {
            return Err(self.malformed(&format!("{count} operands")));
        }
        let mut sources = [ZERO; 3];
        for ((source, operand), ty) in sources.iter_mut().zip(&operands[1..]).zip(types) {
            *source = self.slot(operand, ty)?;
        }
        let members = if synchronizes { Some(self.slot(&operands[count - 1], Type::B32)?) } else { None };
        let (d, p) = self.destination_pair(&operands[0], result)?;
        self.together(Collective { exchange, members, sources, results: [d, p.unwrap_or(DISCARD)] });
        Ok(())
    }

    /// `bar` and `barrier`.
    pub(super) fn barrier(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        let mut collective = Collective {
            exchange: Exchange::WarpBarrier,
            members: None,
            sources: [ZERO; 3],
            results: [DISCARD; 2],
        };
        if m.flag("warp") && m.flag("sync") {
            let [mask] = operands else { return Err(self.malformed("a member mask")) };
            collective.members = Some(self.slot(mask, Type::B32)?);
            self.together(collective);
            return Ok(());
        }
        m.flag("cta");
        m.flag("aligned");
        let action = m.one_of(&["sync", "arrive", "red"]).ok_or_else(|| self.unsupported())?;
        let (mut reduce, mut numbers) = (None, operands);
        if let ("red", [d, middle @ .., predicate]) = (action, operands) {
            let (vote, ty) = match (m.one_of(&["popc", "and", "or"]), m.ty()) {
                (Some("popc"), Some(ty @ Type::U32)) => (Vote::Count, ty),
                (Some("and"), Some(ty @ Type::PRED)) => (Vote::All, ty),
                (Some("or"), Some(ty @ Type::PRED)) => (Vote::Any, ty),
                _ => return Err(self.unsupported()),
            };
            collective.results[0] = self.destination(d, ty)?;
            collective.sources[2] = self.slot(predicate, Type::PRED)?;
            (reduce, numbers) = (Some(vote), middle);
        }
        if !matches!(numbers.len(), 1 | 2) {
            return Err(self.malformed("a barrier's number, and perhaps a thread count"));
        }
        for (source, number) in collective.sources.iter_mut().zip(numbers) {
            *source = self.slot(number, Type::U32)?;
        }
        self.together(Collective {
            exchange: Exchange::Barrier { waits: action != "arrive", reduce },
            ..collective
        });
        Ok(())
    }
}
