//! What the command line of `nvptx-clcc` asks for.

use std::path::PathBuf;

use super::dependencies::Dependencies;
use crate::opencl::{BuildOptions, Compiler};
use crate::verify::Settings;

#[derive(Default)]
pub struct Options {
    pub inputs: Vec<PathBuf>,
    /// Some input came with `-i`, so no operand is the output.
    pub has_input_flag: bool,
    pub output: Option<PathBuf>,
    pub compiler: Compiler,
    pub verbose: bool,
    pub build: BuildOptions,
    pub dependencies: Dependencies,
    pub report_resources: bool,
    pub verifier: Settings,
}

impl AsMut<Settings> for Options {
    fn as_mut(&mut self) -> &mut Settings {
        &mut self.verifier
    }
}

impl AsMut<Dependencies> for Options {
    fn as_mut(&mut self) -> &mut Dependencies {
        &mut self.dependencies
    }
}
