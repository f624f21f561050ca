//! The allocations, heap blocks and variables that a program may access, with their exact sizes.

use std::backtrace::Backtrace;
use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use super::host_calls;
use super::mirror::Mirror;
use super::report::{Event, Subject, counted};
use crate::interpret::Position;
use crate::memory::layout::SLOT_BYTES;
use crate::module::Module;
use crate::runtime::Place;

/// Deeper calls are not remembered for each heap block, but for the kernel's own.
const MOST_CALLS: usize = 24;

#[derive(Clone)]
pub enum Name {
    /// `header` bytes before it are the C library's. libgomp has blocks of its own.
    HeapBlock { header: u64, is_users: bool },
    /// The allocation in which libgomp has the stacks of all threads.
    SoftStacks,
    /// Such as `an allocation` or `the variable x`.
    Other(Arc<str>),
}

/// When something was allocated or freed. It is put into words only for a report.
#[derive(Clone)]
pub enum Moment {
    Unknown,
    Host(Arc<Backtrace>),
    Device(Arc<DeviceMoment>),
}

pub struct DeviceMoment {
    module: Arc<Module>,
    block: [u32; 3],
    thread: [u32; 3],
    calls: Box<[(usize, usize)]>,
}

impl Moment {
    /// The calls that the host is in now.
    pub fn on_host() -> Moment {
        Moment::Host(Arc::new(Backtrace::force_capture()))
    }

    pub(super) fn on_device(module: &Arc<Module>, at: Position, lane: usize) -> Moment {
        let mut all = at.warp.calls(at.frame, at.pc);
        let mut calls: Vec<_> = all.by_ref().take(MOST_CALLS).collect();
        calls.extend(all.last());
        Moment::Device(Arc::new(DeviceMoment {
            module: module.clone(),
            block: at.surroundings.block(),
            thread: at.surroundings.threads.each_ref().map(|axis| axis[lane]),
            calls: calls.into(),
        }))
    }

    pub(super) fn event(&self) -> Option<Event> {
        match self {
            Moment::Unknown => None,
            Moment::Host(backtrace) => Some(Event::Host(host_calls::frames(backtrace))),
            Moment::Device(at) => {
                Some(Event::Device(Place::new(&at.module.code, at.block, at.thread, &at.calls)))
            }
        }
    }
}

#[derive(Clone)]
pub struct Object {
    /// Generic addresses.
    pub extent: Range<u64>,
    pub name: Name,
    pub made: Moment,
    pub freed: Option<Moment>,
    /// Of a mapping, or of a variable that the host has too.
    pub mirror: Option<Arc<Mirror>>,
}

impl Object {
    pub fn new(address: u64, size: u64, name: &str) -> Object {
        Object {
            extent: address..address + size,
            name: Name::Other(name.into()),
            made: Moment::Unknown,
            freed: None,
            mirror: None,
        }
    }

    pub fn size(&self) -> u64 {
        self.extent.end - self.extent.start
    }

    pub fn holds(&self, address: u64, size: u64) -> bool {
        self.freed.is_none()
            && self.extent.start <= address
            && address.saturating_add(size) <= self.extent.end
    }

    /// The bytes that `malloc` has put before a heap block.
    pub fn header(&self) -> Option<Range<u64>> {
        let Name::HeapBlock { header, .. } = self.name else { return None };
        Some(self.extent.start - header..self.extent.start)
    }

    pub fn overlaps(&self, address: u64, size: u64) -> bool {
        self.extent.start < address.saturating_add(size) && address < self.extent.end
    }

    fn description(&self) -> &str {
        match &self.name {
            Name::HeapBlock { .. } => "a heap block",
            Name::SoftStacks => "the stacks of OpenMP's threads",
            Name::Other(name) => name,
        }
    }

    /// `offset 40 of a heap block of 40 bytes`
    pub fn locate(&self, address: u64) -> String {
        if matches!(self.name, Name::SoftStacks) && self.extent.contains(&address) {
            return "a variable on an OpenMP thread's stack".into();
        }
        let offset = address.wrapping_sub(self.extent.start) as i64;
        format!("offset {offset} of {}", self.summary())
    }

    pub fn summary(&self) -> String {
        format!("{} of {}", self.description(), counted(self.size(), "byte"))
    }

    pub fn distance(&self, address: u64) -> u64 {
        address.saturating_sub(self.extent.end).max(self.extent.start.saturating_sub(address))
    }

    pub fn subject(&self) -> Subject {
        Subject {
            description: self.description().into(),
            address: self.extent.start,
            size: self.size(),
            made: self.made.event(),
            freed: self.freed.as_ref().and_then(Moment::event),
        }
    }
}

/// What is freed stays here until its addresses are used again.
#[derive(Clone, Default)]
pub struct Objects(BTreeMap<u64, Object>);

impl Objects {
    pub fn insert(&mut self, object: Object) {
        self.forget(object.extent.clone());
        self.0.insert(object.extent.start, object);
    }

    /// Drops all that overlap a range.
    pub fn forget(&mut self, range: Range<u64>) {
        while let Some((&start, last)) = self.0.range(..range.end).next_back()
            && (start >= range.start || last.extent.end > range.start)
        {
            self.0.remove(&start);
        }
    }

    pub fn all(&self) -> impl Iterator<Item = &Object> {
        self.0.values()
    }

    pub fn starting_at(&mut self, address: u64) -> Option<&mut Object> {
        self.0.get_mut(&address)
    }

    /// The heap block, live or not, that the driver's `malloc` has returned this address for.
    pub fn block_at(&mut self, address: u64) -> Option<&mut Object> {
        let (_, next) = self.0.range_mut(address..).next()?;
        (next.header()?.start == address).then_some(next)
    }

    /// The one that an address lies in, or else the one that it most likely has strayed from.
    pub fn nearest(&self, address: u64) -> Option<&Object> {
        let before = self.0.range(..=address).next_back().map(|(_, object)| object);
        if before.is_some_and(|object| object.extent.contains(&address)) {
            return before;
        }
        let distance = |object: &&Object| object.distance(address);
        let after = self.0.range(address..).next().map(|(_, object)| object);
        before
            .into_iter()
            .chain(after)
            .min_by_key(distance)
            .filter(|object| distance(object) < SLOT_BYTES / 2)
    }
}
