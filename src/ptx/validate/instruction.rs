//! One instruction: its mnemonic, and then its operands.

use std::rc::Rc;

use super::checker::Checker;
use super::fit::{Meaning, UNDECLARED};
use super::matrix;
use super::operand::{Operand, Operands, Shape};
use super::scope::{Symbol, Variable};
use super::table::{self, Form};
use super::value::Type;
use crate::lexer::{Kind, Token};
use crate::matrix::Matrix;
use crate::syntax::{Parsed, Scalar, about};

/// The forms that are newer than the table come with the GPUs from this one on.
const FIRST_GROWING_TARGET: u32 = 100;
/// No instruction has nearly so long a mnemonic.
const LONGEST_MNEMONIC: usize = 1000;

fn without_spaces(mnemonic: Token) -> String {
    let mut lexer = crate::lexer::Lexer::new(mnemonic.text);
    let parts = std::iter::from_fn(|| Some(lexer.code().text).filter(|text| !text.is_empty()));
    String::from_utf8_lossy(&parts.collect::<Vec<_>>().concat()).into_owned()
}

fn forms_of(mnemonic: &str) -> Vec<Form> {
    let is_matrix = mnemonic.split('.').next().is_some_and(Matrix::is_opcode);
    is_matrix.then(|| matrix::form(mnemonic)).flatten().into_iter().chain(table::forms(mnemonic)).collect()
}

const WATCHFUL: [&str; 6] = ["mbarrier", "atom", "ld.volatile", "ld.acquire", "ld.relaxed", "nanosleep"];

impl<'a> Checker<'a, '_> {
    /// The name after an `@`.
    pub fn guard(&mut self, name: Token<'a>) -> Parsed<()> {
        match self.meaning(name)? {
            Meaning::Register { ty: Type::PREDICATE, .. } | Meaning::Special { ty: Type::PREDICATE, .. } => {
                Ok(())
            }
            _ => Err(about(name, "is not a predicate")),
        }
    }

    /// Reads up to the `;`.
    pub fn instruction(&mut self, mut mnemonic: Token<'a>) -> Parsed<()> {
        while self.tokens.next.kind == Kind::Directive {
            mnemonic = self.tokens.take_joined(mnemonic);
        }
        if mnemonic.text.len() > LONGEST_MNEMONIC {
            return Err(about(mnemonic, "is not an instruction"));
        }
        let forms = self.mnemonics.entry(mnemonic.text);
        let forms = Rc::clone(forms.or_insert_with(|| forms_of(&without_spaces(mnemonic)).into()));
        let dialect = self.dialect;
        let is_available = |form: &&Form| {
            form.gate.admits(dialect) && !form.withdrawn.is_some_and(|gate| gate.admits(dialect))
        };
        let is_call = mnemonic.text.starts_with(b"call");
        self.function.has_alloca |= mnemonic.text.starts_with(b"alloca");
        self.function.is_watchful |= WATCHFUL.iter().any(|start| mnemonic.text.starts_with(start.as_bytes()));
        match forms.iter().find(is_available) {
            None => self.unavailable(mnemonic, &forms).and_then(|()| self.names_in_operands()),
            Some(Form { operands: None, .. }) if !is_call => self.names_in_operands(),
            Some(_) => {
                let mut operands = std::mem::take(&mut self.operands);
                let outcome = operands.read(&mut self.tokens, is_call).and_then(|()| match is_call {
                    true => self.call(mnemonic, &operands),
                    false => self.fit_all(mnemonic, forms.iter().filter(is_available), &operands),
                });
                self.operands = operands;
                outcome
            }
        }
    }

    /// Says what is wrong with a mnemonic that has no form here, unless it may be newer than the table.
    #[cold]
    fn unavailable(&self, mnemonic: Token, forms: &[Form]) -> Parsed<()> {
        let text = without_spaces(mnemonic);
        let (opcode, modifiers) = text.split_once('.').unwrap_or((&text, ""));
        let mut modifiers = modifiers.split_terminator('.');
        let is_growing = self.dialect.target.number >= FIRST_GROWING_TARGET;
        let may_be_new = is_growing
            || (table::is_opcode(opcode)
                && !Matrix::is_opcode(opcode)
                && !modifiers.clone().all(table::is_modifier));
        let why = match (forms.first(), modifiers.find(|word| !table::has_modifier(opcode, word))) {
            (None, _) if self.dialect.is_recent() && may_be_new => return Ok(()),
            (Some(form), _) if !form.gate.admits(self.dialect) => form.gate.objection(self.dialect),
            (Some(_), _) if opcode == "mad" => "needs a rounding modifier".into(),
            (Some(_), _) if opcode == "wmma" => {
                "needs .aligned from PTX 6.3 on, and has .satfinite only for integers from 6.5 on".into()
            }
            (None, _) if Matrix::is_opcode(opcode) => {
                "is not an instruction: its shape, types and other modifiers do not go together".into()
            }
            (Some(_), _) => "needs .sync from sm_70 and PTX 6.4 on".into(),
            _ if !table::is_opcode(opcode) => "is not an instruction".into(),
            (_, Some(word)) => format!("is not an instruction: {opcode} has no .{word}"),
            _ => "is not an instruction: its modifiers are incomplete, or do not go together".into(),
        };
        Err(about(mnemonic, why))
    }

    /// For the operands that the table does not describe.
    fn names_in_operands(&mut self) -> Parsed<()> {
        while !self.tokens.next.is(b';') {
            let token = self.tokens.take();
            match token.kind {
                Kind::Word if token.text != b"WARP_SZ" => {
                    // Video instructions have selectors, as in `%r1.b0`.
                    let base = token.text.split(|&byte| byte == b'.').next().unwrap_or_default();
                    self.mention(Token { text: base, ..token })?;
                }
                Kind::End | Kind::Invalid | Kind::String => return Err(token.unexpected("';'")),
                _ => {}
            }
        }
        Ok(())
    }

    fn fit_all<'f>(
        &mut self,
        mnemonic: Token,
        forms: impl Iterator<Item = &'f Form>,
        operands: &Operands<'a>,
    ) -> Parsed<()> {
        let (count, mut error, mut fewest) = (operands.iter().len(), None, 0);
        for form in forms {
            let wanted = form.operands.as_deref().unwrap_or_default();
            fewest = form.fewest_operands;
            if (fewest..=wanted.len()).contains(&count) {
                let mut pairs = wanted.iter().zip(operands.iter());
                match pairs.try_for_each(|(&wanted, operand)| self.fit(mnemonic, form, wanted, operand)) {
                    Ok(()) => return Ok(()),
                    Err(own) => error = error.or(Some(own)),
                }
            }
        }
        let plural = if fewest == 1 { "" } else { "s" };
        Err(error
            .unwrap_or_else(|| about(mnemonic, format!("needs {fewest} operand{plural}, and has {count}"))))
    }

    /// `call (results), callee, (arguments), prototype`, where only the callee must be there.
    fn call(&mut self, mnemonic: Token, operands: &Operands<'a>) -> Parsed<()> {
        let mut rest = operands.iter().peekable();
        let is_list = |operand: &Operand| operand.shape == Shape::List;
        let name_of = |operand: Operand<'_, 'a>| match (operand.shape, operand.scalars) {
            (Shape::Scalar, &[Scalar::Name(name, 0)]) => Ok(name),
            _ => Err(operand.first.unexpected("a name")),
        };
        let results = rest.next_if(is_list).map_or(&[][..], |list| list.scalars);
        let callee = name_of(rest.next().ok_or_else(|| about(mnemonic, "needs a function to call"))?)?;
        let arguments = rest.next_if(is_list).map_or(&[][..], |list| list.scalars);
        let prototype = rest.next().map(name_of).transpose()?;
        rest.next().map_or(Ok(()), |surplus| Err(surplus.first.unexpected("';'")))?;

        let signature = match (self.scopes.find(callee.text), prototype) {
            (Some(Symbol::Function(signature)), None) if !signature.is_kernel => {
                self.function.callees.push(callee);
                Rc::clone(signature)
            }
            (Some(Symbol::Variable(Variable { space: None, .. })), Some(prototype)) => {
                self.function.calls_indirectly = true;
                match self.scopes.find(prototype.text) {
                    Some(Symbol::Prototype(signature)) => Rc::clone(signature),
                    // A table of functions.
                    Some(Symbol::Variable(Variable { is_array: true, .. })) => return Ok(()),
                    _ => return Err(about(prototype, "is not a .callprototype or a list of .calltargets")),
                }
            }
            (Some(Symbol::Variable(Variable { space: None, .. })), None) => {
                return Err(about(mnemonic, "needs a prototype to call through a register"));
            }
            (Some(_), _) => return Err(about(callee, "cannot be called like this")),
            (None, _) => return Err(about(callee, UNDECLARED)),
        };
        for (actuals, formals, noun) in
            [(results, &signature.results, "results"), (arguments, &signature.parameters, "parameters")]
        {
            // The last parameter may be an array without a size, for which nothing need be passed.
            let fewest = formals.iter().filter(|formal| formal.size > 0).count();
            if !(fewest..=formals.len()).contains(&actuals.len()) {
                let (wanted, given) = (formals.len(), actuals.len());
                return Err(about(
                    callee,
                    format!("does not match this call: its {noun} number {wanted}, not {given}"),
                ));
            }
            for (index, (&actual, formal)) in actuals.iter().zip(formals).enumerate() {
                if !self.passes(actual, formal)? {
                    let why = format!(
                        "does not match this call: number {} of its {noun} has another type",
                        index + 1
                    );
                    return Err(about(callee, why));
                }
            }
        }
        Ok(())
    }

    fn passes(&mut self, actual: Scalar<'a>, formal: &Variable) -> Parsed<bool> {
        let Scalar::Name(name, _) = actual else { return Ok(true) };
        Ok(match self.meaning(name)? {
            Meaning::Register { ty, elements } => {
                formal.size == 0 || ty.bytes() * elements as u64 == formal.size
            }
            Meaning::Variable(variable) => formal.size == 0 || variable.size == formal.size,
            _ => true,
        })
    }
}
