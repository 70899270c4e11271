//! How other threads get the window's attention.

use std::sync::Arc;
use std::thread::{self, JoinHandle};

/// Called from another thread when there is something new to show.
pub type Wake = Arc<dyn Fn() + Send + Sync>;

/// Starts a thread that also wakes the window as it ends, with its channels closed, so that even a panic is noticed.
pub fn spawn_waking(wake: Wake, work: impl FnOnce(&Wake) + Send + 'static) -> JoinHandle<()> {
    struct LastWord(Wake);

    impl Drop for LastWord {
        fn drop(&mut self) {
            self.0();
        }
    }
    thread::spawn(move || work(&LastWord(wake).0))
}
