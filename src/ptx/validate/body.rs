//! A function's statements: blocks, declarations, labels and instructions.

use super::checker::Checker;
use super::scope::Symbol;
use crate::lexer::{Kind, Token};
use crate::syntax::{DEEPEST_NESTING, Parsed, Tokens, about};

impl<'a> Checker<'a, '_> {
    /// A prototype or a definition.
    pub fn function(&mut self) -> Parsed<()> {
        self.function = Default::default();
        let header = self.header()?;
        self.scopes.declare(header.name, None, Symbol::Function(header.signature))?;
        self.function.extent.start = self.tokens.next.offset;
        if !self.tokens.eat(b'{') {
            return Ok(());
        }
        self.function.name = header.name.text;
        self.scopes.open();
        for (name, variable) in header.formals {
            let declared = self.scopes.declare(name, None, Symbol::Variable(variable));
            self.note(declared);
        }
        while self.scopes.depth() > 0 && self.tokens.next.kind != Kind::End && !self.has_enough_errors() {
            if let Err(error) = self.statement() {
                self.errors.push(error);
                while !matches!(self.tokens.take().text, b";" | b"") {}
            }
        }
        // After an error, a brace may have been skipped.
        while self.scopes.depth() > 0 {
            self.scopes.close();
        }
        self.function.extent.end = self.tokens.next.offset;
        self.summary.functions.push(std::mem::take(&mut self.function));
        Ok(())
    }

    fn statement(&mut self) -> Parsed<()> {
        let first = self.tokens.next;
        if first.kind == Kind::Directive {
            return self.directive();
        }
        self.tokens.take();
        match first.text {
            _ if first.kind == Kind::Word && self.tokens.eat(b':') => return self.label(first),
            _ if first.kind == Kind::Word => self.instruction(first)?,
            b"@" => {
                self.tokens.eat(b'!');
                let (guard, mnemonic) = (self.tokens.name()?, self.tokens.name()?);
                self.guard(guard)?;
                self.instruction(mnemonic)?;
            }
            b"{" if self.scopes.depth() == DEEPEST_NESTING => {
                return Err(about(
                    first,
                    format!("nests blocks more than {DEEPEST_NESTING} deep, which is the limit"),
                ));
            }
            b"{" => {
                self.scopes.open();
                return Ok(());
            }
            b"}" => {
                let missing = self.scopes.close().into_iter();
                self.errors.extend(missing.map(|label| about(label, "is not a label in scope")));
                return Ok(());
            }
            b";" => {
                self.errors.push(first.unexpected("an instruction"));
                return Ok(());
            }
            _ => return Err(first.unexpected("an instruction")),
        }
        self.tokens.expect(b';')
    }

    fn directive(&mut self) -> Parsed<()> {
        match self.tokens.next.text {
            b".loc" | b".file" => {
                self.tokens.take();
                self.skip_location();
                Ok(())
            }
            b".pragma" => {
                self.tokens.skip_to(b";");
                self.tokens.expect(b';')
            }
            b".extern" if self.tokens.after_next().text == b".func" => {
                let header = self.header()?;
                self.tokens.eat(b';');
                self.scopes.declare(header.name, None, Symbol::Function(header.signature))
            }
            _ => self.variables(),
        }
    }

    /// `1 2 3`, perhaps with `, function_name LABEL+4, inlined_at 1 2 3`; or `1 "path", 2, 3`.
    fn skip_location(&mut self) {
        loop {
            while matches!(self.tokens.next.kind, Kind::Number | Kind::String) || self.tokens.next.is(b'+') {
                self.tokens.take();
            }
            if !self.tokens.eat(b',') {
                return;
            }
            if self.tokens.take().text == b"function_name" {
                self.tokens.take();
            }
        }
    }

    /// A place in the code, or the name of a prototype or of a list of targets.
    fn label(&mut self, name: Token<'a>) -> Parsed<()> {
        let directive = self.tokens.next.text;
        let symbol = match directive {
            b".callprototype" => Symbol::Prototype(self.header()?.signature),
            b".calltargets" => {
                self.tokens.take();
                let first = self.tokens.list(Tokens::name)?[0];
                match self.scopes.find(first.text) {
                    Some(Symbol::Function(signature)) => Symbol::Prototype(signature.clone()),
                    _ => return Err(first.unexpected("a function")),
                }
            }
            // The list may have families, as in `L<8>`.
            b".branchtargets" => {
                self.tokens.skip_to(b";");
                Symbol::Label
            }
            _ => Symbol::Label,
        };
        let declared = self.scopes.declare(name, None, symbol);
        self.note(declared);
        let is_place = !matches!(directive, b".callprototype" | b".calltargets" | b".branchtargets");
        if is_place { Ok(()) } else { self.tokens.expect(b';') }
    }
}
