//! Which functions of a module lead to a call of some others.

use std::collections::VecDeque;

use hashbrown::HashMap;

use crate::ptx::lexer::{Kind, Lexer};
use crate::ptx::statement::statements;

type Map<K, V> = HashMap<K, V, foldhash::fast::FixedState>;

/// For each function of `module` that names one of `callees`, itself or through others, the nearest
/// of them.
pub fn first_reached<'a>(module: &'a [u8], callees: &[&'a [u8]]) -> Map<&'a [u8], &'a [u8]> {
    let mut callers = Map::<_, Vec<_>>::default();
    for function in statements(if callees.is_empty() { b"" } else { module }).flatten() {
        let (Some(name), Some(body)) = (function.name, function.body) else { continue };
        for word in Lexer::within(module, body).filter(|token| token.kind == Kind::Word) {
            let callers = callers.entry(word.text).or_default();
            callers.extend((callers.last() != Some(&name.text)).then_some(name.text));
        }
    }
    let mut reached = Map::default();
    let mut queue: VecDeque<_> = callees.iter().map(|&callee| (callee, callee)).collect();
    while let Some((function, callee)) = queue.pop_front() {
        for caller in callers.remove(function).unwrap_or_default() {
            reached.entry(caller).or_insert(callee);
            queue.push_back((caller, callee));
        }
    }
    reached
}
