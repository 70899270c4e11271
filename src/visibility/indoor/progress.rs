//! Progress and cancelling, for builds that run on many threads.

use std::ops::ControlFlow;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

/// Shares are summed in fixed point, where this is 1.
const WHOLE: u64 = 1 << 40;
/// The callback hears of about this many steps.
const STEPS: u64 = 256;

pub struct BuildProgress<'a> {
    callback: &'a (dyn Fn(f32) -> ControlFlow<()> + Sync),
    done: AtomicU64,
    cancelled: AtomicBool,
}

impl<'a> BuildProgress<'a> {
    pub fn new(callback: &'a (dyn Fn(f32) -> ControlFlow<()> + Sync)) -> Self {
        Self { callback, done: AtomicU64::new(0), cancelled: AtomicBool::new(callback(0.0).is_break()) }
    }

    /// Records a share of the whole as done. `None` once the build is cancelled.
    pub fn advance(&self, share: f64) -> Option<()> {
        let step = (share * WHOLE as f64) as u64;
        let before = self.done.fetch_add(step, Relaxed);
        let after = before + step;
        let due = before / (WHOLE / STEPS) != after / (WHOLE / STEPS);
        if due && (self.callback)((after as f32 / WHOLE as f32).min(1.0)).is_break() {
            self.cancelled.store(true, Relaxed);
        }
        self.alive()
    }

    /// Reports the whole, which rounded shares would fall short of.
    pub fn finish(&self) -> Option<()> {
        self.alive()?;
        (self.callback)(1.0).continue_value()
    }

    /// `None` once the build is cancelled.
    pub fn alive(&self) -> Option<()> {
        (!self.cancelled.load(Relaxed)).then_some(())
    }
}
