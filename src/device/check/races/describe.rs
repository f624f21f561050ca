//! A race within a launch, in words.

use super::history::{Actor, Manner};
use crate::check::idioms::LaneRule;
use crate::check::objects::{Name, Object};
use crate::check::report::{Kind, Report};
use crate::check::scene::Scene;
use crate::check::sites::Site;
use crate::interpret::Position;
use crate::limits::WARP_SIZE;
use crate::memory::Region;

/// No scalar is larger.
const SCALAR_BYTES: u64 = 16;

#[derive(Clone, Copy)]
pub struct Party {
    pub actor: Actor,
    pub site: Site,
    pub manner: Manner,
    pub writes: bool,
}

impl Party {
    fn is_atomic(self) -> bool {
        matches!(self.manner, Manner::Count | Manner::Update | Manner::Lock)
    }

    fn noun(self) -> &'static str {
        match self.writes {
            _ if self.is_atomic() => "atomic operation",
            true => "store",
            false => "load",
        }
    }
}

/// The new access is at `at`.
pub fn race(scene: &Scene, at: Position, address: u64, new: Party, old: Party) -> Option<Report> {
    let is_gccs = scene.idioms.broadcast_buffer.as_ref().is_some_and(|buffer| buffer.contains(&address));
    let object = scene.owner(address).filter(|_| !is_gccs)?;
    let peer = match (old.actor, new.actor) {
        (old, new) if old.block != new.block => "block",
        (old, new) if old.thread / WARP_SIZE != new.thread / WARP_SIZE => "warp",
        _ => "lane",
    };
    let preposition = match new.noun() {
        "load" => "from",
        "store" => "to",
        _ => "on",
    };
    let message = format!(
        "{}-byte {} {preposition} {}, and nothing orders it after another {peer}'s {}",
        at.instruction().op.access()?.size,
        new.noun(),
        object.locate(address),
        old.noun()
    );
    let hint = match scene.idioms.lane_rule(scene.kernel) {
        _ if old.is_atomic() && new.is_atomic() => Some("one of the two is atomic only within its block"),
        LaneRule::Iterations if is_scalar(&object) => Some(
            "a variable that each iteration assigns needs `private`, and one that they add up needs `reduction`",
        ),
        LaneRule::Iterations if peer == "lane" => Some(
            "the iterations of a `vector` or `simd` loop run at once; it may need `private`, `reduction` or `atomic`",
        ),
        LaneRule::Independent if peer == "lane" => Some(
            "since sm_70 the lanes of a warp need not run in step, even for volatile data; `__syncwarp` orders them",
        ),
        _ => None,
    };
    let other = scene.whereabouts.place(old.site, old.actor.block, old.actor.thread);
    let (other, memory) =
        (Some((format!("the other {} is", old.noun()), other.into())), Some(object.subject()));
    Some(Report {
        other,
        memory,
        hint,
        ..Report::new(Kind::Race, message, at.place(new.actor.thread % WARP_SIZE))
    })
}

/// A loop's scalars are mapped alone, or lie on the stack of the thread that starts the loop, or in the
/// shared memory of a gang.
fn is_scalar(object: &Object) -> bool {
    object.size() <= SCALAR_BYTES
        || matches!(object.name, Name::SoftStacks)
        || Region::containing(object.extent.start) == Some(Region::Shared)
}
