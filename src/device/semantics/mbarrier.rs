//! The state of an `mbarrier` object, whose 64 bits PTX leaves opaque. A token is the state before an arrival.

use super::formula::Rule;

const MOST_ARRIVALS: u64 = (1 << 20) - 1;
/// Tells an object from memory that `mbarrier.init` has not written.
const TAG: u64 = 0x6d62;

#[derive(Clone, Copy)]
struct State {
    pending: u64,
    expected: u64,
    /// As on a GPU there is one bit, so a thread that is two phases late waits for the next.
    parity: u64,
}

impl State {
    fn of(bits: u64) -> State {
        State { pending: bits & MOST_ARRIVALS, expected: bits >> 20 & MOST_ARRIVALS, parity: bits >> 40 & 1 }
    }

    fn bits(self) -> u64 {
        TAG << 48 | self.parity << 40 | self.expected << 20 | self.pending
    }
}

fn count(operand: u64) -> u64 {
    operand & u64::from(u32::MAX)
}

fn is_object(bits: u64) -> bool {
    bits >> 48 == TAG
}

/// From the expected count to a new object.
pub fn initial() -> Rule {
    Rule::new(|[n, ..]| State { pending: count(n), expected: count(n), parity: 0 }.bits())
}

pub fn is_too_large() -> Rule {
    Rule::new(|[n, ..]| (count(n) > MOST_ARRIVALS).into())
}

pub fn is_no_object() -> Rule {
    Rule::new(|[state, ..]| (!is_object(state)).into())
}

/// From the state and a count of arrivals to the next state. Those that drop are not expected again.
pub fn arrival(drops: bool) -> Rule {
    Rule::new(move |[bits, n, ..]| {
        let State { pending, expected, parity } = State::of(bits);
        let expected = if drops { expected.saturating_sub(count(n)) } else { expected };
        match pending.checked_sub(count(n)) {
            _ if count(n) == 0 || !is_object(bits) => bits,
            Some(0) => State { pending: expected, expected, parity: parity ^ 1 }.bits(),
            Some(pending) => State { pending, expected, parity }.bits(),
            None => bits,
        }
    })
}

/// From a token and a count, whether that leaves fewer than `spare` arrivals pending.
pub fn leaves_fewer_than(spare: u64) -> Rule {
    Rule::new(move |[token, n, ..]| (State::of(token).pending < count(n) + spare).into())
}

/// From the state and a token or a parity, whether that phase is over.
pub fn has_completed(is_parity: bool) -> Rule {
    Rule::new(move |[state, phase, ..]| {
        State::of(state).parity ^ if is_parity { phase & 1 } else { State::of(phase).parity }
    })
}

pub fn pending_count() -> Rule {
    Rule::new(|[token, ..]| State::of(token).pending)
}
