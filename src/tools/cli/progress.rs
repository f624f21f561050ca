//! A progress bar on the terminal, for a verification that takes long enough to need one.

use std::io::{self, IsTerminal};
use std::sync::Once;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressFinish, ProgressStyle};

use crate::verify::Progress;

const QUIET_START: Duration = Duration::from_secs(1);

/// Dropping it clears its line.
pub struct Bar {
    bar: ProgressBar,
    shown: Once,
}

impl Bar {
    /// `None` unless standard error is a terminal.
    pub fn on_terminal(command: &str) -> Option<Self> {
        let template = format!("{command}: [{{bar:30}}] {{pos}} of {{len}} checked, {{elapsed}}");
        let style = ProgressStyle::with_template(&template).ok().filter(|_| io::stderr().is_terminal())?;
        let bar = ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden())
            .with_style(style.progress_chars("=> "))
            .with_finish(ProgressFinish::AndClear);
        Some(Self { bar, shown: Once::new() })
    }
}

impl Progress for Bar {
    fn add_checks(&self, count: usize) {
        self.bar.inc_length(count as u64);
    }

    fn finish_check(&self) {
        self.bar.inc(1);
    }

    fn tick(&self) {
        if self.bar.elapsed() >= QUIET_START {
            self.shown.call_once(|| self.bar.set_draw_target(ProgressDrawTarget::stderr()));
            self.bar.tick();
        }
    }
}
