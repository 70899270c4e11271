//! The built-in demo: the citadel, standing on a levelled spur of the mountains.

use glam::{DVec2, DVec3, IVec2, UVec2, Vec3, ivec2};

use super::citadel::{self, FOOTPRINT_RADIUS, STAIRWELL};
use super::mountains::Mountains;
use crate::scene::Scene;
use crate::terrain::Heightfield;

pub const DEMO_SEED: u64 = 1;
pub const DEMO_SAMPLES: u32 = 2049;

/// How far the terrain lies below the paving, so that its pixel error never lifts it through.
const UNDERLAY: f32 = 0.9;
const PLATEAU_RADIUS: f32 = FOOTPRINT_RADIUS + 14.0;
const SHOULDER_RADIUS: f32 = 330.0;

pub struct Demo {
    pub field: Heightfield,
    pub scene: Scene,
    /// Eyes and what they look at: the first view, then a walk from the gate down into the labyrinth.
    pub route: Vec<[DVec3; 2]>,
}

pub fn generate() -> Demo {
    let (mut field, mut town) =
        rayon::join(|| Mountains::new(DEMO_SEED).heightfield(DEMO_SAMPLES), || citadel::generate(DEMO_SEED));
    let site = best_site(&field);
    let level = field.at(site.x, site.y) - 12.0;
    make_room(&mut field, site, level);

    let place = site.as_dvec2() * field.spacing;
    let origin = DVec3::new(place.x, f64::from(level + UNDERLAY), place.y);
    town.scene.set_origin(origin);
    let look = |eye: Vec3, target: Vec3| [origin + eye.as_dvec3(), origin + target.as_dvec3()];
    let walk = town.waypoints.windows(2).map(|pair| look(pair[0] + Vec3::Y * 1.6, pair[1] + Vec3::Y * 1.6));
    let route = [look(Vec3::new(54.0, 45.0, 164.0), Vec3::new(-4.0, 27.0, 0.0))].into_iter().chain(walk).collect();
    Demo { field, scene: town.scene, route }
}

/// The lessons' terrain, with few enough samples for its triangles to be told apart.
pub fn hills() -> Heightfield {
    Mountains::new(DEMO_SEED).heightfield(513)
}

/// A knoll in the sun, with the land falling away in front and high mountains behind it, to the north.
fn best_site(field: &Heightfield) -> UVec2 {
    let score = |site: IVec2| {
        let rise = |metres: IVec2| {
            let at = (site + (metres.as_dvec2() / field.spacing).as_ivec2()).as_uvec2();
            field.at(at.x, at.y) - field.at(site.x as u32, site.y as u32)
        };
        let around = |metres: f64| {
            (0..8)
                .map(move |i| rise((DVec2::from_angle(f64::from(i) * std::f64::consts::FRAC_PI_4) * metres).as_ivec2()))
        };
        let backdrop: f32 = (-2..=4).map(|east| rise(ivec2(east * 400, -2800))).sum::<f32>() / 7.0;
        let crowding = around(450.0).chain([ivec2(0, -900), ivec2(-900, 200)].map(rise)).fold(-60.0, f32::max);
        backdrop.min(750.0) - 4.0 * crowding - around(130.0).map(|rise| (rise + 20.0).abs()).sum::<f32>() * 0.5
    };
    let side = field.size.x as i32;
    let sites = (side * 2 / 5..side * 7 / 8)
        .step_by(6)
        .flat_map(|row| (side / 5..side * 4 / 5).step_by(6).map(move |column| ivec2(column, row)));
    sites.map(|site| (score(site), site)).max_by(|a, b| a.0.total_cmp(&b.0)).unwrap_or_default().1.as_uvec2()
}

/// Levels the ground under the citadel, and cuts it away where the stairs go down.
fn make_room(field: &mut Heightfield, site: UVec2, level: f32) {
    let spacing = field.spacing.as_vec2();
    let reach = (SHOULDER_RADIUS / spacing.min_element()) as i32;
    for steps in (-reach..=reach).flat_map(|south| (-reach..=reach).map(move |east| ivec2(east, south))) {
        let at = (site.as_ivec2() + steps).as_uvec2();
        let place = steps.as_vec2() * spacing;
        let height = &mut field.heights[(at.y * field.size.x + at.x) as usize];
        let outward = ((place.length() - PLATEAU_RADIUS) / (SHOULDER_RADIUS - PLATEAU_RADIUS)).clamp(0.0, 1.0);
        let is_cut = (place.cmpgt(STAIRWELL.min - spacing) & place.cmplt(STAIRWELL.max + spacing)).all();
        *height = if is_cut { f32::NAN } else { *height + (level - *height) * (1.0 - outward).powi(3) };
    }
}
