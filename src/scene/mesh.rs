//! Triangles in any order, as readers and generators make them.

use glam::{DVec3, Vec2, Vec3, Vec4};

use super::{Material, Texture};

/// Laid out for the GPU: `Float32x3`, `Unorm10_10_10_2`, `Float32x2`, `Unorm8x4`, `Uint32`.
#[derive(Clone, Copy, Debug, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C)]
pub struct Vertex {
    /// Metres from the origin of the mesh.
    pub position: Vec3,
    /// Points out of the front.
    pub normal: Normal,
    /// In the material's texture, with v running down.
    pub uv: Vec2,
    /// sRGB red, green and blue, and linear alpha.
    pub colour: [u8; 4],
    /// An index into the mesh's materials, the same at all three corners of a triangle.
    pub material: u32,
}

impl Vertex {
    /// White, with the first material and no normal yet.
    pub fn at(position: Vec3) -> Self {
        Self { position, normal: Normal::MISSING, uv: Vec2::ZERO, colour: [255; 4], material: 0 }
    }
}

/// A unit vector in ten bits an axis, x lowest. A shader reads it as `xyz × 2 − 1`, and `w` is 1 if it is
/// [faceted](Self::is_faceted).
#[derive(Clone, Copy, Debug, PartialEq, Eq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(transparent)]
pub struct Normal(u32);

impl Normal {
    /// What [`Mesh::fill_normals`] replaces.
    pub const MISSING: Self = Self(0);
    const FACETED: u32 = 3 << 30;
    const LARGEST: u32 = (1 << 10) - 1;
    const HALF_RANGE: f32 = Self::LARGEST as f32 / 2.0;

    /// Of any length. One with no direction is [`Self::MISSING`].
    #[inline]
    pub fn new(direction: Vec3) -> Self {
        direction.try_normalize().map_or(Self::MISSING, |unit| Self::pack(Self::steps(unit.extend(0.0))))
    }

    /// From their x, y and z, a direction to a lane. A lane with no direction gives nonsense.
    #[inline]
    pub(super) fn four([x, y, z]: [Vec4; 3]) -> [Self; 4] {
        let length = (x * x + y * y + z * z).sqrt();
        let [x, y, z] = [x, y, z].map(|along| Self::steps(along / length));
        std::array::from_fn(|lane| Self::pack([x[lane], y[lane], z[lane], 0]))
    }

    #[inline]
    fn steps(unit: Vec4) -> [u32; 4] {
        // Adding 2²³ leaves a whole number in the low bits of an f32, and unlike a cast it vectorises.
        ((unit + 1.0) * Self::HALF_RANGE + 8_388_608.0).to_array().map(|steps| steps.to_bits() & Self::LARGEST)
    }

    #[inline]
    fn pack([x, y, z, _]: [u32; 4]) -> Self {
        Self(x | y << 10 | z << 20)
    }

    /// Whether the faces at this vertex are to be shaded flat, each by its own normal. The direction is then their
    /// mean. It spares a large flat-shaded model a vertex for each corner of each face.
    pub fn is_faceted(self) -> bool {
        self.0 & Self::FACETED != 0
    }

    pub(super) fn with_facets(self, is_faceted: bool) -> Self {
        Self(self.0 & !Self::FACETED | if is_faceted { Self::FACETED } else { 0 })
    }

    /// Of unit length, to within the rounding.
    pub fn direction(self) -> Vec3 {
        Vec3::from([0, 10, 20].map(|shift| (self.0 >> shift & Self::LARGEST) as f32)) / Self::HALF_RANGE - 1.0
    }
}

/// Indexed triangles with their materials, from which a [`Scene`](super::Scene) is made.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Mesh {
    /// Where position (0, 0, 0) is in the world. It keeps positions small, so that they don't jitter.
    pub origin: DVec3,
    /// Triangles may share them.
    pub vertices: Vec<Vertex>,
    /// Indices into the vertices, anticlockwise from the front.
    pub triangles: Vec<[u32; 3]>,
    /// A triangle whose material is not here is skipped.
    pub materials: Vec<Material>,
    /// Materials may share them.
    pub textures: Vec<Texture>,
    /// Faces already left out for having no area.
    pub degenerate: usize,
}

impl Mesh {
    /// An origin for a model with these world positions: zero, unless that would cost precision.
    pub fn origin_for(positions: impl Iterator<Item = DVec3>) -> DVec3 {
        let grow = |(min, max): (DVec3, DVec3), position| (min.min(position), max.max(position));
        let (min, max) = positions.filter(|p| p.is_finite()).fold((DVec3::INFINITY, DVec3::NEG_INFINITY), grow);
        let centre = (min + max) * 0.5;
        let far = centre.abs().max_element() > 2.0 * (max - min).max_element();
        if far && centre.is_finite() { centre.round() } else { DVec3::ZERO }
    }

    /// Adds a flat-shaded triangle with vertices of its own.
    pub fn add_triangle(&mut self, corners: [Vec3; 3], material: u32) {
        let [a, b, c] = corners;
        let normal = Normal::new((b - a).cross(c - a));
        self.triangles.push([0, 1, 2].map(|corner| self.vertices.len() as u32 + corner));
        self.vertices.extend(corners.map(|position| Vertex { normal, material, ..Vertex::at(position) }));
    }

    /// Adds another mesh where it stands in the world.
    pub fn append(&mut self, other: Self) {
        let shift = other.origin - self.origin;
        let [first_vertex, first_material, first_texture] =
            [self.vertices.len(), self.materials.len(), self.textures.len()].map(|count| count as u32);
        self.vertices.extend(other.vertices.into_iter().map(|vertex| Vertex {
            position: (vertex.position.as_dvec3() + shift).as_vec3(),
            material: vertex.material + first_material,
            ..vertex
        }));
        self.triangles.extend(other.triangles.into_iter().map(|corners| corners.map(|index| index + first_vertex)));
        self.materials.extend(
            other
                .materials
                .into_iter()
                .map(|material| Material { texture: material.texture.map(|index| index + first_texture), ..material }),
        );
        self.textures.extend(other.textures);
        self.degenerate += other.degenerate;
    }

    /// Turns a model whose up is +Z about the world's X axis, so that (x, y, z) goes to (x, z, −y).
    pub fn turn_z_up(&mut self) {
        let turn = |v: Vec3| Vec3::new(v.x, v.z, 0.0 - v.y);
        self.origin = DVec3::new(self.origin.x, self.origin.z, 0.0 - self.origin.y);
        for vertex in &mut self.vertices {
            vertex.position = turn(vertex.position);
            if vertex.normal != Normal::MISSING {
                vertex.normal = Normal::new(turn(vertex.normal.direction())).with_facets(vertex.normal.is_faceted());
            }
        }
    }
}
