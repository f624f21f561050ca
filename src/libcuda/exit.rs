//! The end of the process: work in flight is finished, and a fault that the client was never told of
//! fails the run.

use std::time::Duration;

use crate::boundary::is_in_work;
use crate::context::CONTEXTS;
use crate::device::emulation::Event;
use crate::driver::driver;
use crate::inspection;
use crate::message::say;
use crate::process;

/// A kernel may be spinning on a host that is gone.
const LONGEST_WAIT: Duration = Duration::from_secs(3);

pub fn finish_work() {
    let Ok(driver) = driver() else { return };
    process::set_exiting(true);
    let limit = LONGEST_WAIT + driver.options.timeout.unwrap_or_default();
    // Work that this very thread is in the middle of will never end.
    if !is_in_work() && !driver.queue.drain(limit) {
        say(format_args!(
            "the program has exited with work in flight, which did not end in {} seconds; the rest is not checked",
            limit.as_secs_f64()
        ));
    }
    CONTEXTS.all().iter().for_each(|context| inspection::report_leaks(context));
    // The destructor of another library may come after ours, and use the driver.
    process::set_exiting(false);
    if process::has_unreturned_fault() {
        driver.report(Event::UnseenFault);
    }
}
