//! A function's statements: parameters, declarations, labels and guards.

use super::super::code::{Code, DISCARD, FRAME, Op, ZERO};
use super::super::isa::{Mnemonic, Type};
use super::super::limits::{DEEPEST_NESTING, MOST_OPERATIONS};
use super::super::memory::{Access, Space};
use super::super::program::{Symbol, place};
use super::super::syntax::{Operand, Parsed, Scalar, Tokens, Variable, about};
use super::scope::{Binding, Register};
use super::{Translator, Value, op};
use crate::ptx::SyntaxError;
use crate::ptx::lexer::{Kind, Token};

impl<'a> Translator<'_, 'a> {
    pub(super) fn function(&mut self) -> Parsed<()> {
        let prototype = self.tokens.prototype()?;
        prototype.parameters.iter().try_for_each(|parameter| self.formal(parameter, false))?;
        let first_result = self.slot_count as usize;
        prototype.results.iter().try_for_each(|result| self.formal(result, true))?;
        self.tables.results = first_result..self.slot_count as usize;
        loop {
            self.temporaries_in_use = 0;
            self.origin.offset = self.tokens.next.offset;
            self.statement()?;
            self.check_size()?;
            if self.scopes.depth() == 0 {
                self.leave();
                return Ok(());
            }
        }
    }

    pub(super) fn check_size(&self) -> Parsed<()> {
        if self.ops.len().max(self.slots_passed) > MOST_OPERATIONS {
            let cause =
                format!("the function has more than {MOST_OPERATIONS} operations, which is the limit");
            return Err(SyntaxError::new(self.origin.offset, cause));
        }
        Ok(())
    }

    /// Declares one of the function's own parameters or results.
    fn formal(&mut self, variable: &Variable<'a>, is_result: bool) -> Parsed<()> {
        let size = variable.size;
        if size == 0 || (variable.space.is_none() && variable.vector > 1) {
            return Err(about(
                variable.name,
                "is a kind of parameter that the CPU device lacks: give it a size in bytes",
            ));
        }
        if variable.space.is_none() {
            return self.declare(variable);
        }
        let slot = self.new_slots(size.div_ceil(8))?;
        if !self.parameters_in_memory {
            return self.scopes.bind(variable.name, Binding::Parameter { slot, size, is_formal: true });
        }
        let home = self.reserve_in_frame(size.next_multiple_of(8), variable.alignment.max(8));
        let detail = Space::Local.reach(Access::Store).0;
        for (slot, offset) in (slot..).zip((0..size).step_by(8)) {
            let address = Value::of(FRAME).plus(Space::Local.window() + home + offset);
            if is_result {
                self.epilogue.push(Op { detail, ..op(Code::Load64, slot, ZERO, address) });
            } else {
                self.emit(Op { detail, ..op(Code::Store64, DISCARD, slot, address) });
            }
        }
        self.scopes.bind(variable.name, Binding::Local(home))
    }

    fn reserve_in_frame(&mut self, size: u64, alignment: u64) -> u64 {
        let offset = self.tables.frame_size.next_multiple_of(alignment);
        self.tables.frame_size = offset + size;
        self.tables.frame_alignment = self.tables.frame_alignment.max(alignment);
        offset
    }

    fn statement(&mut self) -> Parsed<()> {
        let first = self.tokens.next;
        match first.text {
            b".loc" => return self.location(),
            b".pragma" => {
                self.tokens.skip_to(b";");
                return self.tokens.expect(b';');
            }
            b".file" => {
                self.skip_file_name();
                return Ok(());
            }
            b".extern" => return Err(about(first, "declarations belong outside functions")),
            _ if first.kind == Kind::Directive => {
                return self.tokens.variables()?.iter().try_for_each(|variable| self.declare(variable));
            }
            _ => self.tokens.take(),
        };
        match first.text {
            b"{" if self.scopes.depth() == DEEPEST_NESTING => Err(about(
                first,
                format!("nests blocks more than {DEEPEST_NESTING} deep, which is the limit"),
            )),
            b"{" => {
                self.scopes.open();
                Ok(())
            }
            b"}" => self.scopes.close(&mut self.ops),
            b";" => Ok(()),
            b"@" => self.guarded(),
            _ if first.kind != Kind::Word => Err(first.unexpected("an instruction")),
            _ if self.tokens.eat(b':') => self.label(first),
            _ => self.instruction(first),
        }
    }

    /// `.loc FILE LINE COLUMN`, perhaps with more about inlining after a comma.
    fn location(&mut self) -> Parsed<()> {
        self.tokens.take();
        self.origin.file = self.tokens.literal()? as u32;
        self.origin.line = self.tokens.literal()? as u32;
        if self.tokens.next.kind == Kind::Number {
            self.tokens.take();
        }
        while self.tokens.eat(b',') {
            if self.tokens.name()?.text == b"function_name" {
                self.tokens.take();
                self.tokens.eat(b'+');
            }
            while self.tokens.next.kind == Kind::Number {
                self.tokens.take();
            }
        }
        Ok(())
    }

    /// A `.file` directive's operands. The call stack finds its name again if it is needed.
    fn skip_file_name(&mut self) {
        self.tokens.take();
        while matches!(self.tokens.next.kind, Kind::Number | Kind::String) || self.tokens.next.is(b',') {
            self.tokens.take();
        }
    }

    fn declare(&mut self, variable: &Variable<'a>) -> Parsed<()> {
        let is_plain = variable.family.is_none() && variable.initializer.is_none();
        let are_parameters =
            variable.space == Some(Space::Param) && variable.family.is_some() && variable.vector == 1;
        let fits_a_register = variable.dimensions.is_empty() && variable.initializer.is_none();
        let binding = match variable.space {
            space if (space.is_none() || are_parameters) && fits_a_register => {
                let slot = self.new_slots(variable.vector.into())?;
                let pattern = Register { ty: variable.ty, vector: variable.vector, slot };
                variable.family.map_or(Binding::Register(pattern), |count| Binding::Family {
                    pattern,
                    count,
                    are_parameters,
                })
            }
            Some(Space::Param) if is_plain => {
                let slot = self.new_slots(variable.size.div_ceil(8))?;
                Binding::Parameter { slot, size: variable.size, is_formal: false }
            }
            Some(Space::Local) if is_plain => {
                Binding::Local(self.reserve_in_frame(variable.size, variable.alignment))
            }
            None | Some(Space::Param | Space::Local) => {
                return Err(about(variable.name, "cannot be declared like this"));
            }
            Some(_) => Binding::Symbol(self.static_variable(variable)?),
        };
        self.scopes.bind(variable.name, binding)
    }

    fn static_variable(&mut self, variable: &Variable<'a>) -> Parsed<Symbol> {
        let (space, address) = place(variable, self.memory)?;
        self.memory
            .commit()
            .map_err(|error| about(variable.name, format!("could not be allocated: {error}")))?;
        let addresses = |name: Token, generic| match self.scopes.find(name.text) {
            Some((Binding::Symbol(symbol), _)) => symbol.address(name, generic),
            _ => self.unit.symbol(name)?.address(name, generic),
        };
        variable.initialize(
            self.unit.module.text,
            &addresses,
            self.memory.bytes_from(space.window() + address),
        )?;
        Ok(Symbol::Variable(space, address))
    }

    /// A place in the code, or the name of a prototype or of a list of targets.
    fn label(&mut self, name: Token<'a>) -> Parsed<()> {
        let prototype = Binding::Prototype(self.scopes.prototypes.len());
        let binding = match self.tokens.next.text {
            b".callprototype" => {
                self.scopes.prototypes.push(self.tokens.prototype()?.signature());
                prototype
            }
            b".calltargets" => {
                self.tokens.take();
                let first = self.tokens.list(Tokens::name)?[0];
                let Symbol::Function(function) = self.unit.symbol(first)? else {
                    return Err(first.unexpected("a function"));
                };
                self.scopes.prototypes.push(self.program.functions[function].signature.clone());
                prototype
            }
            b".branchtargets" => {
                self.tokens.take();
                self.scopes.branch_tables.push(self.tokens.list(Tokens::name)?);
                Binding::BranchTable(self.scopes.branch_tables.len() - 1)
            }
            _ => {
                self.latest_target = self.ops.len();
                return self.scopes.define_label(name, self.ops.len());
            }
        };
        self.tokens.expect(b';')?;
        self.scopes.bind(name, binding)
    }

    /// `@p bra` is a conditional branch. Any other guard is a branch around its instruction.
    fn guarded(&mut self) -> Parsed<()> {
        let wanted = !self.tokens.eat(b'!');
        let guard = self.tokens.name()?;
        let name = self.tokens.name()?;
        self.instruction = name;
        let predicate = self.scalar_slot(Scalar::Name(guard, 0), Type::PRED)?;
        if matches!(name.text, b"bra" | b"bra.uni") {
            let branch = self.branch_if(predicate, wanted);
            self.scopes.use_label(self.tokens.name()?, branch);
            return self.tokens.expect(b';');
        }
        let skip = self.branch_if(predicate, !wanted);
        self.instruction(name)?;
        self.latest_target = self.ops.len();
        self.ops[skip].target = self.ops.len() as u32;
        Ok(())
    }

    fn instruction(&mut self, name: Token<'a>) -> Parsed<()> {
        self.instruction = name;
        let text = str::from_utf8(name.text).unwrap_or_default();
        let m = &mut Mnemonic::new(text);
        let translate: fn(&mut Self, &mut Mnemonic, &[Operand<'a>]) -> Parsed<()> = match m.name {
            "mov" => Self::mov,
            "ld" | "ldu" | "st" => Self::load_or_store,
            "cvta" | "isspacep" => Self::convert_address,
            "atom" | "red" => Self::atomic,
            "alloca" | "stacksave" | "stackrestore" => Self::stack,
            "membar" | "fence" | "prefetch" | "prefetchu" | "pmevent" => Self::hint,
            "call" => Self::call,
            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" | "nanosleep" => Self::control,
            "bar" | "barrier" => Self::barrier,
            "shfl" | "vote" | "match" | "redux" | "activemask" => Self::exchange,
            _ => return self.compute(text),
        };
        let operands = self.tokens.operands(m.name == "call")?;
        translate(self, m, &operands)?;
        if m.is_understood() { Ok(()) } else { Err(self.unsupported()) }
    }
}
