//! `nvptx-emulate`, when its preloaded library has started it in the place of a compiler's tool.

use std::path::Path;
use std::process::ExitCode;

use super::{Command, Family, response_file};
use crate::emulate::end_like;
use crate::emulate::wrappers::Call;
use crate::ptx::toolkit::WRAPPER_NAME;

/// `None` if this process is an ordinary `nvptx-emulate`.
pub fn run() -> Option<ExitCode> {
    let mut words = std::env::args_os();
    words.next().filter(|name| Path::new(name).ends_with(WRAPPER_NAME))?;
    let call = Call { program: words.next()?, name: words.next()?, arguments: words.collect() };
    // The tool reports a bad response file itself.
    let outcome = call.wrap(|words| response_file::expand(words).ok().map(|(words, _)| words));
    Some(ExitCode::from(outcome.map(end_like).unwrap_or_else(|error| {
        Command::new(Family::Filter, "emulate").report("", &error);
        1
    })))
}
