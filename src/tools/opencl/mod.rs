//! OpenCL C to PTX, by whichever of three compilers is at hand.

mod attempt;
mod clang;
pub mod headers;
mod isolate;
mod nvidia;
mod options;
mod program;
mod runtime;

use std::ffi::OsString;
use std::path::PathBuf;

use bstr::ByteSlice;

use crate::error::{Error, Result};
use crate::ptx::lexer::Lexer;
use crate::ptx::preamble::Preamble;
use crate::ptx::statement::{Kind, statements};
use attempt::{Attempt, Outcome};
pub use isolate::HELPER_FLAG;
pub use options::{BuildOptions, Macro};
pub use program::Program;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Backend {
    Nvidia,
    Clang,
    Runtime,
}

/// Which compiler to use, as far as the user has said.
#[derive(Default)]
pub struct Compiler {
    pub backend: Option<Backend>,
    /// The back end's library or program.
    pub path: Option<PathBuf>,
    pub libclc: Option<PathBuf>,
}

pub struct Compiled {
    /// What the compiler said, under the user's file names. It is for the user also when `ptx` is
    /// an error.
    pub messages: String,
    pub ptx: Result<Vec<u8>>,
    /// Which compiler it was.
    pub by: String,
}

impl Backend {
    const IN_ORDER: [Self; 3] = [Self::Nvidia, Self::Clang, Self::Runtime];

    fn attempt(self, compiler: &Compiler, program: &Program, options: &BuildOptions) -> Result<Attempt> {
        let path = compiler.path.as_deref();
        match self {
            Self::Nvidia => nvidia::compile(path, program, options),
            Self::Clang => clang::compile(path, compiler.libclc.as_deref(), program, options),
            Self::Runtime => runtime::compile(path, program, options),
        }
    }

    fn how_to_get(self) -> &'static str {
        match self {
            Self::Nvidia => {
                "install NVIDIA's driver (Debian: libnvidia-nvvm4), or unpack one and give --compiler-path; \
                 no GPU is needed"
            }
            Self::Clang => "install Clang and libclc (Debian: clang-19 libclc-19)",
            Self::Runtime => "install NVIDIA's OpenCL driver (Debian: nvidia-opencl-icd); it needs a GPU",
        }
    }
}

/// Hosts one of NVIDIA's libraries, given the arguments after `HELPER_FLAG`. It returns only to fail.
pub fn serve(arguments: &[OsString]) -> Result<()> {
    let answer = |request: &isolate::Request| match request.backend {
        runtime::NAME => runtime::answer(request),
        _ => nvidia::answer(request),
    };
    isolate::serve(arguments, answer).map_err(|error| Error::io(HELPER_FLAG, &error))
}

/// NVIDIA's libraries work in a second process of the same command, whose `main` must therefore
/// call `serve` when its first argument is `HELPER_FLAG`.
pub fn compile(compiler: &Compiler, program: &Program, options: &BuildOptions) -> Result<Compiled> {
    let chosen = (compiler.backend)
        .or(compiler.path.as_ref().map(|_| Backend::Nvidia))
        .or(compiler.libclc.as_ref().map(|_| Backend::Clang));
    let mut missing = Error::new(match chosen {
        Some(_) => "the chosen OpenCL C compiler is not available",
        None => "no OpenCL C compiler is available",
    });
    for backend in Backend::IN_ORDER.into_iter().filter(|&each| chosen.is_none_or(|chosen| chosen == each)) {
        match backend.attempt(compiler, program, options)? {
            Attempt::Ran { by, log, outcome } => return Ok(conclude(by, &log, outcome, program, options)),
            Attempt::Unavailable(why) => {
                let name = format!("{backend:?}").to_lowercase();
                missing = missing.note(format!("--backend={name}: {why}\n  hint: {}", backend.how_to_get()));
            }
        }
    }
    Err(missing)
}

/// NVIDIA's compiler takes `-w` and `-Werror` but ignores them, so they are honoured here.
fn conclude(by: String, log: &[u8], outcome: Outcome, program: &Program, options: &BuildOptions) -> Compiled {
    let mut messages = program.messages(log);
    let failed = |why: &str| Error::new(format!("{}: {why}", program.name()));
    if options.no_warnings && matches!(outcome, Outcome::Ptx(_)) {
        messages.clear();
    }
    let ptx = match outcome {
        Outcome::Ptx(_) if options.warnings_are_errors && messages.contains(": warning: ") => {
            Err(failed("compilation failed: -Werror makes warnings errors"))
        }
        Outcome::Ptx(ptx) if Preamble::parse(&ptx).is_err() => Err(failed(&format!("{by} produced no PTX"))),
        Outcome::Ptx(ptx) => Ok(limit_registers(ptx.trim_end_with(|c| c == '\0'), options.most_registers)),
        Outcome::Rejected => Err(failed("compilation failed")),
        Outcome::Broke(how) => Err(failed(&format!("{by} {how}"))),
    };
    Compiled { messages, ptx, by }
}

/// The driver hands `-cl-nv-maxrregcount` to its assembler, which we do not run. Written into each
/// kernel, the limit holds for whoever assembles the PTX.
fn limit_registers(ptx: &[u8], limit: Option<u32>) -> Vec<u8> {
    let Some(limit) = limit else { return ptx.to_vec() };
    let (mut limited, mut copied) = (Vec::new(), 0);
    for kernel in statements(ptx).flatten().filter(|statement| statement.kind == Kind::Entry) {
        let Some(body) = kernel.body else { continue };
        if Lexer::within(ptx, kernel.code.start..body.start).all(|token| token.text != b".maxnreg") {
            limited.extend([&ptx[copied..body.start], format!(".maxnreg {limit}\n").as_bytes()].concat());
            copied = body.start;
        }
    }
    limited.extend(&ptx[copied..]);
    limited
}
