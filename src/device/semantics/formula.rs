//! The shape of an instruction that only turns source operands into results.

use std::sync::Arc;

use crate::lanes::Lanes;
use crate::limits::WARP_SIZE;
use crate::ptx::types::Type;

/// A result as a function of up to four sources. A value is in the low bits of its `u64`, and the
/// other bits are arbitrary.
#[derive(Clone)]
pub struct Rule(Arc<dyn Evaluate>);

trait Evaluate: Send + Sync {
    fn once(&self, sources: [u64; 4]) -> u64;
    fn for_each_lane(&self, sources: [&Lanes; 4], kept: u64, results: &mut Lanes);
}

impl<F: Fn([u64; 4]) -> u64 + Send + Sync> Evaluate for F {
    fn once(&self, sources: [u64; 4]) -> u64 {
        self(sources)
    }

    fn for_each_lane(&self, [a, b, c, d]: [&Lanes; 4], kept: u64, results: &mut Lanes) {
        for lane in 0..WARP_SIZE {
            results[lane] = self([a[lane], b[lane], c[lane], d[lane]]) & kept;
        }
    }
}

impl Rule {
    pub fn new(function: impl Fn([u64; 4]) -> u64 + Send + Sync + 'static) -> Rule {
        Rule(Arc::new(function))
    }

    #[inline]
    pub fn apply(&self, sources: [u64; 4]) -> u64 {
        self.0.once(sources)
    }

    /// For a whole warp, keeping only the bits of `kept`. No rule fails, so idle lanes do no harm.
    #[inline]
    pub fn apply_to_lanes(&self, sources: [&Lanes; 4], kept: u64, results: &mut Lanes) {
        self.0.for_each_lane(sources, kept, results);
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
