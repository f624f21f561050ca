//! An instruction's name, taken apart one modifier at a time.

use crate::types::Type;

/// `add.rn.ftz.f32` as `add` and the modifiers that nobody has claimed yet.
///
/// An instruction is understood only when every modifier was claimed, so none is ever ignored
/// by accident.
#[derive(Clone)]
pub struct Mnemonic<'a> {
    pub name: &'a str,
    unclaimed: Vec<&'a str>,
}

impl<'a> Mnemonic<'a> {
    pub fn new(text: &'a str) -> Self {
        let mut parts = text.split('.');
        let name = parts.next().unwrap_or_default();
        Mnemonic { name, unclaimed: parts.collect() }
    }

    /// Claims the first modifier that `meaning` knows.
    pub fn claim<T>(&mut self, meaning: impl Fn(&str) -> Option<T>) -> Option<T> {
        let mut modifiers = self.unclaimed.iter().enumerate();
        let (index, found) = modifiers.find_map(|(index, text)| Some((index, meaning(text)?)))?;
        self.unclaimed.remove(index);
        Some(found)
    }

    /// Claims the first modifier that is among `choices`.
    pub fn one_of(&mut self, choices: &[&'static str]) -> Option<&'static str> {
        self.claim(|text| choices.iter().copied().find(|&choice| choice == text))
    }

    pub fn flag(&mut self, modifier: &'static str) -> bool {
        self.one_of(&[modifier]).is_some()
    }

    /// Claims the first type.
    pub fn ty(&mut self) -> Option<Type> {
        self.claim(|text| Type::named(text.as_bytes()))
    }

    /// Whether some unclaimed modifier is a floating-point type.
    pub fn has_float_type(&self) -> bool {
        let mut types = self.unclaimed.iter().filter_map(|text| Type::named(text.as_bytes()));
        types.any(|ty| ty.format().is_some())
    }

    pub fn is_understood(&self) -> bool {
        self.unclaimed.is_empty()
    }
}
