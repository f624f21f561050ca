//! The stale check: a kernel reads what the host has changed since it sent it.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::inspector::Tally;
use super::mirror::{Mirror, State, read_host};
use super::objects::Object;
use super::report::{Kind, Report};
use super::scene::Scene;
use super::touch::Touch;
use crate::interpret::{Extent, Position};
use crate::ir::{Access, Op};
use crate::lanes::members;
use crate::memory::Region;

const PAGE_BYTES: u64 = 4096;
const MOST_PAGES: usize = 256;

pub struct Stale {
    scene: Arc<Scene>,
    tally: Tally,
    recent: Vec<Object>,
    /// Copies of the host's pages, by their addresses.
    pages: HashMap<u64, Option<Box<[u8]>>>,
}

impl Stale {
    pub fn new(scene: Arc<Scene>) -> Stale {
        Stale { tally: Tally::new(&scene.inspector), scene, recent: Vec::new(), pages: HashMap::default() }
    }

    /// The start of the object that has this byte, and its mirror.
    fn mirror(&mut self, address: u64) -> Option<(u64, Arc<Mirror>)> {
        const REMEMBERED: usize = 16;
        if !matches!(Region::containing(address)?, Region::Device | Region::Variables | Region::Const) {
            return None;
        }
        let index = self.recent.iter().position(|object| object.extent.contains(&address)).or_else(|| {
            self.recent.truncate(REMEMBERED);
            self.recent.insert(0, self.scene.owner(address)?);
            Some(0)
        })?;
        Some((self.recent[index].extent.start, self.recent[index].mirror.clone()?))
    }

    fn host_byte(&mut self, address: u64) -> Option<u8> {
        if self.pages.len() > MOST_PAGES {
            self.pages.clear();
        }
        let start = address & !(PAGE_BYTES - 1);
        let page = self.pages.entry(start).or_insert_with(|| {
            let mut bytes = vec![0; PAGE_BYTES as usize];
            read_host(start, &mut bytes).then(|| bytes.into())
        });
        Some(page.as_ref()?[(address - start) as usize])
    }

    pub fn restrict(&mut self, _: Position, hull: &Range<u64>, _: &mut Extent) -> Option<()> {
        self.mirror(hull.start).is_none().then_some(())
    }

    pub fn accesses(&mut self, at: Position, access: &Access, touch: &Touch) {
        let op = &at.instruction().op;
        for lane in members(touch.distinct_lanes()) {
            let address = touch.address(lane);
            let Some((start, mirror)) = self.mirror(address) else { continue };
            let offset = address - start;
            if !matches!(op, Op::Store { .. })
                && self.reads_old_bytes(at, access, lane, (start, offset), &mirror)
            {
                self.report(at, lane, address);
            }
            if !matches!(op, Op::Load { .. }) {
                mirror.set(offset..offset + access.size, State::Written);
            }
        }
    }

    fn reads_old_bytes(
        &mut self,
        at: Position,
        access: &Access,
        lane: usize,
        (start, offset): (u64, u64),
        mirror: &Mirror,
    ) -> bool {
        let device = |offset, size| at.surroundings.memory.load(lane, start + offset, size).ok();
        let mut is_old = false;
        for byte in
            (0..access.size).filter(|byte| access.used_bytes >> byte & 1 != 0).map(|byte| offset + byte)
        {
            match mirror.state(byte) {
                Some(State::Written) => mirror.set(byte..byte + 1, State::Consumed),
                Some(State::Sent | State::Returned) => {
                    let both = self.host_byte(mirror.host + byte).zip(device(byte, 1));
                    // A variable may start as an address, which is another on each side.
                    let is_address = || {
                        Region::containing(start) != Some(Region::Device)
                            && device(byte & !7, 8).is_some_and(|word| Region::containing(word).is_some())
                    };
                    is_old |= both.is_some_and(|(host, own)| u64::from(host) != own) && !is_address();
                }
                _ => {}
            }
        }
        is_old
    }

    #[cold]
    fn report(&mut self, at: Position, lane: usize, address: u64) {
        self.tally.note(Kind::StaleCopy, at, 0, || {
            let object = self.scene.owner(address)?;
            let message = format!(
                "the kernel reads {}, whose copy on the host has changed since",
                object.locate(address)
            );
            let hint = Some("send the new values first, with `target update to` or `update device`");
            Some(Report {
                memory: Some(object.subject()),
                hint,
                ..Report::new(Kind::StaleCopy, message, at.place(lane))
            })
        });
    }
}
