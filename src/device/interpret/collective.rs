//! Shuffles, votes and barriers: where lanes wait for each other.

use super::machine::{Machine, Stop};
use super::warp::{Arrival, Group, State};
use crate::ir::{Barrier, Collective, DISCARD, Op};
use crate::lanes::{Lanes, Mask, first, members, select};
use crate::limits::{BARRIERS, WARP_SIZE};
use crate::runtime::Cause;
use crate::semantics::exchange::Exchange;

impl<'m> Machine<'m, '_> {
    /// Brings the current group to a collective, and carries that out if nobody else is needed.
    pub(super) fn arrive_at(&mut self, collective: &'m Collective) -> Result<(), Cause> {
        let group @ Group { lanes, .. } = self.warp.current;
        let mask = match collective.members {
            // Code from before `.sync` counts on whole warps, so lanes that ran ahead wait here.
            None if collective.exchange != Exchange::ActiveMask && self.warp.recall_deferred() => {
                return Ok(());
            }
            None => Some(lanes),
            Some(register) => {
                let frame = self.frame();
                let outsiders = match frame.uniform(register) {
                    Some(mask) => lanes & !(mask as Mask),
                    None => select(lanes, |lane| frame.get(register, lane) >> lane & 1 == 0),
                };
                if outsiders != 0 {
                    let (lane, mask) = (first(outsiders), frame.get(register, first(outsiders)) as Mask);
                    self.culprit = Some(lane);
                    return Err(Cause::IllegalInstruction(format!(
                        "lane {lane} is not in its own member mask {mask:#x}"
                    )));
                }
                frame.common(register, lanes).map(|mask| mask as Mask)
            }
        };
        match mask.filter(|mask| mask & self.warp.live & !lanes == 0) {
            Some(mask) => {
                self.exchange(&[(group, collective)], mask)?;
                self.warp.current.pc += 1;
                Ok(())
            }
            None => {
                self.wait();
                self.release()
            }
        }
    }

    /// Sets the current group aside until others have come.
    pub(super) fn wait(&mut self) {
        let group = Group { state: State::Waiting, ..std::mem::take(&mut self.warp.current) };
        self.warp.park(group);
    }

    /// Ends the current group's threads, which others may have been waiting for.
    pub(super) fn exit(&mut self) -> Result<(), Cause> {
        self.deliver_copies(self.warp.current.lanes);
        self.warp.exit();
        if self.warp.others.is_empty() { Ok(()) } else { self.release() }
    }

    fn op_of(&self, group: &Group) -> Result<&'m Op, Cause> {
        Ok(&self.body(group.frame)?.instructions[group.pc].op)
    }

    /// Carries out every collective whose members are all there. Lanes match if they ask for the
    /// same exchange with the same mask. Those that have exited, or were never launched, don't count.
    fn release(&mut self) -> Result<(), Cause> {
        let mut requests = Vec::new();
        for group in self.warp.others.iter().filter(|group| group.state == State::Waiting) {
            if let Op::Collective(collective) = self.op_of(group)?
                && let Some(register) = collective.members
            {
                let (frame, mut rest) = (&self.warp.frames[group.frame], group.lanes);
                while rest != 0 {
                    let lanes = frame.alike(register, rest);
                    let wish = (collective.exchange, frame.get(register, first(lanes)) as Mask);
                    requests.push((wish, (Group { lanes, ..*group }, &**collective)));
                    rest &= !lanes;
                }
            }
        }
        while let Some(&(wish @ (_, mask), _)) = requests.first() {
            let parties: Vec<_> =
                requests.extract_if(.., |(other, _)| *other == wish).map(|(_, party)| party).collect();
            let present = parties.iter().fold(0, |present, (group, _)| present | group.lanes);
            if mask & self.warp.live & !present == 0 {
                self.exchange(&parties, mask)?;
                self.warp.others.iter_mut().for_each(|group| group.lanes &= !present);
                self.warp.others.retain(|group| group.lanes != 0);
                for (group, _) in parties {
                    self.warp.park(Group { pc: group.pc + 1, state: State::Ready, ..group });
                }
            }
        }
        Ok(())
    }

    /// Computes every lane's results before writing any.
    fn exchange(&mut self, parties: &[(Group, &Collective)], mask: Mask) -> Result<(), Cause> {
        let present = parties.iter().fold(0, |present, (group, _)| present | group.lanes);
        for &(group, _) in parties {
            self.tell(group, |observer, at| {
                observer.exchanges(at, present, mask);
                Ok(())
            })?;
        }
        let (leader, &Collective { exchange, sources, results: [d, predicate], .. }) = parties[0];
        let frame = &mut self.warp.frames[leader.frame];
        let mut results: Lanes = [0; WARP_SIZE];
        let truth = match (exchange, frame.uniform(sources[0]), parties.len()) {
            (Exchange::Synchronize, ..) => return Ok(()),
            (Exchange::Shuffle(_), Some(value), 1) if predicate == DISCARD && present == Mask::MAX => {
                frame.set_uniform(d, present, value & u64::from(u32::MAX));
                return Ok(());
            }
            (.., 1) => {
                let [a, b, c] = &mut [[0; WARP_SIZE]; 3];
                let rows = [(sources[0], a), (sources[1], b), (sources[2], c)];
                exchange.apply(
                    present,
                    rows.map(|(source, spare)| frame.lanes_of(source, spare)),
                    &mut results,
                )
            }
            _ => {
                let mut operands = [[0; WARP_SIZE]; 3];
                for (group, collective) in parties {
                    for (operand, source) in operands.iter_mut().zip(collective.sources) {
                        members(group.lanes)
                            .for_each(|lane| operand[lane] = self.warp.frames[group.frame].get(source, lane));
                    }
                }
                exchange.apply(present, operands.each_ref(), &mut results)
            }
        };
        results.iter_mut().for_each(|result| *result &= u64::from(u32::MAX));
        for &(group, &Collective { results: [d, predicate], .. }) in parties {
            let frame = &mut self.warp.frames[group.frame];
            frame.set_vector(d, group.lanes, &results);
            if predicate != DISCARD {
                frame.set_truth(predicate, group.lanes, truth);
            }
        }
        Ok(())
    }

    /// Why no group can run. A warp comes to a barrier when all its lanes that are left have.
    pub fn why_idle(&mut self) -> Result<Stop, Cause> {
        let mut arrival: Option<Arrival> = None;
        for index in 0..self.warp.others.len() {
            let group = self.warp.others[index];
            let &Op::Barrier(Barrier { number, threads, waits, predicate, leader, .. }) =
                self.op_of(&group)?
            else {
                return Ok(Stop::Stuck);
            };
            let frame = &self.warp.frames[group.frame];
            let Some(number) = frame.common(number, group.lanes).map(|number| number as u32 as usize) else {
                return Ok(Stop::Stuck);
            };
            let threads = frame.get(threads, first(group.lanes)) as u32;
            if number >= BARRIERS {
                return Err(Cause::IllegalInstruction(format!(
                    "barrier {number} does not exist; there are {BARRIERS}"
                )));
            }
            if !threads.is_multiple_of(WARP_SIZE as u32) {
                return Err(Cause::IllegalInstruction(format!(
                    "a barrier cannot wait for {threads} threads, only for whole warps"
                )));
            }
            let leads = frame.get(leader, first(group.lanes)) & 1 != 0;
            let arrival = arrival.get_or_insert(Arrival { number, threads, waits, leads, true_votes: 0 });
            if arrival.number != number {
                return Ok(Stop::Stuck);
            }
            arrival.true_votes += frame.truth(predicate, group.lanes).count_ones();
        }
        let Some(arrival) = arrival else { return Ok(Stop::Exited) };
        for index in 0..self.warp.others.len() {
            self.tell(self.warp.others[index], |observer, at| {
                observer.arrives(at, arrival.number);
                Ok(())
            })?;
        }
        self.warp.arrival = arrival;
        Ok(Stop::Barrier)
    }
}
