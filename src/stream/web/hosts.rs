//! Manners toward each server: a few requests at a time, and none while it has asked for a rest or is down.

use std::collections::HashMap;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use super::batch::{HEARTBEAT, Waiter};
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
    resting_until: Option<Instant>,
    /// For a while, requests fail as this one did, so that a hundred tiles don't each wait for their own timeout.
    outage: Option<(Instant, Fault)>,
}

/// The right to have one request in flight.
pub struct Turn(pub Arc<Host>);

impl Hosts {
    pub fn of(&self, url: &Url) -> Arc<Host> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).entry(url.origin()).or_default().clone()
    }
}

impl Host {
    pub fn wait_for_turn(self: Arc<Self>, waiter: &Waiter) -> Result<Turn, Fault> {
        let mut state = self.lock();
        loop {
            waiter.check()?;
            let rest = state.resting_until.and_then(|end| end.checked_duration_since(Instant::now()));
            match rest {
                Some(rest) if rest > LONGEST_WAIT => return Err(Fault::Busy(rest)),
                None if state.in_flight < MOST_IN_FLIGHT => break,
                _ => state = self.freed.wait_timeout(state, HEARTBEAT).unwrap_or_else(PoisonError::into_inner).0,
            }
        }
        state.in_flight += 1;
        drop(state);
        Ok(Turn(self))
    }

    pub fn rest_for(&self, time: Duration) {
        let mut state = self.lock();
        state.resting_until = state.resting_until.max(Instant::now().checked_add(time));
    }

    /// `None` once it has answered.
    pub fn note_outage(&self, fault: Option<Fault>) {
        self.lock().outage = fault.map(|fault| (Instant::now(), fault));
    }

    /// Fails if it could not be reached at some time `within` the past.
    pub fn check_up(&self, within: Duration) -> Result<(), Fault> {
        match &self.lock().outage {
            Some((time, fault)) if time.elapsed() < within => Err(fault.clone()),
            _ => Ok(()),
        }
    }

    fn lock(&self) -> MutexGuard<'_, HostState> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        self.0.lock().in_flight -= 1;
        self.0.freed.notify_one();
    }
}
