//! A model's runs, in the form and the order that they are drawn in.

use std::ops::Range;
use std::sync::Arc;

use glam::Vec3;

use crate::scene::{Pass, Scene};
use crate::world::{Frame, ModelFrame};

/// Triangles of one scene and one pass.
pub(super) struct Piece<'a> {
    pub scene: &'a Arc<Scene>,
    pub pass: Pass,
    /// Which of the frame's origins they have.
    pub instance: u32,
    pub triangles: Range<u32>,
}

/// The blended runs or the others, pass by pass, and their origins from the eye, each as a rounded part and the rest.
pub(super) fn pieces<'a>(frame: &Frame, model: &'a ModelFrame, blended: bool) -> (Vec<Piece<'a>>, Vec<[Vec3; 2]>) {
    let runs = model.parts.iter().flat_map(|part| part.runs.iter().map(move |run| (part, run)));
    let (mut pieces, mut origins) = (Vec::new(), Vec::new());
    for (part, run) in runs.filter(|(_, run)| (run.pass == Pass::Blended) == blended) {
        let origin = model.origin + run.shift.as_dvec3() - frame.view.camera.eye;
        let origin = [origin.as_vec3(), (origin - origin.as_vec3().as_dvec3()).as_vec3()];
        if origins.last() != Some(&origin) {
            origins.push(origin);
        }
        let instance = origins.len() as u32 - 1;
        pieces.push(Piece { scene: &part.scene, pass: run.pass, instance, triangles: run.triangles.clone() });
    }
    pieces.sort_by_key(|piece| piece.pass as u8);
    (pieces, origins)
}

/// Triangles picked out of their scenes.
#[derive(Default)]
pub(super) struct Picked<'a> {
    pub triangles: Vec<[u32; 3]>,
    /// Their ranges are of `triangles`.
    pub pieces: Vec<Piece<'a>>,
}

impl<'a> Picked<'a> {
    pub fn add(&mut self, piece: &Piece<'a>, numbers: impl Iterator<Item = u32>) {
        let start = self.triangles.len() as u32;
        self.triangles.extend(numbers.map(|number| piece.scene.triangles()[number as usize]));
        let triangles = start..self.triangles.len() as u32;
        match self.pieces.last_mut() {
            _ if triangles.is_empty() => {}
            Some(last) if Arc::ptr_eq(last.scene, piece.scene) && last.pass == piece.pass => {
                last.triangles.end = triangles.end
            }
            _ => self.pieces.push(Piece { triangles, ..*piece }),
        }
    }
}
