//! What came of asking one back end.

pub enum Attempt {
    /// It is not on this machine, for this reason.
    Unavailable(String),
    Ran {
        by: String,
        log: Vec<u8>,
        outcome: Outcome,
    },
}

pub enum Outcome {
    Ptx(Vec<u8>),
    /// The log says why.
    Rejected,
    /// The compiler itself is at fault; this continues the sentence that starts with its name.
    Broke(String),
}
