//! The keys that are short for changing a setting, and the wheel.

use super::{Action, Culling, Draw, Settings, Style};

/// What one notch of the wheel multiplies the speed or an orbit's radius by.
pub const NOTCH: f64 = 1.2;
/// What one press multiplies a detail setting by.
const DETAIL_STEP: f64 = 1.25;

impl Settings {
    /// Returns whether the action is a setting's. `deepest` is the depth of the deepest tree that is open.
    pub fn apply(&mut self, action: Action, deepest: u8) -> bool {
        let Self { detail, look, scene, tree, walk, window, .. } = self;
        let mut toggle = |draw| look.draw = if look.draw == draw { Draw::Shaded } else { draw };
        match action {
            Action::Wireframe => toggle(Draw::Wireframe),
            Action::Points => toggle(Draw::Points),
            Action::CullAuto => scene.culling = Culling::Auto,
            Action::CullNone => scene.culling = Culling::None,
            Action::CullQuadtree => scene.culling = Culling::Quadtree,
            Action::CullOctree => scene.culling = Culling::Octree,
            Action::CullBsp => scene.culling = Culling::Bsp,
            Action::CullPortal => scene.culling = Culling::Portal,
            Action::Overlay => scene.overlay ^= true,
            Action::Explode => scene.explode = if scene.explode > 0.0 { 0.0 } else { 0.4 },
            Action::Deeper if scene.culling == Culling::Bsp => scene.planes_shown = (scene.planes_shown + 1).min(10),
            Action::Shallower if scene.culling == Culling::Bsp => scene.planes_shown = (scene.planes_shown - 1).max(1),
            Action::Deeper => tree.depth = (tree.depth + 1).min(deepest),
            Action::Shallower => tree.depth = tree.depth.min(deepest).saturating_sub(1),
            Action::Walk => walk.walking ^= true,
            Action::Collisions => walk.collisions ^= true,
            Action::Contacts => walk.contacts ^= true,
            Action::Contours => look.contours ^= true,
            Action::Panel => window.panel ^= true,
            Action::NextStyle => {
                use Style::*;
                look.style = [Elevation, Slope, Hillshade, Depth, Test, Nodes, Facets, Natural][look.style as usize];
            }
            Action::MoreDetail => {
                detail.pixel_error = (detail.pixel_error / DETAIL_STEP).max(detail.pixel_error.min(0.05));
                detail.far = (detail.far * DETAIL_STEP).min(1e6);
            }
            Action::LessDetail => {
                detail.pixel_error = (detail.pixel_error * DETAIL_STEP).clamp(0.05, 1000.0);
                detail.far /= DETAIL_STEP;
            }
            Action::MoreNear => detail.near = (detail.near * DETAIL_STEP).clamp(1.0, 2000.0),
            Action::LessNear => detail.near /= DETAIL_STEP,
            _ => return false,
        }
        true
    }

    pub fn change_speed(&mut self, notches: f64) {
        self.camera.speed = (self.camera.speed * NOTCH.powf(notches)).clamp(0.01, 100.0);
    }
}
