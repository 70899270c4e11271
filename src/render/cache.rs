//! A GPU cache: what the renderer keeps for things that the world owns, for as long as the world keeps them.

use std::collections::HashMap;
use std::sync::{Arc, Weak};

/// Filed by address, which the weak reference keeps from being used again.
pub(super) struct GpuCache<Original, Copy>(HashMap<usize, (Weak<Original>, Copy)>);

impl<Original, Copy> Default for GpuCache<Original, Copy> {
    fn default() -> Self {
        Self(HashMap::new())
    }
}

impl<Original, Copy> GpuCache<Original, Copy> {
    pub fn get(&mut self, original: &Arc<Original>, make: impl FnOnce() -> Copy) -> &mut Copy {
        &mut self.0.entry(Arc::as_ptr(original).addr()).or_insert_with(|| (Arc::downgrade(original), make())).1
    }

    pub fn forget_dropped(&mut self) {
        self.0.retain(|_, (original, _)| original.strong_count() > 0);
    }
}
