//! The choice of engine.

/// Which code is compiled to the host's machine code.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Native {
    /// What has been busy for long enough to repay it.
    Hot,
    Never,
    Always,
}

impl Native {
    /// The environment variable that the commands and the driver take this from.
    pub const VARIABLE: &str = "NVPTX_CPU_NATIVE";

    pub fn named(name: &[u8]) -> Result<Native, String> {
        match name {
            b"" | b"hot" => Ok(Native::Hot),
            b"never" => Ok(Native::Never),
            b"always" => Ok(Native::Always),
            _ => Err(format!("{} must be hot, never or always", Native::VARIABLE)),
        }
    }
}
