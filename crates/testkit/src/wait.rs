use std::thread;
use std::time::{Duration, Instant};

/// Generous, because tests share a busy machine. No passing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(90);

/// Polls until `holds` is true, and fails the test if that never happens.
#[track_caller]
pub fn wait_until(what: &str, mut holds: impl FnMut() -> bool) {
    let deadline = Instant::now() + PATIENCE;
    while !holds() {
        assert!(Instant::now() < deadline, "gave up waiting until {what}");
        thread::sleep(Duration::from_millis(25));
    }
}
