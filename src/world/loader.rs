//! The thread that reads a streamed model's nodes, so that frames never wait.
//!
//! It always holds a whole model: a node is let go only once all that takes its place has been read. Nodes are
//! merged before any is split, so that memory stays within the budget on the way as well.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded};
use glam::{DVec3, Vec3};

use super::stream::{Loaded, Stream, Surroundings};
use super::wake::{Wake, spawn_waking};
use crate::formats::FileError;
use crate::geometry::Sphere;
use crate::scene::Scene;
use crate::scene::lod::{LodNode, LodNodeId};

/// While there is more to read, what has been read is shown this often.
const REPORT_EVERY: Duration = Duration::from_millis(10);
/// Of the budget. The surroundings take twice their share while new ones are put together.
const DRAWN_SHARE: f64 = 0.7;
const SURROUNDINGS_SHARE: f64 = 0.15;
/// Larger surroundings would take too long to put together.
const MAX_SURROUNDINGS_BYTES: usize = 32 << 20;

/// All that the choice of nodes depends on, in the model's local space.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Request {
    pub eye: Vec3,
    /// Radians.
    pub tolerance: f32,
    /// What the camera's body may soon touch.
    pub reach: Sphere,
    /// Where the local origin is, in the coordinates of collisions.
    pub origin: DVec3,
    pub budget_bytes: usize,
}

struct Reply {
    loaded: Loaded,
    /// The request that it is the final answer to.
    answers: Option<Request>,
}

/// Dropping it ends the thread.
pub(super) struct Loader {
    stream: Arc<Stream>,
    requests: Sender<Request>,
    replies: Receiver<Result<Reply, FileError>>,
    wanted: Option<Request>,
    sent: Option<Request>,
    answered: Option<Request>,
    failure: Option<String>,
}

impl Loader {
    pub fn start(stream: Arc<Stream>, wake: Wake) -> Self {
        let ((requests, inbox), (outbox, replies)) = (bounded(1), bounded(1));
        let Loaded { pieces, surroundings, .. } = (*stream.loaded()).clone();
        let reader = Reader { stream: stream.clone(), inbox, outbox, pieces, surroundings, near: HashMap::new() };
        spawn_waking(wake, |wake| reader.serve(wake));
        Self { stream, requests, replies, wanted: None, sent: None, answered: None, failure: None }
    }

    pub fn is_settled(&self) -> bool {
        self.wanted == self.answered && self.wanted == self.sent
    }

    /// Asks for `request`, and hands the stream what has been read. Says whether other nodes are now to be drawn.
    pub fn update(&mut self, request: Request, wait: bool) -> Result<bool, String> {
        self.wanted = Some(request);
        let mut changed = false;
        while self.failure.is_none() {
            if self.sent != self.wanted && self.requests.try_send(request).is_ok() {
                (self.sent, self.answered) = (self.wanted, None);
            }
            let waits = wait && !self.is_settled();
            match if waits { self.replies.recv().map_err(Into::into) } else { self.replies.try_recv() } {
                Ok(Ok(reply)) => {
                    self.answered = reply.answers;
                    changed |= self.stream.replace(reply.loaded);
                }
                Ok(Err(error)) => self.failure = Some(error.to_string()),
                Err(error) if error.is_empty() => break,
                Err(_) => self.failure = Some("the model's loader stopped".into()),
            }
        }
        self.failure.clone().map_or(Ok(changed), Err)
    }
}

struct Reader {
    stream: Arc<Stream>,
    inbox: Receiver<Request>,
    outbox: Sender<Result<Reply, FileError>>,
    pieces: BTreeMap<LodNodeId, Arc<Scene>>,
    surroundings: Surroundings,
    /// What the surroundings were made of.
    near: HashMap<LodNodeId, Arc<Scene>>,
}

impl Reader {
    fn serve(mut self, wake: &Wake) {
        let mut unfinished = None;
        while let Some(request) = self.inbox.try_recv().ok().or(unfinished).or_else(|| self.inbox.recv().ok()) {
            let reply = self.advance(request);
            unfinished = reply.as_ref().is_ok_and(|reply| reply.answers.is_none()).then_some(request);
            let goes_on = match reply {
                // Reading goes on while a slow frame is drawn.
                Ok(_) if unfinished.is_some() => !self.outbox.try_send(reply).is_err_and(|e| e.is_disconnected()),
                _ => reply.is_ok() & self.outbox.send(reply).is_ok(),
            };
            wake();
            if !goes_on {
                return;
            }
        }
    }

    /// Reads for a short while.
    fn advance(&mut self, request: Request) -> Result<Reply, FileError> {
        self.gather_surroundings(request)?;
        let (stream, started) = (self.stream.clone(), Instant::now());
        let (file, nodes) = (&stream.file, stream.file.hierarchy.nodes());
        let budget = (request.budget_bytes as f64 * DRAWN_SHARE) as usize;
        let error = |node: &LodNode| node.error_seen_from(request.eye);
        let cut = file.hierarchy.cut(|node| Some(error(node)), request.tolerance, |id| file.piece_bytes(id), budget);
        let is_wanted = |id: LodNodeId| cut.nodes.binary_search(&id).is_ok();

        let (mut merges, mut splits) = (BTreeMap::<_, Vec<_>>::new(), Vec::new());
        for &id in self.pieces.keys().filter(|&&id| !is_wanted(id)) {
            match stream.ancestors(id).find(|&above| is_wanted(above)) {
                Some(above) => merges.entry(above).or_default().push(id),
                None => splits.push(id),
            }
        }
        splits.sort_by(|&a, &b| error(&nodes[b]).total_cmp(&error(&nodes[a])));
        let merges = merges.into_iter().map(|(above, below)| (below, vec![above]));
        for (old, new) in merges.chain(splits.into_iter().map(|id| (vec![id], finer(nodes, id, is_wanted)))) {
            for id in new {
                self.pieces.insert(id, self.piece(id)?);
            }
            old.iter().for_each(|id| _ = self.pieces.remove(id));
            if started.elapsed() > REPORT_EVERY {
                break;
            }
        }
        let (pieces, surroundings) = (self.pieces.clone(), self.surroundings.clone());
        let answers = pieces.keys().eq(&cut.nodes).then_some(request);
        Ok(Reply { loaded: Loaded { pieces, surroundings, shortfall: cut.shortfall }, answers })
    }

    /// The leaves within reach or, if they are too many, nodes that are the finer the nearer they are.
    fn gather_surroundings(&mut self, Request { reach, origin, budget_bytes, .. }: Request) -> Result<(), FileError> {
        let file = &self.stream.file;
        let error = |node: &LodNode| {
            let distance = node.bounds.distance_squared(reach.centre).sqrt();
            (distance <= reach.radius).then(|| node.error / distance.max(reach.radius / 16.0))
        };
        let budget = MAX_SURROUNDINGS_BYTES.min((budget_bytes as f64 * SURROUNDINGS_SHARE) as usize);
        let wanted = file.hierarchy.cut(error, 0.0, |id| file.piece_bytes(id), budget).nodes;
        if wanted.len() != self.near.len() || !wanted.iter().all(|id| self.near.contains_key(id)) {
            let pieces: Vec<_> = wanted.iter().map(|&id| self.piece(id)).collect::<Result<_, _>>()?;
            self.surroundings = Surroundings::new(&pieces, origin);
            self.near = wanted.into_iter().zip(pieces).collect();
        }
        self.surroundings.reach = reach;
        Ok(())
    }

    fn piece(&self, id: LodNodeId) -> Result<Arc<Scene>, FileError> {
        let held = self.pieces.get(&id).or(self.near.get(&id)).cloned();
        held.map_or_else(|| self.stream.file.piece(id).map(Arc::new), Ok)
    }
}

/// The next step from a node towards the wanted ones below it. A chain of only children is passed in one step.
fn finer(nodes: &[LodNode], id: LodNodeId, is_wanted: impl Fn(LodNodeId) -> bool) -> Vec<LodNodeId> {
    let only_child = |&id: &LodNodeId| Some(nodes[id].children()).filter(|all| all.len() == 1).map(|all| all.start);
    let chain = |top: LodNodeId| std::iter::successors(Some(top), only_child);
    let wanted_in = |top| chain(top).find(|&id| is_wanted(id));
    let family = nodes[chain(id).last().unwrap_or(id)].children();
    wanted_in(id).map_or_else(|| family.map(|child| wanted_in(child).unwrap_or(child)).collect(), |id| vec![id])
}
