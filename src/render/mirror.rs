//! What the renderer keeps for things that the world owns, for as long as the world keeps them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

/// Filed by address, which the weak reference keeps from being used again.
pub(super) struct Mirror<Original, Copy>(HashMap<usize, (Weak<Original>, Copy)>);

impl<Original, Copy> Default for Mirror<Original, Copy> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Original, Copy> Mirror<Original, Copy> {
    pub fn get(&mut self, original: &Arc<Original>, make: impl FnOnce() -> Copy) -> &mut Copy {
        &mut self.0.entry(Arc::as_ptr(original).addr()).or_insert_with(|| (Arc::downgrade(original), make())).1
    }

    /// Lets go of what the world has dropped, and returns whether anything is left.
    pub fn prune(&mut self) -> bool {
        self.0.retain(|_, (original, _)| original.strong_count() > 0);
        !self.0.is_empty()
    }
}
