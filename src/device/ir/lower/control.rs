//! Branches, calls and returns.

use std::ops::Range;

use super::builder::{Builder, Value, piece_type};
use super::scope::Binding;
use crate::ir::instruction::{Access, Call, Callee, FRAME, Op, Reg, STACK, ZERO};
use crate::load::Symbol;
use crate::ptx::lexer::Token;
use crate::ptx::syntax::{Operand, Parsed, Scalar, Shape, Signature, about};
use crate::ptx::types::{Space, Type};
use crate::semantics::Mnemonic;

impl<'a> Builder<'a> {
    pub fn leave(&mut self) {
        for (piece, offset) in self.results_in_memory.clone() {
            self.emit(Op::Load {
                access: Access::new(Some(Space::Local), FRAME, offset, Type::B64, 8),
                d: [piece].into(),
            });
        }
        self.emit(Op::Return);
    }

    pub fn control(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        m.flag("uni");
        match (m.name, operands) {
            ("ret", []) => self.leave(),
            ("exit", []) => self.emit(Op::Exit),
            ("trap", []) => self.emit(Op::Trap("trap: the program executed a 'trap' instruction")),
            ("brkpt", []) => self.emit(Op::Trap("trap: the program reached a breakpoint")),
            ("bra", &[Operand::Scalar(Scalar::Name(label, 0))]) => {
                self.scopes.use_label(label, (self.body.instructions.len(), 0));
                self.emit(Op::Jump { target: 0, cost: 0 });
            }
            ("brx", &[ref index, Operand::Scalar(Scalar::Name(table, 0))]) if m.flag("idx") => {
                let Some(Binding::BranchTable(table)) = self.binding(table)? else {
                    return Err(about(table, "is not a list of branch targets"));
                };
                let (index, labels) =
                    (self.register(index, Type::U32)?, self.scopes.branch_tables[table].clone());
                self.registers_passed += labels.len();
                for (number, &label) in labels.iter().enumerate() {
                    self.scopes.use_label(label, (self.body.instructions.len(), number));
                }
                self.emit(Op::Switch { index, targets: vec![0; labels.len()].into() });
            }
            ("nanosleep", [duration]) if m.flag("u32") => {
                let nanoseconds = self.register(duration, Type::U32)?;
                self.emit(Op::Sleep { nanoseconds });
            }
            _ => return Err(self.malformed("other operands")),
        }
        Ok(())
    }

    /// `call (results), callee, (arguments), prototype`, where only the callee must be there.
    pub fn call(&mut self, m: &mut Mnemonic, operands: &[Operand<'a>]) -> Parsed<()> {
        m.flag("uni");
        let (results, rest) = leading_list(operands);
        let &[Operand::Scalar(Scalar::Name(name, 0)), ref rest @ ..] = rest else {
            return Err(self.malformed("a function or a register to call"));
        };
        let (arguments, rest) = leading_list(rest);
        let (callee, signature) = match (self.binding(name)?, rest) {
            (Some(Binding::Symbol(Symbol::Function(index))), [])
                if self.program.functions[index].kernel.is_none() =>
            {
                self.body.functions_named.push(index);
                (Callee::Direct(index), self.program.functions[index].signature.clone())
            }
            (Some(Binding::Register(_)), &[Operand::Scalar(Scalar::Name(prototype, 0))]) => {
                let (prototype, address) = (
                    self.call_prototype(prototype)?,
                    self.scalar_register(Scalar::Name(name, 0), Type::B64)?,
                );
                (Callee::Indirect { address, prototype: prototype.clone() }, prototype)
            }
            (Some(Binding::Register(_)), _) => {
                return Err(self.malformed("a prototype to call through a register"));
            }
            (None, _) => return Err(about(name, "is not declared")),
            (Some(Binding::Symbol(symbol)), _) => {
                self.program.address(symbol, name, false)?;
                return Err(about(name, "cannot be called like this"));
            }
            _ => return Err(about(name, "cannot be called like this")),
        };
        let mismatch = || about(name, format!("is {signature}, which this call does not match"));
        let sized = signature.parameters.iter().filter(|shape| shape.size > 0).count();
        if !(sized..=signature.parameters.len()).contains(&arguments.len())
            || (results.len() != signature.results.len() && !results.is_empty())
        {
            return Err(mismatch());
        }
        let (mut passed, mut received) = (vec![STACK], Vec::new());
        for (&argument, shape) in arguments.iter().zip(&*signature.parameters) {
            let registers = if shape.size == 0 {
                self.unsized_argument(argument)
            } else {
                self.call_operand(argument, shape, false)
            };
            passed.extend(registers?.ok_or_else(mismatch)?);
        }
        passed.extend((arguments.len()..signature.parameters.len()).map(|_| ZERO));
        for (&result, shape) in results.iter().zip(&*signature.results) {
            received.extend(self.call_operand(result, shape, true)?.ok_or_else(mismatch)?);
        }
        self.emit(Op::Call(Box::new(Call { callee, arguments: passed.into(), results: received.into() })));
        Ok(())
    }

    fn call_prototype(&mut self, name: Token) -> Parsed<Signature> {
        match self.binding(name)? {
            Some(Binding::Prototype(index)) => Ok(self.scopes.prototypes[index].clone()),
            Some(Binding::Symbol(Symbol::Variable(table))) => {
                let first = self
                    .program
                    .first_function_in(table)
                    .ok_or_else(|| about(name, "is not a table of functions"))?;
                Ok(first.signature.clone())
            }
            _ => Err(about(name, "is not a .callprototype or a list of .calltargets")),
        }
    }

    /// Copies an array to the frame, and gives the register of its address there.
    fn unsized_argument(&mut self, scalar: Scalar) -> Parsed<Option<Range<Reg>>> {
        let Scalar::Name(name, 0) = scalar else { return Ok(None) };
        let Some(Binding::Parameter { first, size, .. }) = self.binding(name)? else { return Ok(None) };
        let home = self.reserve_bytes(name.text, size.next_multiple_of(8), 16);
        for (piece, offset) in (first..).zip((home..home + size).step_by(8)) {
            self.emit(Op::Store {
                access: Access::new(Some(Space::Local), FRAME, offset, Type::B64, 8),
                values: [piece].into(),
            });
        }
        self.check_size()?;
        let address = self.hold(Value::of(FRAME).plus(home))?;
        Ok(Some(address..address + 1))
    }

    /// The registers of an argument or a result, or `None` if it has another shape.
    fn call_operand(&mut self, scalar: Scalar, shape: &Shape, is_result: bool) -> Parsed<Option<Range<Reg>>> {
        let Shape { size, element_size, .. } = *shape;
        if let Scalar::Name(name, 0) = scalar {
            match self.binding(name)? {
                Some(Binding::Parameter { first, size: actual, .. }) => {
                    self.registers_passed += actual.div_ceil(8) as usize;
                    self.check_size()?;
                    return Ok((actual == size && size == element_size)
                        .then(|| first..first + size.div_ceil(8) as Reg));
                }
                Some(Binding::Local { .. }) => return Ok(None),
                Some(Binding::Register(register)) => {
                    let fits = register.ty.bytes() == element_size
                        && u64::from(register.vector) * element_size == size;
                    return Ok(fits.then_some(register.first..register.first + register.vector));
                }
                _ => {}
            }
        }
        if !(1..=8).contains(&size) || size != element_size {
            return Ok(None);
        }
        let ty = piece_type(size);
        let register =
            if is_result { self.scalar_destination(scalar, ty)? } else { self.scalar_register(scalar, ty)? };
        Ok(Some(register..register + 1))
    }
}

fn leading_list<'o, 'a>(operands: &'o [Operand<'a>]) -> (&'o [Scalar<'a>], &'o [Operand<'a>]) {
    match operands {
        [Operand::List(list), rest @ ..] => (list, rest),
        _ => (&[], operands),
    }
}
