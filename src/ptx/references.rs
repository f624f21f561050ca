//! The words of a statement that are names, as opposed to opcodes and keywords, so that a tool can
//! rename a function called `exit` and leave the instruction `exit` alone.

use crate::lexer::{self, Token};
use crate::statement::{Kind, Statement};
use crate::syntax::Tokens;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// A symbol, a label, a register or a parameter, where it is declared or used.
    Name,
    /// What a `call` calls, or the prototype that it goes through.
    Callee,
    /// The number of a `.file`, in a `.loc`.
    File,
    /// The `.debug_str` of `function_name .debug_str+8`, in a `.loc`.
    Section,
}

/// Visits them in order. The name in `v.x` is `v`, and that of a map comment is between its quotes.
pub fn visit<'a>(text: &'a [u8], statement: &Statement<'a>, visitor: impl FnMut(Role, Token<'a>)) {
    let mut walk = Walk { tokens: Tokens::new(text, statement.code.clone()), visitor };
    match statement.kind {
        Kind::Version | Kind::Target | Kind::AddressSize | Kind::File | Kind::Pragma => {}
        Kind::MapComment => {
            mapped_name(text, statement).into_iter().for_each(|name| (walk.visitor)(Role::Name, name))
        }
        Kind::Loc => walk.instructions(),
        Kind::Function | Kind::Entry => {
            walk.names_before(statement.body.as_ref().map_or(statement.code.end, |body| body.start));
            walk.instructions();
        }
        Kind::Alias | Kind::Variable(_) | Kind::Section => walk.names_before(statement.code.end),
    }
}

/// The `f` of `//:FUNC_MAP "f"`.
pub fn mapped_name<'a>(text: &'a [u8], comment: &Statement) -> Option<Token<'a>> {
    let mut parts = text[comment.code.clone()].split(|&byte| byte == b'"');
    let offset = comment.code.start + parts.next()?.len() + 1;
    Some(Token { kind: lexer::Kind::Word, gap: lexer::Gap::None, text: parts.next()?, offset })
}

struct Walk<'a, V> {
    tokens: Tokens<'a>,
    visitor: V,
}

impl<'a, V: FnMut(Role, Token<'a>)> Walk<'a, V> {
    fn take(&mut self, role: Role) -> Token<'a> {
        let token = self.tokens.take();
        if token.kind == lexer::Kind::Word && !(token.text == b"generic" && self.tokens.next.is(b'(')) {
            let name = token.text.split(|&byte| byte == b'.').next().unwrap_or_default();
            (self.visitor)(role, Token { text: name, ..token });
        }
        token
    }

    fn names_before(&mut self, end: usize) {
        while self.tokens.next.offset < end {
            self.take(Role::Name);
        }
    }

    fn instructions(&mut self) {
        while self.tokens.next.kind != lexer::Kind::End {
            let first = self.tokens.take();
            match first.kind {
                lexer::Kind::Word if self.tokens.eat(b':') => (self.visitor)(Role::Name, first),
                lexer::Kind::Word => self.operands(first.text == b"call" || first.text.starts_with(b"call.")),
                lexer::Kind::Directive if first.text == b".loc" => self.location(),
                lexer::Kind::Directive if first.text != b".file" => self.operands(false),
                _ if first.is(b'@') => {
                    self.tokens.eat(b'!');
                    self.take(Role::Name);
                }
                _ => {}
            }
        }
    }

    fn operands(&mut self, is_call: bool) {
        let mut in_parentheses = false;
        loop {
            let token = self.take(if is_call && !in_parentheses { Role::Callee } else { Role::Name });
            if token.is(b';') || token.kind == lexer::Kind::End {
                return;
            }
            in_parentheses = token.is(b'(') || (in_parentheses && !token.is(b')'));
        }
    }

    /// `1 2 3`, and perhaps `, function_name label+4, inlined_at 1 2 3`.
    fn location(&mut self) {
        self.position();
        while self.tokens.eat(b',') {
            if self.tokens.take().text == b"inlined_at" {
                self.position();
                continue;
            }
            let label = self.take(Role::Name);
            if label.kind == lexer::Kind::Directive {
                (self.visitor)(Role::Section, label);
            }
            if self.tokens.eat(b'+') {
                self.tokens.take();
            }
        }
    }

    fn position(&mut self) {
        if self.tokens.next.kind == lexer::Kind::Number {
            (self.visitor)(Role::File, self.tokens.next);
        }
        while self.tokens.next.kind == lexer::Kind::Number {
            self.tokens.take();
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::statement::statements;

    #[test]
    fn tells_names_from_opcodes_and_keywords() {
        let text = br#"//:VAR_MAP "m"
            .global .u64 generic = generic(exit);
            .func f (.param .u32 a) { exit; ret: @!p call.uni (r), exit, (a); { mov.b64 {x, y}, v.x; }
            .loc 1 2 3, function_name s+1, inlined_at 4 5 6 ret; }"#;
        let mut seen = Vec::new();
        for statement in statements(text) {
            visit(text, &statement.unwrap(), |role, token| {
                let sign = [(Role::Callee, "()"), (Role::File, "#")].into_iter().find(|(r, _)| *r == role);
                seen.push(format!("{}{}", token.text.escape_ascii(), sign.map_or("", |(_, sign)| sign)));
            });
        }
        assert_eq!(seen.join(" "), "m generic exit f a ret p r exit() a x y v 1# s 4#");
    }
}
