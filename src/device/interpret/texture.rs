//! Instructions that take the handle of a texture or a surface.

use super::frame::Frame;
use super::machine::Machine;
use crate::ir::{DISCARD, Texture};
use crate::lanes::{Mask, NarrowLanes};
use crate::memory::View;
use crate::runtime::Cause;
use crate::texture::{Operands, RESULTS, Results, WORDS, reader};

impl Frame {
    /// What an instruction gives, if `read` gives its texels. The error is a lane, and what is wrong there.
    pub fn evaluate_texture(
        &self,
        texture: &Texture,
        memory: &View,
        lanes: Mask,
        read: impl FnMut(u64, u64) -> Option<u128>,
    ) -> Result<Results, (usize, String)> {
        let (mut wide, mut narrow): ([_; 2], [NarrowLanes; WORDS]) = Default::default();
        let mut sources = texture.sources.into_iter();
        let handles = wide.each_mut().map(|spare| self.lanes_of(sources.next().unwrap_or_default(), spare));
        let words = narrow.each_mut().map(|spare| self.lanes_of(sources.next().unwrap_or_default(), spare));
        let mut results = Results::default();
        texture.operation.run(memory, &Operands { handles, words }, lanes, &mut results, read)?;
        Ok(results)
    }
}

impl Machine<'_, '_> {
    pub(super) fn texture(&mut self, texture: &Texture, lanes: Mask) -> Result<(), Cause> {
        let memory = self.surroundings.memory;
        let results = self.frame().evaluate_texture(texture, &memory, lanes, reader(memory));
        let results = results.map_err(|(lane, why)| {
            self.culprit = Some(lane);
            Cause::Texture(why)
        })?;
        for (index, &d) in texture.results.iter().enumerate().filter(|&(_, &d)| d != DISCARD) {
            match index + 1 {
                RESULTS => self.frame().set_vector(d, lanes, &results.address),
                _ => self.frame().set_narrow(d, lanes, &results.words[index]),
            }
        }
        Ok(())
    }
}
