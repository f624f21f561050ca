//! The calls of a warp that have stopped before their ends, and have no frames.

use super::unit::Reason;

/// What an exit says of itself in one word, so that a barrier needs no look into the unit.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Departure(pub usize);

impl Departure {
    const AT_BARRIER: usize = 1 << 16;
    const FINISHED: usize = 1 << 17;
    const POINT_SHIFT: u32 = 18;

    pub fn new(reason: Reason, words: usize) -> Departure {
        let flag = match reason {
            Reason::Pause(..) => Departure::AT_BARRIER,
            Reason::Finished => Departure::FINISHED,
            _ => 0,
        };
        Departure(reason.point().unwrap_or(0) << Departure::POINT_SHIFT | flag | words)
    }

    pub fn words(self) -> usize {
        self.0 % Departure::AT_BARRIER
    }

    /// Where the unit can go on. Its start, which is point 0, stands for nowhere.
    pub fn point(self) -> usize {
        self.0 >> Departure::POINT_SHIFT
    }

    pub fn is_at_barrier(self) -> bool {
        self.0 & Departure::AT_BARRIER != 0
    }

    pub fn has_finished(self) -> bool {
        self.0 & Departure::FINISHED != 0
    }
}

/// An exit of a callable unit.
#[derive(Clone, Copy)]
pub struct Suspension {
    pub unit: usize,
    pub exit: usize,
    pub departure: Departure,
    /// The address of its rows.
    pub rows: usize,
}

#[derive(Clone, Copy)]
pub struct Stopped {
    pub call: Suspension,
    /// Where its words start, and where those of all the calls that have stopped with it end.
    start: usize,
    end: usize,
}

#[derive(Default)]
pub struct CallStack {
    /// The first `sorted` have the outermost first. The others have just stopped, and so the innermost is first.
    calls: Vec<Stopped>,
    sorted: usize,
    words: Vec<u64>,
}

impl CallStack {
    pub fn clear(&mut self) {
        self.calls.clear();
        self.words.clear();
        self.sorted = 0;
    }

    #[inline]
    pub fn push(&mut self, call: Suspension, words: &[u64]) {
        if self.calls.len() == self.sorted {
            self.words.truncate(self.calls.last().map_or(0, |outer| outer.end));
        }
        self.calls.push(Stopped { call, start: self.words.len(), end: 0 });
        // They are too few to repay a call of `memcpy`.
        words.iter().for_each(|&word| self.words.push(word));
    }

    /// Must follow the pushes of one stop. Says whether each of those calls can go on.
    #[inline]
    pub fn sort(&mut self) -> bool {
        let new = &mut self.calls[self.sorted..];
        new.reverse();
        new.iter_mut().for_each(|stopped| stopped.end = self.words.len());
        let can_go_on = new.iter().all(|stopped| stopped.call.departure.point() != 0);
        self.sorted = self.calls.len();
        can_go_on
    }

    /// The outermost first.
    pub fn calls(&self) -> &[Stopped] {
        &self.calls
    }

    #[inline]
    pub fn innermost(&self) -> Option<Departure> {
        self.calls.last().map(|stopped| stopped.call.departure)
    }

    /// The innermost. Its words stay until the next push.
    #[inline]
    pub fn pop(&mut self) -> Option<Stopped> {
        self.calls.pop().inspect(|_| self.sorted -= 1)
    }

    #[inline]
    pub fn words_of(&self, stopped: &Stopped) -> &[u64] {
        &self.words[stopped.start..][..stopped.call.departure.words()]
    }
}
