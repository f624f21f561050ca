//! Why a run ended early, and where.

use super::super::code::Origin;
use super::super::limits::MOST_LIVE_SLOTS;
use super::super::memory::BadAccess;
use super::super::program::{Program, Source, Unit};
use super::super::syntax::Tokens;
use super::Machine;
use super::lane::Frame;
use crate::demangle::describe;
use crate::error::{Error, printable};
use crate::ptx::lexer::{Kind, Lexer};

pub enum Fault {
    Access(BadAccess),
    StackOverflow {
        wanted: u64,
    },
    TooManyRegisters,
    Timeout,
    /// The guest's fault, in words.
    Other(String),
    /// No fault of the running kernel: a function could not be translated, or output failed.
    Host(Error),
}

impl From<BadAccess> for Fault {
    fn from(access: BadAccess) -> Self {
        Fault::Access(access)
    }
}

/// Of a deep call stack, only the ends are shown.
const INNERMOST_SHOWN: usize = 24;
const OUTERMOST_SHOWN: usize = 8;

impl Machine<'_> {
    /// The fault of the current lane, with its call stack.
    pub(super) fn report(&self, fault: Fault) -> Error {
        let lane = &self.warp.lanes[self.current];
        let cause = match fault {
            Fault::Host(error) => return error,
            Fault::Other(cause) => cause,
            Fault::Access(access) => self.memory.explain(access),
            Fault::Timeout => {
                format!("timed out after {} seconds", self.settings.timeout.unwrap_or_default().as_secs_f64())
            }
            Fault::StackOverflow { wanted } => format!(
                "stack overflow: {wanted} more bytes are needed at local address {:#x}, and the stack has {} in all (see --stack-size)",
                lane.stack_pointer, self.settings.stack_size
            ),
            Fault::TooManyRegisters => format!(
                "stack overflow: the calls in progress hold more registers than there is memory for (the limit is {} for each lane)",
                MOST_LIVE_SLOTS / self.warp.lanes.len()
            ),
        };
        let mut error = Error::new(format!("error getting kernel result: {cause}"));
        if self.warp.lanes.len() > 1 {
            error = error.note(format!("in lane {}", self.current));
        }
        let depth = lane.callers.len() + 1;
        let hidden = INNERMOST_SHOWN..depth.saturating_sub(OUTERMOST_SHOWN);
        for (number, frame) in [&lane.frame].into_iter().chain(lane.callers.iter().rev()).enumerate() {
            if !hidden.contains(&number) {
                error = error.note(format!("#{number} {}", describe_frame(self.program, frame)));
            } else if number == hidden.start {
                error = error.note(format!("... {} more calls ...", hidden.len()));
            }
        }
        error
    }
}

/// `main at hello.c:12 (a.out[2]:40)`
fn describe_frame(program: &Program, frame: &Frame) -> String {
    let tables = frame.routine.tables();
    let function = &program.functions[tables.function];
    let name = describe(function.name);
    let Source::Text { unit, .. } = function.source else { return format!("{name}, in the driver") };
    let unit = &program.units[unit];
    let Origin { offset, file, line } = tables.origins[frame.pc];
    let place = unit.module.place(offset);
    match source_file(unit, file).filter(|_| line != 0) {
        Some(file) => format!("{name} at {file}:{line} ({place})"),
        None => format!("{name} ({place})"),
    }
}

/// The path that `.file NUMBER "path"` gives, inside a function or outside.
fn source_file(unit: &Unit, number: u32) -> Option<String> {
    let text = unit.module.text;
    Lexer::new(text).filter(|token| token.text == b".file").find_map(|directive| {
        let mut tokens = Tokens::new(text, directive.end()..text.len());
        if tokens.literal().ok()? != u64::from(number) {
            return None;
        }
        let mut parts = Vec::new();
        while tokens.next.kind == Kind::String {
            let quoted = tokens.take().text;
            parts.push(unescape(&quoted[1..quoted.len() - 1]));
        }
        Some(printable(&parts.join(&b'/')).into_owned())
    })
}

fn unescape(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    loop {
        let (byte, rest) = match *text {
            [] => return bytes,
            [b'\\', high @ b'0'..=b'3', middle @ b'0'..=b'7', low @ b'0'..=b'7', ref rest @ ..] => {
                ((high & 7) << 6 | (middle & 7) << 3 | low & 7, rest)
            }
            [b'\\', byte @ (b'\\' | b'"'), ref rest @ ..] | [byte, ref rest @ ..] => (byte, rest),
        };
        bytes.push(byte);
        text = rest;
    }
}
