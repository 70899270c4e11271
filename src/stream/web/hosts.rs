//! Limits for each server: a few requests at a time, none until a `Retry-After` has passed, and none while it is
//! down (a circuit breaker).

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::batch::{POLL_INTERVAL, Waiter};
use super::fault::Fault;
use crate::stream::Url;

/// To one server.
pub const MOST_IN_FLIGHT: usize = 8;
/// A longer `Retry-After` is obeyed too, but by failing.
const LONGEST_WAIT: Duration = Duration::from_secs(30);

#[derive(Default)]
pub struct Hosts(Mutex<HashMap<String, Arc<Host>>>);

#[derive(Default)]
pub struct Host {
    state: Mutex<HostState>,
    freed: Condvar,
}

#[derive(Default)]
struct HostState {
    in_flight: usize,
    paused_until: Option<Instant>,
    /// For a while, requests fail as this one did, so that a hundred tiles don't each wait for their own timeout.
    outage: Option<(Instant, Fault)>,
}

/// The right to have one request in flight.
pub struct Permit(pub Arc<Host>);

impl Hosts {
    pub fn of(&self, url: &Url) -> Arc<Host> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(url.origin()).or_default().clone()
    }
}

impl Host {
    pub fn acquire(self: Arc<Self>, waiter: &Waiter) -> Result<Permit, Fault> {
        let mut state = self.lock();
        loop {
            waiter.check()?;
            let pause = state.paused_until.and_then(|end| end.checked_duration_since(Instant::now()));
            match pause {
                Some(pause) if pause > LONGEST_WAIT => return Err(Fault::Busy(pause)),
                None if state.in_flight < MOST_IN_FLIGHT => break,
                _ => state = self.freed.wait_timeout(state, POLL_INTERVAL).unwrap_or_else(PoisonError::into_inner).0,
            }
        }
        state.in_flight += 1;
        drop(state);
        Ok(Permit(self))
    }

    pub fn pause_for(&self, time: Duration) {
        let mut state = self.lock();
        state.paused_until = state.paused_until.max(Instant::now().checked_add(time));
    }

    /// `None` once it has answered.
    pub fn note_outage(&self, fault: Option<Fault>) {
        self.lock().outage = fault.map(|fault| (Instant::now(), fault));
    }

    /// Repeats the last outage's fault, unless that is older than `within`.
    pub fn check_reachable(&self, within: Duration) -> Result<(), Fault> {
        match &self.lock().outage {
            Some((time, fault)) if time.elapsed() < within => Err(fault.clone()),
            _ => Ok(()),
        }
    }

    fn lock(&self) -> MutexGuard<'_, HostState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        self.0.lock().in_flight -= 1;
        self.0.freed.notify_one();
    }
}
