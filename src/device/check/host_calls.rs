//! Where the host program was when it called the driver.

use std::backtrace::Backtrace;
use std::fmt::{self, Display};

use crate::ptx::demangle::{describe, shorten};

const MOST_SHOWN: usize = 8;

pub struct HostFrame {
    pub function: String,
    pub source: Option<(String, u32)>,
}

impl Display for HostFrame {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&shorten(&self.function))?;
        self.source.iter().try_for_each(|(file, line)| write!(f, " at {file}:{line}"))
    }
}

/// `FILE:LINE` or `FILE:LINE:COLUMN`
fn source_line(text: &str) -> Option<(String, u32)> {
    let split = |text: &str| {
        let (rest, number) = text.rsplit_once(':')?;
        Some((rest.to_string(), number.parse().ok()?))
    };
    let (rest, last) = split(text)?;
    split(&rest).or(Some((rest, last)))
}

/// The calls from the driver's entry point out to `main`. A backtrace shows them only as text.
pub fn frames(backtrace: &Backtrace) -> Vec<HostFrame> {
    let mut frames: Vec<HostFrame> = Vec::new();
    for line in backtrace.to_string().lines().map(str::trim_start) {
        match (line.strip_prefix("at "), frames.last_mut()) {
            (Some(place), Some(frame)) => frame.source = source_line(place),
            _ => {
                let numbered = line.split_once(": ").filter(|(number, _)| number.parse::<u32>().is_ok());
                frames.push(HostFrame {
                    function: numbered.map_or(line, |(_, name)| name).into(),
                    source: None,
                });
            }
        }
    }
    frames.retain(|frame| frame.function != "<unknown>");
    let is_ours = |frame: &HostFrame| {
        ["nvptx_", "std::", "core::", "alloc::"]
            .iter()
            .any(|name| frame.function.trim_start_matches('<').starts_with(name))
    };
    let ours = frames.iter().rposition(|frame| {
        ["nvptx_cuda::", "nvptx_cudart::", "nvptx_mappings::"]
            .iter()
            .any(|name| frame.function.starts_with(name))
    });
    let end = frames.iter().position(|frame| frame.function == "main").map_or(frames.len(), |main| main + 1);
    frames
        .into_iter()
        .take(end)
        .skip(ours.map_or(0, |last| last + 1))
        .skip_while(is_ours)
        .take(MOST_SHOWN)
        .map(|frame| HostFrame { function: describe(frame.function.as_bytes()), ..frame })
        .collect()
}
