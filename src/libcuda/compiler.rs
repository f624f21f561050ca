//! Asks `ptxas` about registers and frames, through the helper that `Emulation::compiler` names.

use std::io::{self, Read, Write};
use std::process::{Command, Stdio};
use std::sync::Arc;

use crate::device::emulation::Emulation;
use crate::device::load::{Compile, Figure};
use crate::message::say;

/// `None` where `ptxas` is not installed.
pub fn of(options: &'static Emulation) -> Option<Arc<Compile>> {
    let compile = move |modules: &[&[u8]], most_registers| {
        let answer = ask(options, modules, most_registers);
        let answer = answer
            .inspect_err(|error| say(format_args!("warning: cannot ask ptxas about registers: {error}")));
        answer.unwrap_or_default().lines().filter_map(figure).collect()
    };
    (!options.compiler.is_empty()).then(|| Arc::new(compile) as _)
}

fn ask(options: &Emulation, modules: &[&[u8]], most_registers: Option<u32>) -> io::Result<String> {
    let word = |number: Option<u32>| number.map(|number| number.to_string()).unwrap_or_default();
    let mut helper = Command::new(&options.compiler[0])
        .args(&options.compiler[1..])
        .args([word(options.architecture), word(most_registers)])
        .env_remove("LD_PRELOAD")
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .spawn()?;
    let mut answer = String::new();
    helper.stdin.take().map_or(Ok(()), |mut pipe| pipe.write_all(&modules.join(&0)))?;
    helper.stdout.take().map_or(Ok(0), |mut pipe| pipe.read_to_string(&mut answer))?;
    // The program may have reaped it already.
    let _ = helper.wait();
    Ok(answer)
}

fn figure(line: &str) -> Option<(String, Figure)> {
    let mut words = line.split(' ');
    let (name, registers, frame_bytes) =
        (words.next()?, words.next()?.parse().ok()?, words.next()?.parse().ok()?);
    Some((name.into(), Figure { registers, frame_bytes }))
}
