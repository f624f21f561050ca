//! A function's statements: parameters, declarations, labels and guards.

use super::builder::{Builder, Value, piece_type};
use super::scope::{Binding, Register};
use crate::ir::body::{LocalVariable, SourceLine};
use crate::ir::instruction::{Access, FRAME, Guard, Op, Reg, STACK};
use crate::load::{Symbol, natural_alignment};
use crate::ptx::lexer::{Kind, Token};
use crate::ptx::matrix::Matrix;
use crate::ptx::syntax::{Constant, DEEPEST_NESTING, Operand, Parsed, Scalar, Tokens, Variable, about};
use crate::ptx::types::{Space, Type};
use crate::semantics::Mnemonic;

/// What each call takes of the stack besides its variables, so that endless recursion overflows it.
const CALL_BYTES: u64 = 16;

impl<'a> Builder<'a> {
    pub fn function(&mut self) -> Parsed<()> {
        let prototype = self.tokens.prototype()?;
        let parameters: Vec<_> =
            prototype.parameters.iter().map(|p| self.formal(p)).collect::<Parsed<_>>()?;
        self.body.parameters = STACK..self.body.types.len() as Reg;
        let results: Vec<_> = prototype.results.iter().map(|r| self.formal(r)).collect::<Parsed<_>>()?;
        self.body.results = self.body.parameters.end..self.body.types.len() as Reg;

        let bytes = self.new_constant(0)?;
        self.emit(Op::Reserve { bytes, alignment: 1 });
        self.copy(FRAME, Value::of(STACK))?;
        if self.parameters_in_memory {
            for (variable, first) in prototype.parameters.iter().zip(parameters) {
                for (piece, offset) in self.move_to_frame(variable, first)? {
                    let access = Access::new(Some(Space::Local), FRAME, offset, Type::B64, 8);
                    self.emit(Op::Store { access, values: [piece].into() });
                }
            }
            for (variable, first) in prototype.results.iter().zip(results) {
                let pieces = self.move_to_frame(variable, first)?;
                self.results_in_memory.extend(pieces);
            }
        }
        loop {
            self.start_statement();
            self.statement()?;
            self.extend_results()?;
            self.check_size()?;
            if self.scopes.depth() == 0 {
                break;
            }
        }
        self.leave();
        self.body.initial_values[bytes as usize] = self.frame_size + self.red_zone + CALL_BYTES;
        self.body.instructions[0].op = Op::Reserve { bytes, alignment: self.frame_alignment };
        // A stack overflow is blamed on the function's first line.
        let first_line = self.body.origins.iter().map(|origin| origin.source).find(|source| source.line != 0);
        self.body.origins[0].source = first_line.unwrap_or_default();
        Ok(())
    }

    /// Declares one of the function's own parameters or results, and returns its first register.
    fn formal(&mut self, variable: &Variable<'a>) -> Parsed<Reg> {
        let first = self.body.types.len() as Reg;
        if variable.size == 0 {
            let (address, element_size) = (self.new_registers(Type::B64, 1)?, variable.ty.bytes());
            return self
                .scopes
                .bind(variable.name, Binding::Unsized { address, element_size })
                .map(|()| first);
        }
        if variable.space.is_none() || variable.opaque.is_some() {
            return self.declare(&Variable { space: None, ..variable.clone() }).map(|()| first);
        }
        let binding = self.parameter(variable, true)?;
        if !self.parameters_in_memory {
            self.scopes.bind(variable.name, binding)?;
        }
        Ok(first)
    }

    fn parameter(&mut self, variable: &Variable<'a>, is_formal: bool) -> Parsed<Binding> {
        let Variable { size, ty, .. } = *variable;
        let first = self.new_registers(
            if size == ty.bytes() && size > 1 { ty } else { piece_type(size) },
            size.div_ceil(8),
        )?;
        Ok(Binding::Parameter { first, size, element_size: ty.bytes(), is_formal })
    }

    /// Gives a `.param` variable a home in the frame. Returns its registers with their offsets there.
    fn move_to_frame(&mut self, variable: &Variable<'a>, first: Reg) -> Parsed<Vec<(Reg, u64)>> {
        if variable.space.is_none() || variable.opaque.is_some() || variable.size == 0 {
            return Ok(Vec::new());
        }
        let size = variable.size.next_multiple_of(8);
        let home = self.reserve_in_frame(&Variable {
            size,
            alignment: variable.alignment.max(8),
            ..variable.clone()
        });
        self.scopes
            .bind(variable.name, Binding::Local { offset: home, element_size: variable.ty.bytes() })?;
        Ok((first..).zip((home..home + size).step_by(8)).collect())
    }

    fn reserve_in_frame(&mut self, variable: &Variable) -> u64 {
        let alignment = natural_alignment(variable);
        // The memory check gives a variable no more than it asks for. GCC's `simd` stack counts on more.
        let is_exact =
            self.red_zone > 0 && variable.space == Some(Space::Local) && !self.unit.source.is_from_gcc();
        let lead = if is_exact { variable.alignment % alignment } else { 0 };
        self.reserve_before(variable.name.text, variable.size, alignment, lead)
    }

    pub fn reserve_bytes(&mut self, name: &[u8], size: u64, alignment: u64) -> u64 {
        self.reserve_before(name, size, alignment, 0)
    }

    /// It starts `lead` bytes before a multiple of the alignment, in the red zone.
    fn reserve_before(&mut self, name: &[u8], size: u64, alignment: u64, lead: u64) -> u64 {
        let offset = (self.frame_size + self.red_zone).next_multiple_of(alignment) - lead;
        self.frame_size = offset + size;
        self.frame_alignment = self.frame_alignment.max(alignment);
        self.body.locals.push(LocalVariable { name: name.into(), offset, size });
        offset
    }

    fn statement(&mut self) -> Parsed<()> {
        let first = self.tokens.next;
        match first.text {
            b".loc" => return self.location(),
            b".pragma" => {
                self.tokens.take();
                self.used_bytes = used_bytes_mask(self.tokens.next.text);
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
            b"}" => self.scopes.close(&mut self.body.instructions),
            b";" => Ok(()),
            b"@" => self.guarded(),
            _ if first.kind != Kind::Word => Err(first.unexpected("an instruction")),
            _ if self.tokens.eat(b':') => self.label(first),
            _ => self.instruction(first),
        }
    }

    /// `.loc FILE LINE COLUMN`, perhaps with `, function_name LABEL, inlined_at FILE LINE COLUMN`.
    fn location(&mut self) -> Parsed<()> {
        self.tokens.take();
        let (here, mut caller) = (self.place_in_source()?, SourceLine::default());
        while self.tokens.eat(b',') {
            if self.tokens.name()?.text == b"function_name" {
                self.tokens.take();
                if self.tokens.eat(b'+') {
                    self.tokens.take();
                }
            } else {
                let place = self.place_in_source()?;
                caller = self.inlined.get(&place).copied().filter(|outer| outer.line != 0).unwrap_or(place.0);
            }
        }
        self.inlined.insert(here, caller);
        // Line 0 is a compiler's way of saying that code belongs to several lines.
        if here.0.line != 0 {
            (self.origin.source, self.origin.inlined_at) = (here.0, caller);
        }
        Ok(())
    }

    fn place_in_source(&mut self) -> Parsed<(SourceLine, u64)> {
        let line = SourceLine { file: self.tokens.literal()? as u32, line: self.tokens.literal()? as u32 };
        Ok((line, if self.tokens.next.kind == Kind::Number { self.tokens.literal()? } else { 0 }))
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
        let binding = match (variable.space, self.unit.statics.get(&variable.name.offset)) {
            (_, Some(&index)) => Binding::Symbol(Symbol::Variable(index)),
            (space, _) if (space.is_none() || are_parameters) && fits_a_register => {
                let first = self.new_registers(variable.ty, variable.vector.into())?;
                let pattern = Register { ty: variable.ty, vector: variable.vector, first };
                let family = |count| Binding::Family { pattern, count, are_parameters };
                variable.family.map_or(Binding::Register(pattern), family)
            }
            (Some(Space::Param), _) if is_plain => self.parameter(variable, false)?,
            (Some(Space::Local), _) if is_plain => {
                Binding::Local { offset: self.reserve_in_frame(variable), element_size: variable.ty.bytes() }
            }
            _ => return Err(about(variable.name, "cannot be declared like this")),
        };
        self.scopes.bind(variable.name, binding)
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
                self.latest_label = self.body.instructions.len();
                return self.scopes.define_label(name, self.latest_label);
            }
        };
        self.tokens.expect(b';')?;
        self.scopes.bind(name, binding)
    }

    fn guarded(&mut self) -> Parsed<()> {
        let sense = !self.tokens.eat(b'!');
        let (guard, name) = (self.tokens.name()?, self.tokens.name()?);
        self.instruction = name;
        let predicate = self.scalar_register(Scalar::Name(guard, 0), Type::PRED)?;
        self.guard = Some(Guard { predicate, sense });
        self.instruction(name)
    }

    fn instruction(&mut self, name: Token<'a>) -> Parsed<()> {
        self.instruction = name;
        let text = str::from_utf8(name.text).unwrap_or_default();
        let stem = &text[..name.text.iter().take(text.len()).take_while(|&&byte| byte != b'.').count()];
        let lower: fn(&mut Self, &mut Mnemonic, &[Operand<'a>]) -> Parsed<()> = match stem {
            "mov" => Self::mov,
            "ld" | "ldu" | "st" => Self::load_or_store,
            "cp" if text.starts_with("cp.async.mbarrier") => Self::mbarrier,
            "cp" if text.starts_with("cp.async") && !text.contains(".bulk") => Self::copy_async,
            "lop3" if text.contains(".and") || text.contains(".or") => Self::look_up_and_test,
            "mbarrier" => Self::mbarrier,
            _ if Matrix::is_opcode(stem) => Self::matrix,
            "tex" | "tld4" | "txq" | "suld" | "sust" | "sured" | "suq" | "istypep" => {
                return self.texture(text);
            }
            "cvta" | "isspacep" => Self::convert_address,
            "atom" | "red" => Self::atomic,
            "alloca" | "stacksave" | "stackrestore" => Self::stack,
            "membar" | "fence" | "prefetch" | "prefetchu" | "pmevent" | "applypriority" | "discard"
            | "createpolicy" | "griddepcontrol" => Self::hint,
            "call" => Self::call,
            "bra" | "brx" | "ret" | "exit" | "trap" | "brkpt" | "nanosleep" => Self::control,
            "bar" | "barrier" if !text.contains(".cluster") => Self::barrier,
            "shfl" | "vote" | "match" | "redux" | "activemask" | "elect" => Self::exchange,
            _ => return self.compute(text),
        };
        let (m, operands) = (&mut Mnemonic::new(text), self.tokens.operands(stem == "call")?);
        lower(self, m, &operands)?;
        if m.is_understood() { Ok(()) } else { Err(self.unsupported()) }
    }
}

/// The mask of the string `"used_bytes_mask 0xfff"`.
fn used_bytes_mask(pragma: &[u8]) -> Option<u32> {
    let mask = pragma.strip_prefix(b"\"used_bytes_mask")?.strip_suffix(b"\"")?;
    Some(Constant::parse(mask.trim_ascii())?.integer()? as u32)
}
