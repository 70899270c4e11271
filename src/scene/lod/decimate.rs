//! Simplifies by half-edge collapses, each tested against points of the original surface (Klein, Liebich and Straßer
//! 1996). It is the largest error that decides when a node may be drawn, and quadrics only keep the mean small.
//!
//! Each triangle keeps a few witnesses: the original points farthest in front of it and behind it. Sweeps over the
//! vertices, with a rising tolerance, make every collapse that keeps the witnesses within it. Then each vertex moves
//! along its normal to halfway between its witnesses, which halves the error on a convex surface.

use glam::{Vec2, Vec3, Vec3A, Vec4};

use super::facets::Vectors;
use super::fan::{Blade, Fan, MOST_BLADES, MOST_WITNESSES, WIDTH};
use super::submesh::{Lineage, NORMAL_WEIGHT, Submesh, renumber};
use crate::scene::{Normal, Vertex};

/// What each sweep multiplies the tolerance by, at least.
const GROWTH: f32 = 1.25;
/// A sweep's tolerance takes in at least this share of the vertices, by their last known costs.
const SWEPT_SHARE: f32 = 0.3;
/// Of so many vertices, the costs stand for all.
const SAMPLE: usize = 64;
/// An edge costs this much of its length, so that a flat surface is thinned evenly.
const LENGTH_WEIGHT: f32 = 1e-4;
/// A colour that is off by one over a face counts as an error of this much of the face's width.
const COLOUR_WEIGHT: f32 = 0.5;
/// How much of the distance that a texture or a seam slides counts as error.
const SLIDE_WEIGHT: f32 = 0.5;
/// How many of a vertex's neighbours are tried in full.
const TRIES: usize = 3;
/// In choosing among them, edges twice as long in their square count as much as this many tolerances of error.
const SHAPE_WEIGHT: f32 = 2.0;
/// A collapse's neighbours are tried again by the time the tolerance has grown this much, as they may now be cheaper.
const RETRY: f32 = 1.5;
/// The surface is smooth at a point if the mean of its faces' unit normals is this long.
const SMOOTH: f32 = 0.8;
const NONE: u32 = u32::MAX;

/// Where one step of simplifying stops.
#[derive(Clone, Copy)]
pub(super) struct StepGoal {
    /// The sweep that reaches this many is the last.
    pub triangles: usize,
    /// At this many it stops at once.
    pub fewest_triangles: usize,
    /// In metres.
    pub most_tolerance: f32,
}

/// The vertices at one position.
#[derive(Clone, Copy)]
struct Point {
    position: Vec3,
    /// The last of the list of its corners.
    last_corner: u32,
    /// Where it was on the original surface.
    origin: Vec3,
    /// Its number in the partition.
    place: u32,
    /// Whether it is shared with the rest of the scene.
    is_locked: bool,
}

/// What is interpolated over a triangle.
#[derive(Clone, Copy)]
struct Shade {
    normal: Vec3A,
    colour: Vec4,
    uv: Vec2,
}

/// How a collapse changes the look of the place where its vertex was.
#[derive(Clone, Copy, Default)]
struct Residual {
    /// In metres.
    error: f32,
    normal: Vec3A,
    colour: Vec4,
    /// The vertices of the triangle that takes that place, and each one's share of it.
    corners: [(u32, f32); 3],
}

/// Where a vertex may go without tearing a border or a seam.
#[derive(Clone, Copy)]
enum Freedom {
    Anywhere,
    /// Onto either of these neighbours.
    Along([u32; 2]),
    /// Any move counts as an error of its length.
    Nowhere,
}

struct Decimator {
    mesh: Submesh,
    /// For each vertex.
    shades: Vec<Shade>,
    point_of: Vec<u32>,
    points: Vec<Point>,
    /// For each point, what collapsing it cost when last tried: 0 if that is unknown, infinite if it can't be done.
    costs: Vec<f32>,
    /// For each corner, the one before it in its point's list. Those of dead triangles are taken out when met.
    earlier: Vec<u32>,
    alive: usize,
    fan: Fan,
}

impl Submesh {
    /// A vertex whose place `is_locked` stays as it is.
    pub fn decimated(self, is_locked: impl Fn(u32) -> bool, goal: StepGoal) -> Self {
        let mut decimator = Decimator::new(self, is_locked);
        while decimator.alive > goal.triangles.max(goal.fewest_triangles) && decimator.raise_tolerance(goal) {
            sweep(&mut decimator, 1, goal.fewest_triangles);
        }
        decimator.centre_on_witnesses();
        decimator.finish()
    }
}

/// Tries every `stride`th point that may now be cheap enough.
#[multiversion::multiversion(targets = "simd")]
fn sweep(decimator: &mut Decimator, stride: usize, fewest: usize) {
    for point in (0..decimator.points.len()).step_by(stride) {
        if decimator.costs[point] <= decimator.mesh.tolerance && decimator.alive > fewest {
            decimator.costs[point] = decimator.try_collapse(point as u32);
        }
    }
}

impl Decimator {
    fn new(mesh: Submesh, is_locked: impl Fn(u32) -> bool) -> Self {
        let (mut points, mut costs) = (Vec::new(), Vec::new());
        let (_, point_of) = renumber(mesh.lineages.iter().map(|lineage| [lineage.place]));
        let point_of = point_of.into_flattened();
        for ((vertex, &Lineage { place, origin, cost, .. }), &point) in
            mesh.vertices.iter().zip(&mesh.lineages).zip(&point_of)
        {
            if point as usize == points.len() {
                let is_locked = is_locked(place);
                points.push(Point { position: vertex.position, last_corner: NONE, origin, place, is_locked });
                costs.push(if is_locked { f32::INFINITY } else { cost });
            }
        }
        let earlier = (0..).zip(mesh.triangles.as_flattened()).map(|(corner, &vertex)| {
            std::mem::replace(&mut points[point_of[vertex as usize] as usize].last_corner, corner)
        });
        let earlier = earlier.collect();
        let shades = mesh.vertices.iter().map(Shade::of).collect();
        Self { alive: mesh.triangles.len(), mesh, shades, point_of, points, costs, earlier, fan: Fan::new() }
    }

    /// Says whether another sweep could do anything.
    fn raise_tolerance(&mut self, goal: StepGoal) -> bool {
        if self.mesh.tolerance >= goal.most_tolerance || !self.costs.iter().any(|cost| cost.is_finite()) {
            return false;
        }
        if self.mesh.tolerance == 0.0 {
            // This collapses nothing, and learns some costs.
            sweep(self, self.points.len().div_ceil(SAMPLE), goal.fewest_triangles);
        }
        let known = Vec::from_iter(self.costs.iter().copied().filter(|cost| cost.is_normal()));
        let mut sample = Vec::from_iter(known.iter().copied().step_by(known.len().div_ceil(4 * SAMPLE).max(1)));
        let share = SWEPT_SHARE.min(1.0 - goal.triangles as f32 / self.alive as f32);
        let rank = (share * sample.len() as f32) as usize;
        let usual = if sample.is_empty() { 0.0 } else { *sample.select_nth_unstable_by(rank, f32::total_cmp).1 };
        self.mesh.tolerance = usual.max(GROWTH * self.mesh.tolerance).max(f32::MIN_POSITIVE).min(goal.most_tolerance);
        true
    }

    /// Collapses the point if that is within the tolerance. Returns its new cost.
    #[inline(always)]
    fn try_collapse(&mut self, point: u32) -> f32 {
        let Some(freedom) = self.gather_fan(point) else { return f32::INFINITY };
        let Point { position, origin, .. } = self.points[point as usize];
        let (neighbours, positions, count) = self.neighbours(position, freedom);
        let prospects = self.fan.prospects(&neighbours, &positions, origin - position);

        // No more than each collapse will cost.
        let mut bounds = [f32::INFINITY; WIDTH];
        let slide = self.slide(position, freedom);
        for (lane, bound) in bounds.iter_mut().enumerate() {
            let is_free = match freedom {
                Freedom::Anywhere => true,
                Freedom::Along(_) => lane < 2,
                Freedom::Nowhere => false,
            };
            let (longest, moved) = (prospects.longest[lane], positions.get(lane).length_squared());
            let gap = if prospects.gaps[lane] == f32::MAX { longest.max(moved) } else { prospects.gaps[lane] };
            let tear = if is_free && prospects.folds[lane] == 0 { slide * slide } else { moved };
            let least = gap.max(tear).max(LENGTH_WEIGHT * LENGTH_WEIGHT * longest).sqrt();
            *bound = if lane < count && prospects.flattens[lane] == 0 { least } else { f32::INFINITY };
        }

        let (tolerance, mut cheapest, mut lasting) = (self.mesh.tolerance, f32::INFINITY, 0);
        let shortest = prospects.longest.into_iter().fold(f32::MAX, f32::min);
        for _ in 0..TRIES {
            // Of those that may do, the one with a small error and short edges.
            let rank = |lane: usize| {
                let rank = bounds[lane] + SHAPE_WEIGHT * tolerance * prospects.longest[lane] / shortest;
                if bounds[lane] <= tolerance { rank.to_bits() & !(WIDTH as u32 - 1) | lane as u32 } else { NONE }
            };
            let mut best = NONE;
            for lane in 0..WIDTH {
                best = best.min(rank(lane));
            }
            if best == NONE {
                break;
            }
            let lane = best as usize % WIDTH;
            let (onto, bound) = (neighbours[lane], std::mem::replace(&mut bounds[lane], f32::INFINITY));
            if prospects.gaps[lane] == f32::MAX {
                self.collapse(point, onto, lane, 0, Residual::default());
                return f32::INFINITY;
            }
            if lasting == 0 {
                lasting = self.gather_witnesses(position, origin);
            }
            let gap = self.fan.largest_gap(lane, onto, tolerance * tolerance);
            let mut cost = gap.sqrt().max(bound);
            // In squares, as the fan compared them, so that it has surely placed every witness.
            if gap <= tolerance * tolerance {
                let residual = self.residual(onto, positions.get(lane));
                cost = residual.error;
                if cost <= tolerance {
                    self.mesh.change = self.mesh.change.max(residual.error).max(SLIDE_WEIGHT * slide);
                    self.collapse(point, onto, lane, lasting, residual);
                    return f32::INFINITY;
                }
            }
            cheapest = cheapest.min(cost);
        }
        bounds.into_iter().fold(cheapest, f32::min)
    }

    /// `None` if it has no triangles, or too many.
    #[inline(always)]
    fn gather_fan(&mut self, point: u32) -> Option<Freedom> {
        let Point { position, last_corner: mut corner, .. } = self.points[point as usize];
        let (mut later, mut balance, mut vertices) = (NONE, 0_u32, (NONE, 0));
        self.fan.blades.clear();
        while corner != NONE {
            let (triangle, at) = (self.mesh.triangles[corner as usize / 3], corner as usize % 3);
            let earlier = self.earlier[corner as usize];
            if triangle[0] != NONE {
                let round = [triangle[0], triangle[1], triangle[2], triangle[0], triangle[1]];
                let rim = [self.point_of[round[at + 1] as usize], self.point_of[round[at + 2] as usize]];
                let end = |end: usize| self.points[rim[end] as usize].position - position;
                self.fan.blades.push(Blade { corner, rim, ends: [end(0), end(1)] });
                if self.fan.blades.len() > MOST_BLADES {
                    return None;
                }
                // A checksum that is zero in a closed fan, where each neighbour starts one blade and ends another.
                balance = balance.wrapping_add(rim[0].wrapping_pow(2)).wrapping_sub(rim[1].wrapping_pow(2));
                vertices = (vertices.0.min(round[at]), vertices.1.max(round[at]));
                later = corner;
            } else if later == NONE {
                self.points[point as usize].last_corner = earlier;
            } else {
                self.earlier[later as usize] = earlier;
            }
            corner = earlier;
        }
        match (self.fan.blades.len(), balance == 0 && vertices.0 == vertices.1) {
            (0, _) => None,
            (_, true) => Some(Freedom::Anywhere),
            (_, false) => Some(self.freedom()),
        }
    }

    /// From the edges that have no triangle of the same look on their other side.
    fn freedom(&self) -> Freedom {
        let (blades, mut ends, mut count) = (&self.fan.blades, [NONE; 2], 0);
        for (blade, side) in blades.iter().flat_map(|blade| [(blade, 0), (blade, 1)]) {
            let continues = |other: &Blade| other.rim[1 - side] == blade.rim[side] && self.look_alike(blade, other);
            if !ends.contains(&blade.rim[side]) && !blades.iter().any(continues) {
                let Some(end) = ends.get_mut(count) else { return Freedom::Nowhere };
                *end = blade.rim[side];
                count += 1;
            }
        }
        match count {
            0 => Freedom::Anywhere,
            1 => Freedom::Along([ends[0]; 2]),
            _ => Freedom::Along(ends),
        }
    }

    /// The vertex at a blade's own corner, or at the next or the last.
    #[inline(always)]
    fn vertex(&self, blade: &Blade, turn: u32) -> u32 {
        self.mesh.triangles[blade.corner as usize / 3][(blade.corner + turn) as usize % 3]
    }

    /// At their own corners, whatever their normals.
    fn look_alike(&self, a: &Blade, b: &Blade) -> bool {
        let [a, b] = [a, b].map(|blade| &self.mesh.vertices[self.vertex(blade, 0) as usize]);
        (a.material, a.uv.to_array().map(f32::to_bits), a.colour)
            == (b.material, b.uv.to_array().map(f32::to_bits), b.colour)
    }

    /// Those to try, their positions relative to `centre`, and their count. Spare lanes repeat the first.
    #[inline(always)]
    fn neighbours(&self, centre: Vec3, freedom: Freedom) -> ([u32; WIDTH], Vectors<WIDTH>, usize) {
        let ends: &[u32] = if let Freedom::Along(ends) = &freedom { ends } else { &[] };
        let (mut neighbours, mut count) = ([*ends.first().unwrap_or(&self.fan.blades[0].rim[0]); WIDTH], 0);
        let all = ends.iter().copied().chain(self.fan.blades.iter().map(|blade| blade.rim[0]));
        for (slot, neighbour) in neighbours.iter_mut().zip(all) {
            *slot = neighbour;
            count += 1;
        }
        let mut positions: Vectors<WIDTH> = bytemuck::Zeroable::zeroed();
        for (lane, &neighbour) in neighbours.iter().enumerate() {
            positions.set(lane, self.points[neighbour as usize].position - centre);
        }
        (neighbours, positions, count)
    }

    /// How far a border or a seam moves, if a vertex on it goes.
    #[inline(always)]
    fn slide(&self, centre: Vec3, freedom: Freedom) -> f32 {
        let Freedom::Along(ends) = freedom else { return 0.0 };
        let [a, b] = ends.map(|end| self.points[end as usize].position - centre);
        a.lerp(b, (a.dot(a - b) / a.distance_squared(b).max(f32::MIN_POSITIVE)).clamp(0.0, 1.0)).length()
    }

    /// Returns how many are points of the original surface. The rest, the middles of the edges that will go, catch a
    /// ridge that a new edge would cut across.
    #[inline(always)]
    fn gather_witnesses(&mut self, centre: Vec3, origin: Vec3) -> usize {
        self.fan.clear_witnesses();
        self.fan.add_witness(origin - centre);
        for blade in 0..self.fan.blades.len() {
            for &point in self.mesh.witnesses[self.fan.blades[blade].corner as usize / 3].points() {
                self.fan.add_witness(point - centre);
            }
        }
        let lasting = self.fan.witness_count();
        for blade in 0..self.fan.blades.len() {
            self.fan.add_witness(self.fan.blades[blade].ends[0] * 0.5);
        }
        lasting
    }

    /// The vertex at the point `onto` that a blade's corner takes its look from, and whether it can simply become
    /// that vertex. Across a crease it can't, and keeps its own normal.
    #[inline(always)]
    fn heir(&self, blade: &Blade, onto: u32) -> (u32, bool) {
        let own = self.vertex(blade, 0);
        let mut heir = (own, false);
        for dying in self.fan.blades.iter().filter(|other| !other.survives(onto)) {
            let far = self.vertex(dying, if dying.rim[0] == onto { 1 } else { 2 });
            if self.vertex(dying, 0) == own {
                return (far, true);
            } else if self.look_alike(blade, dying) {
                heir = (far, false);
            }
        }
        heir
    }

    /// Of the collapse that the witnesses were last tested for. The neighbour `onto` is at `position`.
    #[inline(always)]
    fn residual(&self, onto: u32, position: Vec3) -> Residual {
        let blade = &self.fan.blades[self.fan.witness(0).1];
        let (own, (heir, is_merged)) = (self.vertex(blade, 0), self.heir(blade, onto));
        let corners = [if is_merged { heir } else { own }, self.vertex(blade, 1), self.vertex(blade, 2)];
        let shade = |vertex: u32| &self.shades[vertex as usize];
        let [before, at_onto, a, b] = [shade(own), shade(heir), shade(corners[1]), shade(corners[2])];

        let (from, to_a, to_b) = (position.to_vec3a(), blade.ends[0].to_vec3a(), blade.ends[1].to_vec3a());
        let (along, across) = (to_a - from, to_b - from);
        let face = along.cross(across);
        let shares = Vec2::new(across.cross(from).dot(face), from.cross(along).dot(face)) / face.length_squared();
        let uv = before.uv - at_onto.uv;
        let (uv_along, uv_across) = (a.uv - at_onto.uv, b.uv - at_onto.uv);
        let off = Vec2::new(uv.perp_dot(uv_across), uv_along.perp_dot(uv)) / uv_along.perp_dot(uv_across) - shares;
        let slide = if off.is_finite() { (along * off.x + across * off.y).length().min(from.length()) } else { 0.0 };

        let shares = Vec3A::new(1.0 - shares.x - shares.y, shares.x, shares.y).max(Vec3A::ZERO);
        let shares = shares / shares.element_sum();
        let first_normal = shade(corners[0]).normal;
        let normal = (first_normal * shares.x + a.normal * shares.y + b.normal * shares.z).normalize_or_zero();
        let normal = before.normal - normal;
        let colour = before.colour - (at_onto.colour * shares.x + a.colour * shares.y + b.colour * shares.z);
        let width = (to_a.cross(to_b).length() / 2.0).sqrt();
        let shading = (NORMAL_WEIGHT * normal.length()).max(COLOUR_WEIGHT * colour.length()) * width;
        let corners = [(corners[0], shares.x), (corners[1], shares.y), (corners[2], shares.z)];
        Residual { error: shading.max(SLIDE_WEIGHT * slide), normal, colour, corners }
    }

    /// The first `lasting` witnesses go to the triangles that are left.
    #[inline(always)]
    fn collapse(&mut self, point: u32, onto: u32, lane: usize, lasting: usize, residual: Residual) {
        let mut heirs = [(NONE, false); MOST_BLADES];
        let mut last = (NONE, (NONE, false));
        for (heir, blade) in heirs.iter_mut().zip(&self.fan.blades) {
            if self.vertex(blade, 0) != last.0 {
                last = (self.vertex(blade, 0), self.heir(blade, onto));
            }
            *heir = last.1;
        }
        for (&(heir, is_merged), blade) in heirs.iter().zip(&self.fan.blades) {
            let (triangle, at) = (blade.corner as usize / 3, blade.corner as usize % 3);
            if !blade.survives(onto) {
                self.mesh.triangles[triangle][0] = NONE;
                self.alive -= 1;
                continue;
            }
            let own = self.mesh.triangles[triangle][at] as usize;
            if is_merged {
                self.mesh.triangles[triangle][at] = heir;
            } else {
                let Vertex { uv, colour, .. } = self.mesh.vertices[heir as usize];
                self.mesh.vertices[own] = Vertex { uv, colour, ..self.mesh.vertices[own] };
                self.shades[own] = Shade { normal: self.shades[own].normal, ..self.shades[heir as usize] };
                self.point_of[own] = onto;
            }
            let list = &mut self.points[onto as usize].last_corner;
            self.earlier[blade.corner as usize] = std::mem::replace(list, blade.corner);
            self.mesh.witnesses[triangle].clear();
        }
        self.points[point as usize].last_corner = NONE;
        for blade in &self.fan.blades {
            let neighbour = blade.rim[0] as usize;
            if !self.points[neighbour].is_locked {
                self.costs[neighbour] = self.costs[neighbour].min(RETRY * self.mesh.tolerance);
            }
        }
        if lasting > 0 {
            self.hand_over_witnesses(self.points[point as usize].position, lane, lasting);
            self.spread(residual);
        }
    }

    #[inline(always)]
    fn hand_over_witnesses(&mut self, centre: Vec3, lane: usize, count: usize) {
        let mut overfull = 0_u32;
        for index in 0..count {
            let (point, blade, _) = self.fan.witness(index);
            let fits = self.mesh.witnesses[self.fan.blades[blade].corner as usize / 3].push(point + centre);
            overfull |= u32::from(!fits) << blade;
        }
        if overfull == 0 {
            return;
        }
        // Too many are thinned to the farthest in front and behind, among those that are nearest to each edge.
        // A key is a height with the witness's index in its lowest bits.
        const INDEX_BITS: i32 = MOST_WITNESSES.next_power_of_two() as i32 - 1;
        let mut extremes = [[(i32::MIN, i32::MAX); 3]; MOST_BLADES];
        for index in 0..count {
            let (point, blade, height) = self.fan.witness(index);
            let key = height & !INDEX_BITS | index as i32;
            let (front, back) = &mut extremes[blade][self.fan.nearest_edge(blade, lane, point)];
            (*front, *back) = (key.max(*front), key.min(*back));
        }
        for (index, blade) in self.fan.blades.iter().enumerate().filter(|(index, _)| overfull >> index & 1 == 1) {
            let witnesses = &mut self.mesh.witnesses[blade.corner as usize / 3];
            witnesses.clear();
            for (front, back) in extremes[index].into_iter().filter(|(front, back)| front >= back) {
                witnesses.push(self.fan.witness((front & INDEX_BITS) as usize).0 + centre);
                if back != front {
                    witnesses.push(self.fan.witness((back & INDEX_BITS) as usize).0 + centre);
                }
            }
        }
    }

    /// Shares out what a collapse would lose of the normal and the colour, as the update step of a lifted wavelet
    /// does. So noise averages away, and an even gradient is left as it is.
    #[inline(always)]
    fn spread(&mut self, residual: Residual) {
        for (vertex, share) in residual.corners {
            let point = &self.points[self.point_of[vertex as usize] as usize];
            if !point.is_locked && share.is_finite() {
                let (shade, share) = (&mut self.shades[vertex as usize], share / (1.0 + share));
                shade.normal += residual.normal * share;
                shade.colour += residual.colour * share;
            }
        }
    }

    /// No witness ends up farther than the farthest around it was.
    fn centre_on_witnesses(&mut self) {
        // For each point: the sum of its faces' normals and of their sizes, and its witnesses' least and most height.
        let mut fits = vec![(Vec3A::ZERO, 0.0, f32::MAX, f32::MIN); self.points.len()];
        // Checksums of the points' fans, as in `gather_fan`: zero unless the point is on a border.
        let mut balances = vec![0_u32; self.points.len()];
        for (triangle, witnesses) in self.mesh.triangles.iter().zip(&self.mesh.witnesses) {
            if triangle[0] == NONE {
                continue;
            }
            let point = |corner: usize| self.point_of[triangle[corner] as usize];
            let points = [point(0), point(1), point(2)];
            let position = |corner: usize| self.points[points[corner] as usize].position.to_vec3a();
            let (a, b, c) = (position(0), position(1), position(2));
            let face = (b - a).cross(c - a);
            let size = face.length();
            let heights = witnesses.points().iter().map(|&witness| (Vec3A::from(witness) - a).dot(face) / size);
            let (back, front) =
                heights.fold((f32::MAX, f32::MIN), |(least, most), height| (least.min(height), most.max(height)));
            for (at, point) in points.into_iter().enumerate() {
                let fit = &mut fits[point as usize];
                *fit = (fit.0 + face, fit.1 + size, fit.2.min(back), fit.3.max(front));
                let turn = points[(at + 1) % 3].wrapping_pow(2).wrapping_sub(points[(at + 2) % 3].wrapping_pow(2));
                balances[point as usize] = balances[point as usize].wrapping_add(turn);
            }
        }
        for ((point, (sum, size, least, most)), balance) in self.points.iter_mut().zip(fits).zip(balances) {
            // A border stays, and so does a sharp edge.
            if !point.is_locked && balance == 0 && sum.length() > SMOOTH * size {
                let normal = Vec3::from(sum.normalize());
                let own = (point.origin - point.position).dot(normal);
                point.position += normal * least.min(own).midpoint(most.max(own));
            }
        }
    }

    fn finish(self) -> Submesh {
        let Self { mut mesh, shades, point_of, points, costs, .. } = self;
        let mut triangles = mesh.triangles.iter();
        mesh.witnesses.retain(|_| triangles.next().is_some_and(|triangle| triangle[0] != NONE));
        mesh.triangles.retain(|triangle| triangle[0] != NONE);
        let used = mesh.compact();
        for ((vertex, lineage), index) in mesh.vertices.iter_mut().zip(&mut mesh.lineages).zip(used) {
            let point = point_of[index as usize] as usize;
            let Point { position, origin, place, is_locked, .. } = points[point];
            *lineage =
                Lineage { place, origin, cost: if costs[point].is_finite() { costs[point] } else { 0.0 }, ..*lineage };
            vertex.position = position;
            if !is_locked {
                shades[index as usize].store(vertex);
            }
        }
        mesh
    }
}

impl Shade {
    fn of(vertex: &Vertex) -> Self {
        let colour = Vec4::from(vertex.colour.map(f32::from)) / 255.0;
        Self { normal: vertex.normal.direction().into(), colour, uv: vertex.uv }
    }

    fn store(&self, vertex: &mut Vertex) {
        if let Some(normal) = self.normal.try_normalize() {
            vertex.normal = Normal::new(normal.into()).with_facets(vertex.normal.is_faceted());
        }
        vertex.colour = (self.colour * 255.0 + 0.5).to_array().map(|channel| channel as u8);
    }
}
