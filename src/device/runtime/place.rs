//! Where a thread is, in the user's terms.

use std::fmt::{self, Display};

use crate::code::Code;
use crate::ir::SourceLine;
use crate::load::Definition;
use crate::ptx::demangle::{describe, shorten};

/// Of a deep call stack, only the ends are kept.
const INNERMOST_SHOWN: usize = 24;
const OUTERMOST_SHOWN: usize = 8;

#[derive(Clone, Debug, PartialEq)]
pub struct Place {
    pub kernel: String,
    pub block: [u32; 3],
    pub thread: [u32; 3],
    /// The innermost call first.
    pub stack: Vec<StackFrame>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct StackFrame {
    /// Counted from the innermost call. Code that was inlined has the number of its caller.
    pub number: usize,
    pub function: String,
    /// The file and the line, if the compiler has said.
    pub source: Option<(String, u32)>,
    /// The module and its line. `None` in one of the driver's functions.
    pub ptx: Option<String>,
}

impl Place {
    /// `calls` has the function and the instruction of each call in progress, the innermost first.
    pub fn new(code: &Code, block: [u32; 3], thread: [u32; 3], calls: &[(usize, usize)]) -> Place {
        let hidden = INNERMOST_SHOWN..calls.len().saturating_sub(OUTERMOST_SHOWN);
        let shown = calls.iter().enumerate().filter(|(number, _)| !hidden.contains(number));
        Place {
            kernel: calls
                .last()
                .map_or(String::new(), |&(kernel, _)| describe(&code.program.functions[kernel].name)),
            block,
            thread,
            stack: shown.flat_map(|(number, &(function, pc))| frames(code, number, function, pc)).collect(),
        }
    }

    /// The first source line of the stack whose file can be read, with its text. The user's come first.
    pub fn quotation(&self) -> Option<(&StackFrame, String)> {
        let is_users =
            |frame: &&StackFrame| frame.source.as_ref().is_some_and(|(file, _)| !is_library_source(file));
        self.stack.iter().filter(is_users).chain(&self.stack).find_map(|frame| {
            let (path, line) = frame.source.as_ref()?;
            let text = std::fs::metadata(path)
                .ok()
                .filter(|file| file.is_file())
                .and_then(|_| std::fs::read(path).ok())?;
            let text = String::from_utf8_lossy(&text);
            Some((
                frame,
                text.lines().nth(*line as usize - 1)?.trim_start_matches('\u{feff}').trim().to_string(),
            ))
        })
    }
}

/// Only for choosing the line that a message names.
pub fn is_library_source(file: &str) -> bool {
    // GCC's libraries come with source lines even if the user's code has none. nvcc finds its headers from `bin`.
    const FOLDERS: &str = "/libgomp/ /libstdc++-v3/ /newlib/ /libgcc/ /libatomic/ /libgfortran/ /bin/../include/ \
        /bin/../targets/ /include/cccl/ /lib/clang/ /usr/include/ /triton/language/";
    FOLDERS.split(' ').any(|folder| file.contains(folder))
}

fn frames(code: &Code, number: usize, function: usize, pc: usize) -> Vec<StackFrame> {
    let entry = &code.program.functions[function];
    let plain = StackFrame { number, function: describe(&entry.name), source: None, ptx: None };
    let (Definition::Text { unit, .. }, Ok(body)) = (&entry.definition, code.body(function)) else {
        return vec![plain];
    };
    let (module, origin) = (&code.program.units[*unit].source, body.origins[pc]);
    let source =
        |SourceLine { file, line }| Some((module.file(file).filter(|_| line != 0)?.to_string(), line));
    let ptx = Some(format!("{}:{}", module.name, module.line(origin.offset as usize)));
    // What comes before the first `.loc`, such as the making of a soft stack's frame, counts as its line.
    let innermost =
        StackFrame { source: source(origin.source).or_else(|| source(body.origins[0].source)), ptx, ..plain };
    match source(origin.inlined_at) {
        None => vec![innermost],
        source => vec![
            StackFrame { function: "inlined code".into(), ..innermost.clone() },
            StackFrame { source, ..innermost },
        ],
    }
}

/// `#1 main at hello.c:12 (a.out[2]:40)`
impl Display for StackFrame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "#{} {}", self.number, shorten(&self.function))?;
        if let Some((file, line)) = &self.source {
            write!(f, " at {file}:{line}")?;
        }
        match &self.ptx {
            Some(ptx) => write!(f, " ({ptx})"),
            None => f.write_str(", in the driver"),
        }
    }
}

/// A line for the thread, one for each call, and the source line under its call.
impl Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let triple = |[x, y, z]: [u32; 3]| format!("({x}, {y}, {z})");
        write!(
            f,
            "kernel {}, block {}, thread {}",
            shorten(&self.kernel),
            triple(self.block),
            triple(self.thread)
        )?;
        let (quotation, mut expected) = (self.quotation(), 0);
        for frame in &self.stack {
            if frame.number > expected {
                write!(f, "\n... {} more calls ...", frame.number - expected)?;
            }
            expected = frame.number + 1;
            write!(f, "\n{frame}")?;
            if let Some((_, text)) = quotation.as_ref().filter(|(quoted, _)| std::ptr::eq(*quoted, frame)) {
                write!(f, "\n   | {text}")?;
            }
        }
        Ok(())
    }
}
