//! The values that a graph's conditional nodes test.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use crate::boundary::Bytes;
use crate::context::Context;
use crate::handle::Handle;
use crate::memory::{self, Block};
use crate::status::Status;

/// A word of device memory, whose address is its `CUgraphConditionalHandle`.
pub struct Condition {
    pub context: Arc<Context>,
    block: Arc<Block>,
    /// What each launch of the graph starts with.
    default: Option<u32>,
    has_node: AtomicBool,
}

/// `CUgraphConditionalNodeType`
#[derive(Clone, Copy, PartialEq)]
pub enum Control {
    If,
    While,
    Switch,
}

impl Condition {
    pub fn new(context: Arc<Context>, default: Option<u32>) -> Status<Arc<Condition>> {
        let block = memory::allocate_hidden(&context, size_of::<u32>() as u64, "a graph's condition")?;
        let condition = Condition { context, block, default, has_node: AtomicBool::new(false) };
        condition.word().store(0);
        Ok(Arc::new(condition))
    }

    pub fn handle(&self) -> Handle {
        Handle(self.block.address)
    }

    fn word(&self) -> Bytes {
        self.block.allocation.whole().into()
    }

    /// False if another node has it already.
    pub fn give_to_node(&self) -> bool {
        !self.has_node.swap(true, Ordering::Relaxed)
    }

    pub fn reset(&self) {
        self.default.inspect(|&value| self.word().store(value.into()));
    }

    /// The number of the body that is due now, which a node may lack.
    pub fn choice(&self, control: Control) -> usize {
        let value = self.word().load() as usize;
        if control == Control::Switch { value } else { usize::from(value == 0) }
    }
}

impl Drop for Condition {
    fn drop(&mut self) {
        // Its context may have freed it.
        let _ = self.block.free();
    }
}
