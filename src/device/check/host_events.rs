//! The checks' part in what the host does: copies, frees, and what it never frees.

use std::ops::Range;
use std::sync::Arc;

use super::checker::Checker;
use super::mirror::{Mirror, State, host_has_data, read_host};
use super::objects::{Moment, Name, Object};
use super::races::{HostAction, Stamp};
use super::report::{Event, Kind, Report, counted};
use super::selection::Check;
use crate::memory::{Memory, Region};
use crate::sync::lock;

/// One end of a copy. Pinned memory has both addresses, and the source of a fill has neither.
#[derive(Clone, Copy, Default)]
pub struct CopyEnd {
    pub device: Option<u64>,
    pub host: Option<u64>,
}

/// A copy or a fill that is about to happen.
pub struct Copying<'c> {
    pub to: CopyEnd,
    pub from: CopyEnd,
    /// The offsets of each row from `to` and from `from`.
    pub rows: &'c [(u64, u64)],
    pub width: u64,
    /// Its place among the streams' work, if some other work may not be ordered with it.
    pub stamp: Option<&'c Stamp>,
    /// Where the host asked for it.
    pub asked: &'c dyn Fn() -> Moment,
}

impl Copying<'_> {
    fn ranges(&self, start: u64, is_destination: bool) -> impl Iterator<Item = Range<u64>> {
        let offsets = self.rows.iter().map(move |&(to, from)| if is_destination { to } else { from });
        offsets.map(move |offset| start + offset..start + offset + self.width)
    }
}

/// A smaller copy may be of an empty structure.
const LEAST_UNSET_COPY: u64 = 4;

fn by_host(moment: &Moment) -> Event {
    moment.event().unwrap_or(Event::Host(Vec::new()))
}

impl Checker {
    pub fn copies(&self, memory: &Memory, copy: &Copying) {
        let action =
            if copy.from.device.or(copy.from.host).is_some() { HostAction::Copy } else { HostAction::Fill };
        for (end, other, writes) in [(copy.from, copy.to, false), (copy.to, copy.from, true)] {
            let Some((start, object)) = end.device.and_then(|start| Some((start, self.ledger.owner(start)?)))
            else {
                continue;
            };
            if let Some(stamp) = copy.stamp {
                let ranges = copy.ranges(start, writes);
                self.submit_all(self.inspector.streams.host_uses(
                    stamp,
                    &object,
                    ranges,
                    (action, writes),
                    (copy.asked)(),
                ));
            }
            if let Some(mirror) = &object.mirror {
                let is_own = other.host == Some(mirror.host + (start - object.extent.start));
                let state = if !is_own {
                    State::Apart
                } else if writes {
                    State::Sent
                } else {
                    State::Returned
                };
                let ranges = copy.ranges(start - object.extent.start, writes).filter(|_| writes || is_own);
                ranges.for_each(|range| mirror.set(range, state));
            }
            if !writes && self.has(Check::Unset) {
                self.check_download(memory, copy, &object);
            }
        }
    }

    /// Any part of a copy may be padding, or the rest of a buffer, so only one that is all unset counts.
    fn check_download(&self, memory: &Memory, copy: &Copying, object: &Object) {
        let (Some(from), Some(to)) = (copy.from.device, copy.to.host) else { return };
        let Some(allocation) = memory.at_or_before(from) else { return };
        let is_unset = |range: Range<u64>| {
            allocation
                .shadow()
                .is_some_and(|shadow| shadow.is_all_unset(range.start - allocation.address, copy.width))
        };
        let bytes = copy.width * copy.rows.len() as u64;
        if bytes >= LEAST_UNSET_COPY
            && copy.ranges(from, false).all(is_unset)
            && copy.ranges(to, true).any(host_has_data)
        {
            let message = format!(
                "the host's data is overwritten with {} from {}, which nothing has written",
                counted(bytes, "byte"),
                object.locate(from)
            );
            let report = Report::new(Kind::UnsetValue, message, by_host(&(copy.asked)()));
            self.inspector.submit(&Report { memory: Some(object.subject()), ..report });
        }
    }

    /// Says that an allocation or a variable stands for the host's bytes at an address.
    pub fn mirrors(&self, memory: &Memory, address: u64, host: u64) {
        let mut objects = lock(&self.ledger.objects);
        let Some(object) = objects.starting_at(address).filter(|object| object.mirror.is_none()) else {
            return;
        };
        let is_variable = matches!(Region::containing(address), Some(Region::Variables | Region::Const));
        let (size, state) = (object.size(), if is_variable { State::Sent } else { State::Apart });
        object.mirror =
            Some(Arc::new(Mirror::new(host, if self.has(Check::Stale) { size } else { 0 }, state)));
        // OpenACC's `declare create` gives a variable no value, where OpenMP's `declare target` gives it zeros.
        if self.has(Check::Unset)
            && self.is_openacc_variable(address)
            && let Some(allocation) = memory.at_or_before(address)
            && let Some(span) = allocation.span(address, size)
        {
            let mut bytes = vec![0; span.length()];
            span.read(&mut bytes);
            if bytes.iter().all(|&byte| byte == 0) {
                if allocation.shadow().is_none() {
                    allocation.track_writes();
                    allocation.whole().note_write(0, allocation.size, None);
                }
                allocation.shadow().inspect(|shadow| shadow.fill(address - allocation.address, size, false));
            }
        }
    }

    /// The end of a mapping is not meant to wait for any queue, though freeing its memory happens to.
    pub fn unmaps(&self, address: u64, stamp: &Stamp) {
        if let Some(object) = self.ledger.owner(address).filter(|object| object.mirror.is_some()) {
            let (whole, action) = (std::iter::once(object.extent.clone()), (HostAction::Unmap, true));
            self.submit_all(self.inspector.streams.host_uses(stamp, &object, whole, action, self.now()));
        }
    }

    /// A mapping that a kernel has read from since it was written is taken for scratch space, and one that
    /// has partly come back for a choice.
    pub(super) fn check_drop(&self, memory: &Memory, object: &Object, now: &Moment) {
        let Some(mirror) = &object.mirror else { return };
        if !mirror.states().any(|state| state == State::Written)
            || mirror.states().any(|state| matches!(state, State::Consumed | State::Returned))
        {
            return;
        }
        let (mut device, mut host) = (vec![0; object.size() as usize], vec![0; object.size() as usize]);
        memory.span(object.extent.start, object.size()).inspect(|span| span.read(&mut device));
        if !read_host(mirror.host, &mut host) {
            return;
        }
        let mut bytes = mirror.states().zip(device.iter().zip(&host));
        if let Some(offset) =
            bytes.position(|(state, (device, host))| state == State::Written && device != host)
        {
            let place = object.locate(object.extent.start + offset as u64);
            let message = format!("what a kernel wrote to {place} is dropped, and was never copied back");
            let hint = Some("use `from` or `copyout`, or an `update` before the mapping ends");
            let report = Report::new(Kind::LostWrite, message, by_host(now));
            self.inspector.submit(&Report { memory: Some(object.subject()), hint, ..report });
        }
    }

    /// The host has ended, or has destroyed the context, without freeing an allocation.
    pub fn leaked(&self, address: u64) {
        self.ledger.owner(address).iter().for_each(|object| self.report_leak(object));
    }

    /// The same for all blocks from `malloc` in kernels.
    pub fn report_heap_leaks(&self) {
        let is_leak = |object: &&Object| {
            object.freed.is_none() && matches!(object.name, Name::HeapBlock { is_users: true, .. })
        };
        let blocks: Vec<_> = lock(&self.ledger.objects).all().filter(is_leak).cloned().collect();
        blocks.iter().for_each(|block| self.report_leak(block));
    }

    fn report_leak(&self, object: &Object) {
        if self.has(Check::Leaks) && !matches!(object.name, Name::SoftStacks) {
            let message = format!("{} was never freed", object.summary());
            let memory = Some(Object { made: Moment::Unknown, ..object.clone() }.subject());
            self.inspector
                .submit(&Report { memory, ..Report::new(Kind::Leak, message, by_host(&object.made)) });
        }
    }
}
