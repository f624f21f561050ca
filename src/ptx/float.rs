//! The floating-point formats that registers hold, as bit patterns.

pub use rustc_apfloat::Round;
use rustc_apfloat::ieee::{BFloat, Double, Half, Single};
use rustc_apfloat::{Float, FloatConvert};

pub const NEAREST: Round = Round::NearestTiesToEven;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Half,
    Brain,
    Single,
    Double,
}

impl Format {
    pub fn bits(self) -> u32 {
        match self {
            Format::Half | Format::Brain => 16,
            Format::Single => 32,
            Format::Double => 64,
        }
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    /// Also the mask of the exponent.
    pub fn infinity(self) -> u64 {
        match self {
            Format::Half => 0x7c00,
            Format::Brain => 0x7f80,
            Format::Single => 0x7f80_0000,
            Format::Double => 0x7ff0_0000_0000_0000,
        }
    }

    pub fn magnitude(self, a: u64) -> u64 {
        a & (self.sign() - 1)
    }

    pub fn is_nan(self, a: u64) -> bool {
        self.magnitude(a) > self.infinity()
    }

    pub fn is_subnormal(self, a: u64) -> bool {
        a & self.infinity() == 0 && self.magnitude(a) != 0
    }

    /// `.ftz`: a subnormal becomes the zero of its sign.
    pub fn flush(self, a: u64) -> u64 {
        if self.is_subnormal(a) { a & self.sign() } else { a }
    }

    /// The NaN that an operation on `sources` gives. Only double precision keeps a payload.
    #[cold]
    pub fn nan(self, sources: &[u64]) -> u64 {
        const QUIET: u64 = 1 << 51;
        if self != Format::Double {
            return self.sign() - 1;
        }
        let first = sources.iter().copied().find(|&source| self.is_nan(source));
        first.unwrap_or(self.sign() | self.infinity()) | QUIET
    }

    /// The value, exactly.
    pub fn decode(self, a: u64) -> f64 {
        match self {
            Format::Half => half::f16::from_bits(a as u16).to_f64(),
            Format::Brain => half::bf16::from_bits(a as u16).to_f64(),
            Format::Single => f32::from_bits(a as u32).into(),
            Format::Double => f64::from_bits(a),
        }
    }

    pub fn encode(self, value: f64, round: Round) -> u64 {
        match self {
            Format::Double => value.to_bits(),
            Format::Single if round == NEAREST => (value as f32).to_bits().into(),
            Format::Single => narrow::<Single>(value, round),
            // The host's conversion is quicker, but would round any other value twice.
            Format::Half if round == NEAREST && f64::from(value as f32) == value => {
                half::f16::from_f32(value as f32).to_bits().into()
            }
            Format::Half => narrow::<Half>(value, round),
            Format::Brain => narrow::<BFloat>(value, round),
        }
    }
}

fn narrow<Narrow: Float>(value: f64, round: Round) -> u64
where
    Double: FloatConvert<Narrow>,
{
    let narrowed: Narrow = Double::from_bits(value.to_bits().into()).convert_r(round, &mut false).value;
    narrowed.to_bits() as u64
}
