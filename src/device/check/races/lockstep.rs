//! Races between lanes that run in step. Their order is known, so only what goes wrong in that order counts:
//! lanes that store to one place at once, and an iteration that reads what an earlier one has yet to store.

use super::conduct::Conduct;
use crate::check::sites::Site;
use crate::check::touch::{Addresses, Touch};
use crate::lanes::{Lanes, Mask, first, last, members};

const MOST_LOADS: usize = 8;

/// A store's lane, and the other lane with what it did.
pub struct Collision {
    pub lane: usize,
    pub other: usize,
    pub site: Site,
    pub is_load: bool,
}

#[derive(Clone, Copy)]
struct Load {
    site: Site,
    lanes: Mask,
    size: u64,
    base: u64,
    stride: u64,
}

/// What a warp has loaded since its last store.
#[derive(Default)]
pub struct Window {
    /// Its lanes have iterations of their own, and do not all repeat the same work.
    pub is_divided: bool,
    loads: Vec<Load>,
    scattered: Option<(Site, Mask, Box<Lanes>)>,
}

impl Window {
    pub fn clear(&mut self) {
        self.loads.clear();
        self.scattered.iter_mut().for_each(|(_, lanes, _)| *lanes = 0);
    }

    #[inline]
    pub fn load(&mut self, conduct: Conduct, &Touch { lanes, size, addresses }: &Touch) {
        match addresses {
            Addresses::Affine { base, stride } => {
                // The same load for the next iterations has come, so the old one's stores are over.
                let last_round = base.wrapping_sub(stride.wrapping_mul(last(lanes) as u64 + 1));
                self.loads
                    .retain(|old| old.site != conduct.site && (old.base, old.stride) != (last_round, stride));
                if self.loads.len() == MOST_LOADS {
                    self.loads.remove(0);
                }
                self.loads.push(Load { site: conduct.site, lanes, size, base, stride });
            }
            Addresses::Each(addresses) => {
                let own = self.scattered.get_or_insert_default();
                (own.0, own.1, *own.2) = (conduct.site, lanes, *addresses);
            }
        }
    }

    /// Whether a store loses the update of a lane that shares its place, or comes too late for a later lane.
    #[inline]
    pub fn store(&mut self, touch: &Touch) -> Option<Collision> {
        let collision = match touch.addresses {
            Addresses::Affine { base, stride } if stride != 0 => self.dependence(touch, base, stride),
            _ => twins(touch).find_map(|(lane, other)| self.lost_update(touch, lane, other)),
        };
        self.clear();
        collision
    }

    fn dependence(&self, store: &Touch, base: u64, stride: u64) -> Option<Collision> {
        self.loads.iter().filter(|load| (load.stride, load.size) == (stride, store.size)).find_map(|load| {
            let bytes = base.wrapping_sub(load.base) as i64;
            let distance = bytes.checked_div(stride as i64).filter(|distance| (1..32).contains(distance))?;
            let lanes = store.lanes & load.lanes >> distance;
            let (lane, is_exact) = (first(lanes), distance.wrapping_mul(stride as i64) == bytes);
            (lanes != 0 && is_exact).then(|| Collision {
                lane,
                other: lane + distance as usize,
                site: load.site,
                is_load: true,
            })
        })
    }

    fn lost_update(&self, store: &Touch, lane: usize, other: usize) -> Option<Collision> {
        let (address, both) = (store.address(lane), 1 << lane | 1 << other);
        let uniform =
            self.loads.iter().find(|load| (load.base, load.stride, load.lanes & both) == (address, 0, both));
        let scattered = self.scattered.as_ref().filter(|(_, lanes, addresses)| {
            lanes & both == both && addresses[lane] == address && addresses[other] == address
        });
        let site = uniform.map(|load| load.site).or(scattered.map(|&(site, ..)| site))?;
        Some(Collision { lane, other, site, is_load: true })
    }
}

/// Each lane that has the address of an earlier one, with the first such.
pub fn twins(touch: &Touch) -> impl Iterator<Item = (usize, usize)> {
    let lanes =
        if matches!(touch.addresses, Addresses::Affine { stride: 1.., .. }) { 0 } else { touch.lanes };
    members(lanes).filter_map(move |lane| {
        let earlier =
            members(lanes & ((1 << lane) - 1)).find(|&other| touch.address(other) == touch.address(lane));
        Some((lane, earlier?))
    })
}
