//! Make's jobserver. A command may keep one processor busy, and one more for each token that it holds.

use std::io;
use std::sync::OnceLock;

use jobserver::{Client, FromEnvErrorKind};

use super::cleanup::{self, Guard, Leftover};

pub enum Make {
    Absent,
    Jobserver(Jobserver),
    /// It names a jobserver but did not pass it on, so its other jobs may fill the machine.
    Withheld,
}

pub struct Jobserver(Client);

static MAKE: OnceLock<Make> = OnceLock::new();

/// Looks for the jobserver. A command calls it before it opens any file.
pub fn connect() {
    // SAFETY: no file of ours is open yet, so an open pipe with a number that make named is make's.
    // The client works on copies of the descriptors, and so closes nobody else's.
    MAKE.get_or_init(|| match unsafe { Client::from_env_ext(true) }.client {
        Ok(client) => Make::Jobserver(Jobserver(client)),
        Err(error) => match error.kind() {
            FromEnvErrorKind::NoEnvVar | FromEnvErrorKind::NoJobserver => Make::Absent,
            _ => Make::Withheld,
        },
    });
}

pub fn make() -> &'static Make {
    MAKE.get().unwrap_or(&Make::Absent)
}

impl Jobserver {
    /// Takes a token if one is free. Dropping the guard gives it back.
    pub fn try_token(&'static self) -> Option<Guard> {
        let take = || {
            self.0.try_acquire()?.ok_or(io::ErrorKind::WouldBlock)?.drop_without_releasing();
            Ok(((), Leftover::Token(&self.0)))
        };
        cleanup::track(take).ok().map(|((), guard)| guard)
    }
}
