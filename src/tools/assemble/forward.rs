//! The declaration of a name whose definition comes too late.

use crate::ptx::lexer::{Lexer, Token};
use crate::ptx::statement::{Linkage, Statement};

/// Declares one name of `definition`, on one line.
pub fn declaration(text: &[u8], definition: &Statement, name: Token) -> Vec<u8> {
    let code = |range| Lexer::within(text, range).filter(|token| !token.is_comment());
    let is_function = definition.body.is_some();
    let first_name = definition.name.unwrap_or(name);
    let mut before = code(definition.code.start..first_name.offset).peekable();
    let mut line = Vec::new();
    if !is_function {
        line.extend(b".extern");
        while before.next_if(|token| Linkage::of(token.text).is_some()).is_some() {}
    }

    let mut depth = 0_i64;
    let dimensions_or_parameters = code(name.end()..definition.code.end).take_while(|token| {
        depth += i64::from(token.is(b'[') || token.is(b'('));
        let wanted = depth > 0 || token.text == b".noreturn";
        depth -= i64::from(token.is(b']') || token.is(b')'));
        wanted
    });
    let mut end = None;
    for token in before.chain([name]).chain(dimensions_or_parameters) {
        if !line.is_empty() && end != Some(token.offset) {
            line.push(b' ');
        }
        line.extend(token.text);
        end = Some(token.end());
    }
    line.push(b';');
    line
}
