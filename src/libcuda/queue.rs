//! Decides when the work of all streams runs: as late, and in as unfriendly an order, as CUDA allows.
//!
//! Work is *held* when it is submitted. A wait releases what it depends on and nothing else, and the
//! waiting thread runs that itself, a piece at a time, so a launch and its wait cost no hand-over. A
//! poll releases work to threads of ours. So does the end of our [`Patience`], for a host that waits in
//! some way that we cannot see. When a piece outlasts that patience, the next one starts beside it,
//! since a kernel may be spinning on another stream.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::io;
use std::sync::{Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use crate::boundary::{as_device_thread, can_be_device_thread, take_memory_faults};
use crate::device::check::Stamp;
use crate::device::schedule::spawn;
use crate::device::sync::lock;
use crate::handle::Handle;
use crate::patience::Patience;
use crate::timeline::Timeline;

/// A thread ends when it has had no work for this long, so that an idle driver costs nothing.
const LONGEST_IDLE: Duration = Duration::from_secs(1);
/// Work is held for at most so many times the patience, even while other work is getting done.
const LONGEST_HOLD: u32 = 10;
/// The waiter that stands for polls and time-outs.
const BACKGROUND: u64 = 0;

pub trait Work: Send {
    /// It must not panic. It gets a stamp if the race check must compare it with other work.
    fn run(self: Box<Self>, stamp: Option<Stamp>);

    /// Such work is never run on a thread of the client's.
    fn calls_client(&self) -> bool;
}

/// Names a piece of work. Later ones are greater, and the default is done from the start.
#[derive(Clone, Copy, Default, Hash, PartialEq, Eq, PartialOrd, Ord)]
pub struct Ticket(u64);

/// Where a piece of work was submitted.
#[derive(Clone, Copy)]
pub struct Origin {
    pub context: Handle,
    /// Whether the legacy default stream waits for it.
    pub is_blocking: bool,
}

/// Who has released a piece of work, and its place among all that they have.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Turn {
    waiter: u64,
    rank: u64,
    ticket: Ticket,
}

struct Entry {
    /// `None` once it has started.
    work: Option<Box<dyn Work>>,
    origin: Origin,
    /// The oldest first.
    dependencies: Vec<Ticket>,
    unfinished_dependencies: usize,
    dependents: Vec<Ticket>,
    /// `None` while it is held.
    turn: Option<Turn>,
    stamp: Option<Stamp>,
}

#[derive(Clone, Copy)]
struct Running {
    ticket: Ticket,
    start: Instant,
    /// How many pieces in a row have outlasted the patience before it. Each halves the next one's time,
    /// so that many long kernels soon run together, as on a GPU.
    overtaken: u32,
}

struct State {
    /// All that is not done.
    entries: BTreeMap<Ticket, Entry>,
    /// With the time of submission.
    held: BTreeMap<Ticket, Instant>,
    /// Released, with no unfinished dependency, and not started.
    ready: BTreeSet<Turn>,
    /// For each waiter, the piece that started last, while it runs.
    running: BTreeMap<u64, Running>,
    /// When work last finished, or began to be held.
    last_progress: Instant,
    patience: Patience,
    seed: u64,
    tickets: u64,
    ranks: u64,
    waiters: u64,
    sleeping_waiters: usize,
    idle_threads: usize,
    /// With the race check. Work then counts as unfinished until the host has seen it finish.
    timeline: Option<Timeline<Ticket, Origin>>,
}

pub struct Queue {
    state: Mutex<State>,
    has_work: Condvar,
    has_advanced: Condvar,
}

type Guard<'q> = MutexGuard<'q, State>;

fn sleep<'q>(condition: &Condvar, state: Guard<'q>, limit: Duration) -> Guard<'q> {
    condition.wait_timeout(state, limit).unwrap_or_else(PoisonError::into_inner).0
}

impl State {
    /// The newest goal comes first, with all that it needs, unless a seed shuffles them.
    fn release(&mut self, goals: &[Ticket], waiter: u64) {
        let mut stack = goals.to_vec();
        stack.sort_unstable();
        while let Some(ticket) = stack.pop() {
            let Some(entry) = self.entries.get_mut(&ticket).filter(|entry| entry.work.is_some()) else {
                continue;
            };
            match entry.turn {
                Some(turn) if turn.waiter == waiter || waiter == BACKGROUND => continue,
                Some(turn) => _ = self.ready.remove(&turn),
                None => _ = self.held.remove(&ticket),
            }
            self.ranks += 1;
            let rank = if self.seed == 0 {
                self.ranks
            } else {
                let mut hasher = DefaultHasher::new();
                (self.seed, ticket).hash(&mut hasher);
                hasher.finish()
            };
            let turn = *entry.turn.insert(Turn { waiter, rank, ticket });
            if entry.unfinished_dependencies == 0 {
                self.ready.insert(turn);
            }
            stack.extend(&entry.dependencies);
        }
    }

    /// The next piece of this waiter or, if it has none, of the next waiter that has.
    fn first_ready(&self, waiter: u64) -> Option<Turn> {
        self.ready.range(Turn { waiter, rank: 0, ticket: Ticket(0) }..).next().copied()
    }

    /// What one of our threads may start now.
    fn due(&mut self, now: Instant) -> Option<Turn> {
        let patience = self.patience.length();
        if let Some((_, &oldest)) = self.held.first_key_value()
            && (now > self.last_progress + patience || now > oldest + patience * LONGEST_HOLD)
        {
            self.patience.ran_out(now);
            self.release(&self.held.keys().copied().collect::<Vec<_>>(), BACKGROUND);
        }
        let mut turn = self.first_ready(BACKGROUND)?;
        while let Some(&Running { start, overtaken, .. }) = self.running.get(&turn.waiter) {
            if now > start + patience / 2u32.saturating_pow(overtaken) {
                self.patience.ran_out(now);
                break;
            }
            turn = self.first_ready(turn.waiter + 1)?;
        }
        Some(turn)
    }

    fn start(&mut self, turn: Turn) -> Option<Box<dyn Work>> {
        self.ready.remove(&turn);
        let overtaken = self.running.get(&turn.waiter).map_or(0, |last| last.overtaken + 1);
        self.running.insert(turn.waiter, Running { ticket: turn.ticket, start: Instant::now(), overtaken });
        self.entries.get_mut(&turn.ticket)?.work.take()
    }

    fn finish(&mut self, turn: Turn) {
        self.last_progress = Instant::now();
        if self.running.get(&turn.waiter).is_some_and(|last| last.ticket == turn.ticket) {
            self.running.remove(&turn.waiter);
        }
        for dependent in self.entries.remove(&turn.ticket).into_iter().flat_map(|entry| entry.dependents) {
            let Some(entry) = self.entries.get_mut(&dependent) else { continue };
            entry.unfinished_dependencies -= 1;
            self.ready.extend(entry.turn.filter(|_| entry.unfinished_dependencies == 0));
        }
    }

    /// Forgets goals that are done, and says whether any is left.
    fn has_unfinished(&self, goals: &mut Vec<Ticket>) -> bool {
        while goals.pop_if(|ticket| !self.entries.contains_key(ticket)).is_some() {}
        !goals.is_empty()
    }

    fn calls_client(&self, turn: Turn) -> bool {
        self.entries[&turn.ticket].work.as_ref().is_some_and(|work| work.calls_client())
    }
}

impl Queue {
    pub fn new(seed: u64, patience: Patience, finds_races: bool) -> Queue {
        let state = State {
            entries: BTreeMap::new(),
            held: BTreeMap::new(),
            ready: BTreeSet::new(),
            running: BTreeMap::new(),
            last_progress: Instant::now(),
            patience,
            seed,
            tickets: 0,
            ranks: 0,
            waiters: BACKGROUND,
            sleeping_waiters: 0,
            idle_threads: 0,
            timeline: finds_races.then(Timeline::new),
        };
        Queue { state: Mutex::new(state), has_work: Condvar::new(), has_advanced: Condvar::new() }
    }

    /// Fails if the system refuses a thread.
    pub fn submit(
        &'static self,
        work: Box<dyn Work>,
        origin: Origin,
        mut dependencies: Vec<Ticket>,
    ) -> io::Result<Ticket> {
        let (state, now) = (&mut *lock(&self.state), Instant::now());
        self.keep_a_thread_idle(state)?;
        if state.patience.adapt(now, state.last_progress) {
            self.has_work.notify_one();
        }
        state.tickets += 1;
        let ticket = Ticket(state.tickets);
        dependencies.sort_unstable();
        dependencies.dedup();
        let stamp = state.timeline.as_mut().map(|timeline| timeline.submit(ticket, origin, &dependencies));
        dependencies.retain(|other| {
            state.entries.get_mut(other).map(|entry| entry.dependents.push(ticket)).is_some()
        });
        if state.held.is_empty() {
            state.last_progress = now;
        }
        state.held.insert(ticket, now);
        let entry = Entry {
            work: Some(work),
            origin,
            unfinished_dependencies: dependencies.len(),
            dependencies,
            dependents: Vec::new(),
            turn: None,
            stamp,
        };
        state.entries.insert(ticket, entry);
        Ok(ticket)
    }

    pub fn length(&self) -> usize {
        lock(&self.state).entries.len()
    }

    /// The unfinished work from a ticket on, of the chosen origins.
    pub fn unfinished(&self, first: Ticket, is_chosen: impl Fn(Origin) -> bool) -> Vec<Ticket> {
        let state = lock(&self.state);
        let unobserved = state.timeline.iter().flat_map(|timeline| timeline.unobserved_from(first));
        let all =
            state.entries.range(first..).map(|(&ticket, entry)| (ticket, entry.origin)).chain(unobserved);
        all.filter(|&(_, origin)| is_chosen(origin)).map(|(ticket, _)| ticket).collect()
    }

    pub fn is_done(&self, mut goals: Vec<Ticket>) -> bool {
        let state = lock(&self.state);
        state.timeline.iter().all(|timeline| goals.iter().all(|&goal| timeline.is_observed(goal)))
            && !state.has_unfinished(&mut goals)
    }

    /// The stamp of what the host does itself, if the race check must compare that with other work.
    pub fn host_acts(&self) -> Option<Stamp> {
        let mut state = lock(&self.state);
        let timeline = state.timeline.as_mut()?;
        Some(timeline.act()).filter(|stamp| !timeline.is_alone(stamp))
    }

    pub fn libgomp_frees(&self, earlier: Ticket) -> Option<Stamp> {
        lock(&self.state).timeline.as_ref().map(|timeline| timeline.libgomp_frees(earlier))
    }

    pub fn tell_libgomp(&self, stamp: &Stamp) {
        lock(&self.state).timeline.iter_mut().for_each(|timeline| timeline.announce(stamp));
    }

    /// Says whether the work is done, and sets it going if not.
    pub fn poll(&self, goals: Vec<Ticket>) -> bool {
        let mut state = lock(&self.state);
        let ranks = state.ranks;
        state.release(&goals, BACKGROUND);
        if state.ranks != ranks {
            self.has_work.notify_one();
        }
        let is_done = goals.iter().all(|goal| !state.entries.contains_key(goal));
        state.timeline.iter_mut().filter(|_| is_done).for_each(|timeline| timeline.observe(&goals));
        is_done
    }

    pub fn wait(&self, goals: Vec<Ticket>) {
        let mut state = lock(&self.state);
        state.timeline.iter_mut().for_each(|timeline| timeline.observe(&goals));
        self.wait_with(state, goals);
    }

    /// For a wait that the client has not asked for, and may not count on.
    pub fn wait_unobserved(&self, goals: Vec<Ticket>) {
        self.wait_with(lock(&self.state), goals);
    }

    fn wait_with<'q>(&'q self, mut state: Guard<'q>, mut goals: Vec<Ticket>) {
        if !state.has_unfinished(&mut goals) {
            return;
        }
        state.waiters += 1;
        let (waiter, can_run) = (state.waiters, can_be_device_thread());
        state.release(&goals, waiter);
        while state.has_unfinished(&mut goals) {
            let is_free = !state.running.contains_key(&waiter);
            match state.first_ready(waiter).filter(|turn| turn.waiter == waiter && is_free) {
                Some(turn) if can_run && !state.calls_client(turn) => {
                    state = as_device_thread(|| self.run(state, turn));
                }
                next => {
                    next.inspect(|_| self.has_work.notify_one());
                    state = self.await_progress(state, LONGEST_IDLE);
                }
            }
        }
    }

    /// Has our threads do all the work that there is. Gives up, and returns false, when nothing has
    /// finished for as long as `limit`.
    pub fn drain(&self, limit: Duration) -> bool {
        let (mut goals, start) = (self.unfinished(Ticket::default(), |_| true), Instant::now());
        self.poll(goals.clone());
        let mut state = lock(&self.state);
        while state.has_unfinished(&mut goals) {
            let Some(left) = limit.checked_sub(state.last_progress.max(start).elapsed()) else {
                return false;
            };
            state = self.await_progress(state, left);
        }
        true
    }

    fn await_progress<'q>(&self, mut state: Guard<'q>, limit: Duration) -> Guard<'q> {
        state.sleeping_waiters += 1;
        state = sleep(&self.has_advanced, state, limit);
        state.sleeping_waiters -= 1;
        state
    }

    fn run<'q>(&'q self, mut state: Guard<'q>, turn: Turn) -> Guard<'q> {
        let work = state.start(turn);
        let stamp = state.entries.get_mut(&turn.ticket).and_then(|entry| entry.stamp.take());
        let stamp =
            stamp.filter(|stamp| state.timeline.as_ref().is_some_and(|timeline| !timeline.is_alone(stamp)));
        drop(state);
        if let Some(work) = work {
            work.run(stamp);
        }
        let mut state = lock(&self.state);
        state.finish(turn);
        if state.sleeping_waiters > 0 {
            self.has_advanced.notify_all();
        }
        if turn.waiter != BACKGROUND && state.ready.first().is_some_and(|next| next.waiter == BACKGROUND) {
            self.has_work.notify_one();
        }
        state
    }

    /// While there is work, one thread must be free to watch the time.
    fn keep_a_thread_idle(&'static self, state: &mut State) -> io::Result<()> {
        if state.idle_threads == 0 {
            spawn("nvptx-stream", || self.serve())?;
            state.idle_threads = 1;
        }
        Ok(())
    }

    fn serve(&'static self) {
        take_memory_faults();
        let (mut state, mut last_needed) = (lock(&self.state), Instant::now());
        loop {
            let now = Instant::now();
            if let Some(turn) = state.due(now) {
                state.idle_threads -= 1;
                // If the system refuses another thread, the rest of the work waits for this one.
                let _ = self.keep_a_thread_idle(&mut state);
                state = self.run(state, turn);
                state.idle_threads += 1;
                last_needed = Instant::now();
                continue;
            }
            if state.idle_threads == 1 {
                last_needed =
                    if state.entries.is_empty() { last_needed.max(state.last_progress) } else { now };
            }
            if now > last_needed + LONGEST_IDLE {
                state.idle_threads -= 1;
                return;
            }
            let tick = state.patience.length() / 4;
            state = sleep(&self.has_work, state, tick);
        }
    }
}
