//! What is known to be past in each block of a grid.
//!
//! Grids are large and what their blocks know is mostly the same, so this is a tree whose versions share
//! their nodes. Joining two costs only as much as they differ.

use std::sync::Arc;

use crate::limits::WARP_SIZE;

/// A time in the life of a warp, which moves on whenever the warp lets others see what it has done.
pub type Time = u32;

/// The latest time of each warp of a block.
pub type Times = [Time; WARP_SIZE];

const DIGIT_BITS: u32 = 4;
const WIDTH: usize = 1 << DIGIT_BITS;

enum Node {
    Leaf(Times),
    /// With the position of the digit that chooses a child.
    Branch(u32, [Knowledge; WIDTH]),
}

#[derive(Clone, Default)]
pub struct Knowledge(Option<Arc<Node>>);

pub fn join_times(own: &mut Times, other: &Times) {
    own.iter_mut().zip(other).for_each(|(own, &other)| *own = other.max(*own));
}

impl Knowledge {
    /// Of one block, among those whose numbers have so many bits.
    pub fn of_block(block: u64, bits: u32, times: Times) -> Knowledge {
        let leaf = Knowledge(Some(Arc::new(Node::Leaf(times))));
        (0..bits).step_by(DIGIT_BITS as usize).fold(leaf, |child, shift| {
            let mut children: [Knowledge; WIDTH] = Default::default();
            children[(block >> shift) as usize % WIDTH] = child;
            Knowledge(Some(Arc::new(Node::Branch(shift, children))))
        })
    }

    #[inline]
    pub fn time(&self, block: u64, warp: usize) -> Time {
        let mut tree = self;
        loop {
            match tree.0.as_deref() {
                None => return 0,
                Some(Node::Leaf(times)) => return times[warp],
                Some(Node::Branch(shift, children)) => tree = &children[(block >> shift) as usize % WIDTH],
            }
        }
    }

    fn is(&self, other: &Knowledge) -> bool {
        self.0.as_ref().map(Arc::as_ptr) == other.0.as_ref().map(Arc::as_ptr)
    }

    #[inline]
    pub fn join(&mut self, other: &Knowledge) {
        if other.0.is_some() && !self.is(other) {
            *self = self.joined(other);
        }
    }

    /// It recurses once for each digit of a block's number.
    fn joined(&self, other: &Knowledge) -> Knowledge {
        let node = match (self.0.as_deref(), other.0.as_deref()) {
            (None, _) => return other.clone(),
            _ if self.is(other) => return self.clone(),
            (Some(Node::Leaf(own)), Some(Node::Leaf(theirs))) => {
                let mut times = *own;
                join_times(&mut times, theirs);
                match (times == *theirs, times == *own) {
                    (true, _) => return other.clone(),
                    (_, true) => return self.clone(),
                    _ => Node::Leaf(times),
                }
            }
            (Some(Node::Branch(shift, own)), Some(Node::Branch(_, theirs))) => {
                let children: [_; WIDTH] = std::array::from_fn(|digit| own[digit].joined(&theirs[digit]));
                let are =
                    |others: &[Knowledge]| children.iter().zip(others).all(|(child, other)| child.is(other));
                match (are(theirs), are(own)) {
                    (true, _) => return other.clone(),
                    (_, true) => return self.clone(),
                    _ => Node::Branch(*shift, children),
                }
            }
            _ => return self.clone(),
        };
        Knowledge(Some(Arc::new(node)))
    }
}
