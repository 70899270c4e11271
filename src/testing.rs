//! What the tests of every module share.

pub mod servers;

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// Far longer than anything takes, even on a busy machine.
pub const PATIENCE: Duration = Duration::from_secs(120);

/// Asks until there is an answer, and fails the test if none comes in time.
#[track_caller]
pub fn until<T>(mut poll: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(answer) = poll() {
            return answer;
        }
        assert!(started.elapsed() < PATIENCE, "no answer in {PATIENCE:?}");
        std::thread::yield_now();
    }
}

/// A file or a folder of the sample data, which lies beside the checkout. A test that calls this is marked
/// `#[ignore = "needs the sample data"]`, and fails if it is run without.
#[track_caller]
pub fn sample_data(name: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("../shared/data").join(name);
    assert!(path.exists(), "the sample data is missing: {}", path.display());
    path
}
