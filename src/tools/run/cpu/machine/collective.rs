//! Shuffles, votes and barriers: what lanes do together.

use super::super::code::{Collective, Exchange, Reduction, Service, Shuffle, Vote};
use super::fault::Fault;
use super::lane::Lane;
use super::warp::{Mask, Warp, members, select};

const WARP_SIZE: u32 = 32;

/// For each of the block's barriers, how many threads have arrived without waiting.
pub type Barriers = [u32; 16];

/// A fault, and the lane that caused it.
type Outcome = Result<(), (usize, Fault)>;

fn collective_of<'p>(lane: &Lane<'p>) -> Option<&'p Collective> {
    match lane.frame.routine.service_at(lane.frame.pc)? {
        Service::Collective(collective) => Some(collective),
        _ => None,
    }
}

/// Brings `group` to `collective`, and carries it out if nobody else is needed.
pub fn arrive(warp: &mut Warp, barriers: &mut Barriers, group: Mask, collective: &Collective) -> Outcome {
    match collective.members {
        None if !matches!(collective.exchange, Exchange::Barrier { .. }) => {
            exchange(warp, group);
            return Ok(());
        }
        None => {}
        Some(slot) => {
            let mask = |lane: usize| warp.lanes[lane].get(slot) as Mask;
            if let Some(lane) = members(group).find(|&lane| mask(lane) >> lane & 1 == 0) {
                let cause = format!(
                    "illegal instruction: lane {lane} is not in its own member mask {:#x}",
                    mask(lane)
                );
                return Err((lane, Fault::Other(cause)));
            }
        }
    }
    warp.blocked |= group;
    release(warp, barriers)
}

/// Carries out every collective whose members are all there. Lanes that have exited, or that the
/// launch never had, are not waited for.
pub fn release(warp: &mut Warp, barriers: &mut Barriers) -> Outcome {
    // Lanes match if they ask for the same exchange with the same mask, or at the same barrier.
    let request = |lane: &Lane| {
        let collective = collective_of(lane)?;
        Some((collective.exchange, lane.get(collective.members.unwrap_or(collective.sources[0])) as u32))
    };
    let mut unseen = warp.blocked;
    while let Some(first) = members(unseen).next() {
        let wanted = request(&warp.lanes[first]);
        let present = select(unseen, |lane| request(&warp.lanes[lane]) == wanted);
        unseen &= !present;
        let complete = match wanted {
            Some((Exchange::Barrier { waits, .. }, number)) => {
                let Some(arrived) = barriers.get_mut(number as usize) else {
                    let cause = format!("illegal instruction: barrier {number} does not exist; there are 16");
                    return Err((first, Fault::Other(cause)));
                };
                present == warp.live && pass_barrier(arrived, source(&warp.lanes[first], 1) as u32, waits)
            }
            Some((_, mask)) => mask & warp.live & !present == 0,
            None => false,
        };
        if complete {
            warp.blocked &= !present;
            exchange(warp, present);
        }
    }
    Ok(())
}

/// A barrier counts whole warps, and ours is the only one.
fn pass_barrier(arrived: &mut u32, needed: u32, waits: bool) -> bool {
    let complete = arrived.saturating_add(WARP_SIZE) >= needed;
    if complete {
        *arrived = 0;
    } else if !waits {
        *arrived += WARP_SIZE;
    }
    complete || !waits
}

fn source(lane: &Lane, index: usize) -> u64 {
    collective_of(lane).map_or(0, |collective| lane.get(collective.sources[index]))
}

/// Computes every lane's results before writing any, and moves the lanes on.
fn exchange(warp: &mut Warp, group: Mask) {
    let mut sources = [[0; 3]; WARP_SIZE as usize];
    for lane in members(group) {
        sources[lane] = [0, 1, 2].map(|index| source(&warp.lanes[lane], index));
    }
    for index in members(group) {
        let lane = &mut warp.lanes[index];
        if let Some(collective) = collective_of(lane) {
            let (value, predicate) = results(collective.exchange, index, group, &sources);
            lane.set(collective.results[0], value);
            lane.set(collective.results[1], predicate.into());
        }
        lane.frame.pc += 1;
    }
}

fn results(exchange: Exchange, lane: usize, group: Mask, sources: &[[u64; 3]]) -> (u64, bool) {
    let [a, b, c] = sources[lane];
    let poll = |vote, operand: usize| {
        let ayes = select(group, |lane| sources[lane][operand] & 1 != 0);
        match vote {
            Vote::All => (ayes == group).into(),
            Vote::Any => (ayes != 0).into(),
            Vote::Uniform => (ayes == 0 || ayes == group).into(),
            Vote::Ballot => ayes.into(),
            Vote::Count => ayes.count_ones().into(),
        }
    };
    match exchange {
        Exchange::ActiveMask => (group.into(), false),
        Exchange::WarpBarrier => (0, false),
        Exchange::Barrier { reduce, .. } => (reduce.map_or(0, |vote| poll(vote, 2)), false),
        Exchange::Vote(vote) => (poll(vote, 0), false),
        Exchange::Shuffle(mode) => {
            let from = shuffle_source(mode, lane as i32, b as i32, c as i32);
            // The ISA leaves open what a lane that takes no part supplies: we keep our own value.
            let supplier = from.filter(|from| group >> from & 1 != 0).unwrap_or(lane);
            (sources[supplier][0], from.is_some())
        }
        Exchange::Match { all, ty } => {
            let alike = select(group, |other| (sources[other][0] ^ a) & ty.mask() == 0);
            (if all && alike != group { 0 } else { alike.into() }, alike == group)
        }
        Exchange::Reduce(reduction, ty) => {
            let values = members(group).map(|lane| ty.value(sources[lane][0]));
            let reduced = values.reduce(|x, y| match reduction {
                Reduction::Add => x + y,
                Reduction::Min => x.min(y),
                Reduction::Max => x.max(y),
                Reduction::And => x & y,
                Reduction::Or => x | y,
                Reduction::Xor => x ^ y,
            });
            (reduced.unwrap_or_default() as u64, false)
        }
    }
}

/// The lane to read, unless it is outside the segment. `c` packs the segment's mask and its bound.
fn shuffle_source(mode: Shuffle, lane: i32, b: i32, c: i32) -> Option<usize> {
    let (offset, bound, segment) = (b & 31, c & 31, c >> 8 & 31);
    let limit = lane & segment | bound & !segment;
    let from = match mode {
        Shuffle::Up => lane - offset,
        Shuffle::Down => lane + offset,
        Shuffle::Butterfly => lane ^ offset,
        Shuffle::Index => lane & segment | offset & !segment,
    };
    let inside = if mode == Shuffle::Up { from >= limit } else { from <= limit };
    inside.then_some(from as usize)
}
