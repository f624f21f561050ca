//! Branches, calls and the ends of a lane.

use super::super::code::{CallSite, Callee, Code, DISCARD, Op, Service, Slot, ZERO};
use super::super::isa::{Kind, Mnemonic, Type};
use super::super::program::Symbol;
use super::super::syntax::{Operand, Parsed, Scalar, Signature, about};
use super::scope::Binding;
use super::{Translator, Value, op};
use crate::ptx::lexer::Token;

impl<'a> Translator<'_, 'a> {
    /// Emits a branch, as part of the comparison before it if possible, and returns its index.
    pub(super) fn branch_if(&mut self, predicate: Slot, sense: bool) -> usize {
        let follows_directly = self.latest_target < self.ops.len();
        match self.ops.last_mut().and_then(|last| Some((last.code.with_branch()?, last))) {
            Some((code, last)) if follows_directly && last.d == predicate => {
                (last.code, last.sense) = (code, sense)
            }
            _ => self.emit(Op { a: predicate, sense, ..Op::new(Code::Branch) }),
        }
        self.ops.len() - 1
    }

    pub(super) fn leave(&mut self) {
        for index in 0..self.epilogue.len() {
            self.emit(self.epilogue[index]);
        }
        self.emit(Op::new(Code::Return));
    }

    pub(super) fn control(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        m.flag("uni");
        let bare = Op::new(Code::Service);
        match (m.name, operands) {
            ("ret", []) => self.leave(),
            ("exit", []) => self.request(Service::Exit, bare),
            ("trap", []) => {
                self.request(Service::Trap("trap: the program executed a 'trap' instruction"), bare)
            }
            ("brkpt", []) => self.request(Service::Trap("trap: the program reached a breakpoint"), bare),
            ("bra", &[Operand::Scalar(Scalar::Name(label, 0))]) => {
                self.scopes.use_label(label, self.ops.len());
                self.emit(Op::new(Code::Jump));
            }
            ("brx", &[ref index, Operand::Scalar(Scalar::Name(table, 0))]) if m.flag("idx") => {
                self.indexed_branch(index, table)?;
            }
            ("nanosleep", [duration]) if m.flag("u32") => {
                let duration = self.value(duration, Type::U32)?;
                self.request(Service::Sleep, op(Code::Service, DISCARD, ZERO, duration));
            }
            _ => return Err(self.malformed("other operands")),
        }
        Ok(())
    }

    /// `brx.idx`, as one comparison for each target.
    fn indexed_branch(&mut self, index: &Operand<'a>, table: Token<'a>) -> Parsed<()> {
        let Some(Binding::BranchTable(table)) = self.binding(table)? else {
            return Err(about(table, "is not a list of branch targets"));
        };
        let index = self.slot(index, Type::U32)?;
        for (number, label) in (0..).zip(self.scopes.branch_tables[table].clone()) {
            self.scopes.use_label(label, self.ops.len());
            self.emit(op(Code::BranchEqual32, DISCARD, index, Value::constant(number)));
        }
        self.request(
            Service::Trap("illegal instruction: the index of 'brx.idx' is past its list"),
            Op::new(Code::Service),
        );
        Ok(())
    }

    /// `call (results), callee, (arguments), prototype`, where only the callee must be there.
    pub(super) fn call(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        m.flag("uni");
        let (results, rest) = leading_list(operands);
        let &[Operand::Scalar(Scalar::Name(name, 0)), ref rest @ ..] = rest else {
            return Err(self.malformed("a function or a register to call"));
        };
        let (arguments, rest) = leading_list(rest);
        let (callee, signature, address) = match (self.binding(name)?, rest) {
            (Some(Binding::Symbol(Symbol::Function(index))), [])
                if !self.program.functions[index].is_kernel =>
            {
                (Callee::Direct(index), self.program.functions[index].signature.clone(), Value::of(ZERO))
            }
            (Some(Binding::Register(_)), &[Operand::Scalar(Scalar::Name(prototype, 0))]) => {
                let signature = self.call_prototype(prototype)?;
                (
                    Callee::Indirect(signature.clone()),
                    signature,
                    self.scalar_value(Scalar::Name(name, 0), Type::B64)?,
                )
            }
            (Some(Binding::Register(_)), _) => {
                return Err(self.malformed("a prototype to call through a register"));
            }
            (None, _) => return Err(about(name, "is not declared")),
            (Some(Binding::Symbol(symbol)), _) => {
                symbol.address(name, false)?;
                return Err(about(name, "cannot be called like this"));
            }
            _ => return Err(about(name, "cannot be called like this")),
        };
        let mismatch = || about(name, format!("is {signature}, which this call does not match"));
        if arguments.len() != signature.parameters.len()
            || (results.len() != signature.results.len() && !results.is_empty())
        {
            return Err(mismatch());
        }
        let (mut passed, mut received) = (Vec::new(), Vec::new());
        for (&argument, shape) in arguments.iter().zip(&*signature.parameters) {
            passed.extend(self.call_operand(argument, shape.size, false)?.ok_or_else(mismatch)?);
        }
        for (&result, shape) in results.iter().zip(&*signature.results) {
            received.extend(self.call_operand(result, shape.size, true)?.ok_or_else(mismatch)?);
        }
        self.emit(Op { target: self.tables.calls.len() as u32, ..op(Code::Call, DISCARD, ZERO, address) });
        self.tables.calls.push(CallSite { callee, arguments: passed.into(), results: received.into() });
        Ok(())
    }

    fn call_prototype(&mut self, name: Token) -> Parsed<Signature> {
        match self.binding(name)? {
            Some(Binding::Prototype(index)) => Ok(self.scopes.prototypes[index].clone()),
            _ => Err(about(name, "is not a .callprototype or a list of .calltargets")),
        }
    }

    /// The slots of an argument or a result, or `None` if it does not have `size` bytes.
    fn call_operand(
        &mut self,
        scalar: Scalar,
        size: u64,
        is_result: bool,
    ) -> Parsed<Option<std::ops::Range<Slot>>> {
        if let Scalar::Name(name, 0) = scalar {
            match self.binding(name)? {
                Some(Binding::Parameter { slot, size: actual, .. }) => {
                    self.slots_passed += actual.div_ceil(8) as usize;
                    self.check_size()?;
                    return Ok((actual == size).then(|| slot..slot + size.div_ceil(8) as Slot));
                }
                Some(Binding::Local(_)) => return Ok(None),
                Some(Binding::Register(register)) => {
                    let fits = register.vector == 1 && register.ty.bytes() == size;
                    return Ok(fits.then_some(register.slot..register.slot + 1));
                }
                _ => {}
            }
        }
        if !(1..=8).contains(&size) {
            return Ok(None);
        }
        let ty = Type::new(Kind::Bits, size as u32 * 8);
        let slot =
            if is_result { self.scalar_destination(scalar, ty)?.slot } else { self.scalar_slot(scalar, ty)? };
        Ok(Some(slot..slot + 1))
    }
}

fn leading_list<'o, 'a>(operands: &'o [Operand<'a>]) -> (&'o [Scalar<'a>], &'o [Operand<'a>]) {
    match operands {
        [Operand::List(list), rest @ ..] => (list, rest),
        _ => (&[], operands),
    }
}
