//! Owns the modules that a link writes itself, so that they can be borrowed like those that it read.

use std::cell::OnceCell;

use crate::object::Input;

/// A list that only grows, by one batch for each pass that rewrites modules.
#[derive(Default)]
pub struct Store(OnceCell<Box<(Vec<Input>, Store)>>);

impl Store {
    #[cfg(any(test, fuzzing))]
    pub fn is_empty(&self) -> bool {
        self.0.get().is_none_or(|batch| batch.0.is_empty() && batch.1.is_empty())
    }

    pub fn keep(&self, inputs: Vec<Input>) -> &[Input] {
        let mut last = self;
        while let Some(batch) = last.0.get() {
            last = &batch.1;
        }
        &last.0.get_or_init(|| Box::new((inputs, Store::default()))).0
    }
}
