//! The order that streams, events and the host's waits give to work, whenever that work happens to run.
//! The race check compares pieces by it.
//!
//! The host's threads count as one, since we cannot see how they wait for each other.

use std::collections::BTreeMap;

use crate::device::check::Stamp;

/// With more work side by side, some is taken to be ordered, which can only hide a race.
const MOST_CHAINS: usize = 256;
/// Likewise, the host is taken to have waited for all but so many pieces.
const MOST_UNOBSERVED: usize = 1 << 17;

/// `K` names a piece of work, and `O` says where it came from.
pub struct Timeline<K, O> {
    /// The number of each chain's last piece.
    tips: Vec<u64>,
    /// What the host has waited for.
    observed: Vec<u64>,
    /// What libgomp has heard of through its own callbacks, which order nothing for its user.
    announced: Vec<u64>,
    unobserved: BTreeMap<K, (Stamp, O)>,
    by_chain: BTreeMap<(usize, u64), K>,
}

fn join(own: &mut [u64], other: &[u64]) {
    own.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
}

impl<K: Copy + Ord, O: Copy> Timeline<K, O> {
    pub fn new() -> Self {
        let (tips, observed, announced, unobserved, by_chain) = Default::default();
        Timeline { tips, observed, announced, unobserved, by_chain }
    }

    /// Puts a piece at the end of a chain that it follows, or of a new one.
    fn place(&mut self, mut clock: Vec<u64>) -> Stamp {
        let chain = self.tips.iter().zip(&clock).position(|(tip, known)| tip == known).unwrap_or_else(|| {
            if self.tips.len() < MOST_CHAINS {
                [&mut self.tips, &mut self.observed, &mut self.announced, &mut clock]
                    .into_iter()
                    .for_each(|list| list.push(0));
            }
            self.tips.len() - 1
        });
        if let Some((last, _)) =
            self.by_chain.get(&(chain, self.tips[chain])).map(|key| &self.unobserved[key])
        {
            join(&mut clock, &last.clock);
        }
        self.tips[chain] += 1;
        clock[chain] = self.tips[chain];
        Stamp { chain, clock: clock.into() }
    }

    pub fn submit(&mut self, key: K, origin: O, dependencies: &[K]) -> Stamp {
        if self.unobserved.len() >= MOST_UNOBSERVED {
            self.observe(self.unobserved.keys().next().copied().as_slice());
        }
        let mut clock = self.observed.clone();
        dependencies
            .iter()
            .filter_map(|key| self.unobserved.get(key))
            .for_each(|(other, _)| join(&mut clock, &other.clock));
        let stamp = self.place(clock);
        self.unobserved.insert(key, (stamp.clone(), origin));
        self.by_chain.insert((stamp.chain, stamp.number()), key);
        stamp
    }

    /// For what the host does itself, now.
    pub fn act(&mut self) -> Stamp {
        let stamp = self.place(self.observed.clone());
        self.observed[stamp.chain] = stamp.number();
        stamp
    }

    /// For libgomp's freeing of memory, now. It has no place of its own, since nothing comes after it.
    pub fn libgomp_frees(&self, earlier: K) -> Stamp {
        let mut clock = self.observed.clone();
        join(&mut clock, &self.announced);
        self.unobserved.get(&earlier).inspect(|(other, _)| join(&mut clock, &other.clock));
        clock.push(u64::MAX);
        Stamp { chain: clock.len() - 1, clock: clock.into() }
    }

    pub fn announce(&mut self, stamp: &Stamp) {
        join(&mut self.announced, &stamp.clock);
    }

    /// The host waits for these, and so for all that they follow.
    pub fn observe(&mut self, goals: &[K]) {
        goals
            .iter()
            .filter_map(|key| self.unobserved.get(key))
            .for_each(|(stamp, _)| join(&mut self.observed, &stamp.clock));
        for (chain, &number) in self.observed.iter().enumerate() {
            while let Some((&place, key)) = self.by_chain.range((chain, 0)..=(chain, number)).next() {
                self.unobserved.remove(key);
                self.by_chain.remove(&place);
            }
        }
    }

    /// Whether all other work, even what is yet to be submitted, is ordered with a piece.
    pub fn is_alone(&self, stamp: &Stamp) -> bool {
        let follows =
            |(chain, &tip): (usize, &u64)| chain == stamp.chain || stamp.clock.get(chain) == Some(&tip);
        stamp.number() <= self.observed[stamp.chain] && self.tips.iter().enumerate().all(follows)
    }

    pub fn is_observed(&self, key: K) -> bool {
        !self.unobserved.contains_key(&key)
    }

    pub fn unobserved_from(&self, first: K) -> impl Iterator<Item = (K, O)> {
        self.unobserved.range(first..).map(|(&key, &(_, origin))| (key, origin))
    }
}
