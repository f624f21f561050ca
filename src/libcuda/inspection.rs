//! Tells the checks what the host does with memory, outside kernels.

use std::sync::atomic::Ordering;

use crate::context::Context;
use crate::device::check::{Check, CopyEnd, Copying, Moment, Stamp};
use crate::device::sync::lock;
use crate::memory::{self, Block, Kind};
use crate::transfer::{Target, Transfer};

fn end_of(target: &Target) -> CopyEnd {
    let Some(block) = &target.block else { return CopyEnd { device: None, host: Some(target.address()) } };
    let offset = block.offset_of(target.address());
    CopyEnd {
        device: Some(block.device_address + offset),
        host: block.is_hosts_too().then(|| block.address + offset),
    }
}

/// Where the host is, if a report about a transfer that it queues now could need that.
pub fn moment_of(transfer: &Transfer, context: &Context) -> Moment {
    let checks = context.driver.options.checks;
    let may_race = checks.has(Check::Races) && context.driver.has_streams.load(Ordering::Relaxed);
    if may_race || (checks.has(Check::Unset) && transfer.to.is_on_host()) {
        Moment::on_host()
    } else {
        Moment::Unknown
    }
}

/// Runs a transfer, after the checks have seen it.
pub fn transfer(transfer: &Transfer, context: &Context, stamp: Option<&Stamp>, asked: &dyn Fn() -> Moment) {
    if context.driver.settings.inspector.is_some() {
        let (to, from) = (end_of(&transfer.to), transfer.source().map(end_of).unwrap_or_default());
        let (rows, width) = (&transfer.rows().collect::<Vec<_>>(), transfer.shape.width);
        context.device.inspect_copy(&Copying { to, from, rows, width, stamp, asked });
    }
    transfer.run(context);
}

/// The same for one that the calling thread makes itself, having waited for its stream.
pub fn transfer_now(work: &Transfer, context: &Context) {
    transfer(work, context, context.driver.queue.host_acts().as_ref(), &Moment::on_host);
}

/// The client may have ordered work in a way that we cannot see, as through a callback or a word of memory.
pub fn communicates(context: &Context) {
    context.driver.settings.inspector.iter().for_each(|inspector| inspector.streams.forget_all());
}

pub fn is_for_libgomp(context: &Context) -> bool {
    context.driver.settings.inspector.as_ref().is_some_and(|inspector| inspector.is_offloading())
}

/// OpenACC does not promise the wait that freeing memory happens to bring, so that orders nothing. It does
/// promise that what is not `async` is over, which libgomp puts in the default stream.
pub fn libgomp_frees(block: &Block, context: &Context) -> bool {
    let queue = &context.driver.queue;
    let latest = lock(&context.order).legacy;
    let Some(stamp) = is_for_libgomp(context).then(|| queue.libgomp_frees(latest)).flatten() else {
        return false;
    };
    queue.wait_unobserved(context.backlog());
    context.output.deliver();
    context.device.inspect_unmapping(block.address, &stamp);
    true
}

/// The context is about to be destroyed, or the process to end.
pub fn report_leaks(context: &Context) {
    if context.driver.options.checks.has(Check::Leaks) && context.status().is_ok() {
        let is_leak = |block: &&std::sync::Arc<Block>| {
            block.context == context.handle
                && block.is_claimed()
                && matches!(block.kind, Kind::Device | Kind::Managed | Kind::Pinned { .. })
        };
        context.device.report_leaks(memory::all().iter().filter(is_leak).map(|block| block.address));
    }
}
