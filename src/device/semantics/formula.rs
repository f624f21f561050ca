//! The shape of an instruction that only turns source operands into results.

use std::sync::Arc;

use multiversion::multiversion;

use crate::lanes::{Element, Lanes, NarrowLanes};
use crate::limits::WARP_SIZE;
use crate::ptx::types::Type;

/// A result as a function of up to four sources. A value is in the low bits of its `u64`, and the
/// other bits are arbitrary.
#[derive(Clone)]
pub struct Rule(Arc<dyn Evaluate>);

trait Evaluate: Send + Sync {
    fn once(&self, sources: [u64; 4]) -> u64;

    fn for_wide_lanes(&self, [a, b, c, d]: [&Lanes; 4], kept: u64, results: &mut Lanes) {
        (0..WARP_SIZE)
            .for_each(|lane| results[lane] = self.once([a[lane], b[lane], c[lane], d[lane]]) & kept);
    }

    fn for_narrow_lanes(&self, sources: [&NarrowLanes; 4], kept: u32, results: &mut NarrowLanes) {
        (0..WARP_SIZE)
            .for_each(|lane| results[lane] = self.once(sources.map(|row| row[lane].into())) as u32 & kept);
    }
}

struct Plain<F>(F);

impl<F: Fn([u64; 4]) -> u64 + Send + Sync> Evaluate for Plain<F> {
    fn once(&self, sources: [u64; 4]) -> u64 {
        self.0(sources)
    }
}

struct Vectorized<F>(F);

impl<F: Fn([u64; 4]) -> u64 + Send + Sync> Evaluate for Vectorized<F> {
    fn once(&self, sources: [u64; 4]) -> u64 {
        self.0(sources)
    }

    fn for_wide_lanes(&self, sources: [&Lanes; 4], kept: u64, results: &mut Lanes) {
        for_each_lane(&self.0, sources, kept, results);
    }

    fn for_narrow_lanes(&self, sources: [&NarrowLanes; 4], kept: u32, results: &mut NarrowLanes) {
        for_each_lane(&self.0, sources, kept.into(), results);
    }
}

#[multiversion(targets("x86_64+avx2+fma+bmi1+bmi2+lzcnt+popcnt"))]
fn for_each_lane<T: Element, F: Fn([u64; 4]) -> u64>(
    function: &F,
    sources: [&[T; WARP_SIZE]; 4],
    kept: u64,
    results: &mut [T; WARP_SIZE],
) {
    let [a, b, c, d] = sources;
    for lane in 0..WARP_SIZE {
        results[lane] =
            T::truncated(function([a[lane].into(), b[lane].into(), c[lane].into(), d[lane].into()]) & kept);
    }
}

impl Rule {
    pub fn new(function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Rule {
        Rule(Arc::new(Plain(function)))
    }

    /// For a common instruction, whose loops over lanes are worth compiling for the host's vector unit.
    pub fn vectorized(function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Rule {
        Rule(Arc::new(Vectorized(function)))
    }

    #[inline]
    pub fn apply(&self, sources: [u64; 4]) -> u64 {
        self.0.once(sources)
    }

    /// For a whole warp, keeping only the bits of `kept`. No rule fails, so idle lanes do no harm.
    #[inline]
    pub fn apply_to_lanes(&self, sources: [&Lanes; 4], kept: u64, results: &mut Lanes) {
        self.0.for_wide_lanes(sources, kept, results);
    }

    #[inline]
    pub fn apply_to_narrow(&self, sources: [&NarrowLanes; 4], kept: u32, results: &mut NarrowLanes) {
        self.0.for_narrow_lanes(sources, kept, results);
    }
}

pub struct Formula {
    pub result: Type,
    pub sources: Vec<Type>,
    pub rule: Rule,
    /// The carry flag is one more source, after the written ones.
    pub reads_carry: bool,
    pub carry: Option<Rule>,
    /// The `q` of a destination written `p|q`.
    pub second: Option<Rule>,
}

impl Formula {
    pub fn new(
        result: Type,
        sources: &[Type],
        rule: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static,
    ) -> Formula {
        let (sources, rule) = (sources.to_vec(), Rule::new(rule));
        Formula { result, sources, rule, reads_carry: false, carry: None, second: None }
    }
}
