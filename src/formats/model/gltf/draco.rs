//! Primitives compressed by `KHR_draco_mesh_compression`.

use draco_core::{DataType, DecodeLimits, DecoderBuffer, MeshDecoder};

use super::accessor::AccessorReader;
use super::buffers::Buffers;
use super::document::{DracoData, Whole};
use crate::formats::model::Flaw;

/// Of a point's attributes together: far more than a skinned vertex with many sets of uvs has.
const MAX_POINT_BYTES: u64 = 512;

pub struct DracoPrimitive<'a> {
    json: &'a DracoData,
    points: draco_core::PointCloud,
}

impl<'a> DracoPrimitive<'a> {
    /// With its triangles. A few bytes can describe a huge mesh, so it may have only about the `claimed` triangles or
    /// vertices that were checked against the limits.
    pub fn decode(json: &'a DracoData, buffers: &Buffers, claimed: usize) -> Result<(Self, Vec<[u32; 3]>), Flaw> {
        let encoded = buffers.view(json.buffer_view)?.read_all()?;
        let faces = 2 * claimed as u64;
        let limits = DecodeLimits::default().with_max_faces(faces).with_max_points(3 * faces);
        let mut input =
            DecoderBuffer::new(&encoded).with_limits(limits.with_max_decoded_bytes(3 * faces * MAX_POINT_BYTES));
        let mut mesh = draco_core::Mesh::new();
        MeshDecoder::new()
            .decode(&mut input, &mut mesh)
            .map_err(|error| format!("its Draco data is damaged: {error}"))?;
        if mesh.faces().is_empty() || mesh.num_points() as u64 > 3 * faces {
            return Err("its Draco data is not the mesh that its accessors describe".into());
        }
        let triangles = mesh.faces().iter().map(|face| face.map(|point| point.0)).collect();
        Ok((Self { json, points: mesh.into_point_cloud() }, triangles))
    }

    /// `None` for one that is stored uncompressed. `accessor` describes it.
    pub fn attribute(&self, name: &str, accessor: Whole, buffers: &Buffers) -> Result<Option<AccessorReader>, Flaw> {
        let Some(id) = self.json.attributes.get(name) else { return Ok(None) };
        let attribute = u32::try_from(id.0).ok().and_then(|id| self.points.attribute_by_unique_id(id));
        let attribute = attribute.ok_or_else(|| format!("its Draco data has no {name}"))?;
        let width = usize::from(attribute.num_components()).clamp(1, 4);
        let mut values = attribute.read_f32s(self.points.num_points(), width);
        if accessor.of(&buffers.document.accessors, "accessor")?.normalized {
            let largest = match attribute.data_type() {
                DataType::Int8 => i8::MAX.into(),
                DataType::Uint8 => u8::MAX.into(),
                DataType::Int16 => i16::MAX.into(),
                DataType::Uint16 => u16::MAX.into(),
                _ => 1.0,
            };
            for value in &mut values {
                *value = f32::max(*value / largest, -1.0);
            }
        }
        Ok(Some(AccessorReader::of_floats(&values, width)))
    }
}
