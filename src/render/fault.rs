//! What went wrong with the graphics device.
//!
//! wgpu reports a lost device or a refused allocation to a callback, and then several of its calls, and egui's, panic
//! on what is left. Such a panic is only an echo of the fault, so it is caught and the fault is given in its place.

use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe};
use std::sync::{Arc, OnceLock};

/// Why nothing can be drawn.
#[derive(Clone, Debug, thiserror::Error)]
pub enum GpuError {
    /// With what was tried.
    #[error(
        "no graphics adapter was found ({0}). Install a Vulkan, Metal, DirectX 12 or OpenGL driver; \
         on Debian and Ubuntu, mesa-vulkan-drivers works without a GPU."
    )]
    NoAdapter(String),
    /// With the driver's own words.
    #[error("the graphics device failed: {0}. Try a smaller --size, a larger --pixel-error, or another driver.")]
    Failed(String),
}

/// The first thing that went wrong on a device, after which nothing drawn can be trusted.
#[derive(Clone, Default)]
pub struct DeviceFault(Arc<OnceLock<String>>);

thread_local! {
    static GUARDED: RefCell<DeviceFault> = RefCell::default();
}

impl DeviceFault {
    pub(super) fn of(device: &wgpu::Device) -> Self {
        let fault = Self::default();
        let (on_error, on_loss) = (fault.0.clone(), fault.0.clone());
        device.on_uncaptured_error(Arc::new(move |error: wgpu::Error| _ = on_error.set(error.to_string())));
        device.set_device_lost_callback(move |_, _| _ = on_loss.set("it was lost".into()));
        fault
    }

    pub fn check(&self) -> Result<(), GpuError> {
        let one_line = |fault: &String| fault.split_whitespace().collect::<Vec<_>>().join(" ");
        self.0.get().map_or(Ok(()), |fault| Err(GpuError::Failed(one_line(fault))))
    }

    /// Whether a panic on this thread now would be only an echo, for a panic hook that wants to keep quiet about those.
    pub fn is_echoing() -> bool {
        GUARDED.try_with(|fault| fault.borrow().check().is_err()).unwrap_or(false)
    }

    /// Does work on the device, and fails if the device has, whether or not that made the work panic.
    pub fn guard<T>(&self, work: impl FnOnce() -> T) -> Result<T, GpuError> {
        let outer = GUARDED.replace(self.clone());
        let outcome = panic::catch_unwind(AssertUnwindSafe(work));
        GUARDED.set(outer);
        self.check().map(|()| outcome.unwrap_or_else(|panic| panic::resume_unwind(panic)))
    }
}
