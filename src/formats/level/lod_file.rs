//! A large model with its levels of detail, stored so that any part can be read and checked alone.
//!
//! A directory leads to the head (materials, textures and the tree of levels) and to the whole (the scene with its
//! BSP and rooms). The head leads to each node's triangles. The leaves repeat the scene's, so that a model can be
//! read either whole, in its own order, or a node at a time.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};

use super::compiled::{Appearance, has_sound_materials, read_appearance, read_scene};
use crate::formats::model::Model;
use crate::geometry::Aabb;
use crate::scene::lod::{HierarchicalLod, LodNodeId, LodTree};
use crate::scene::{Material, Scene};
use crate::stream::ByteSource;
use crate::stream::container::{self, CompiledKind};
use crate::stream::file::FileError;
use crate::stream::tables::{TableReader, Tables};
use crate::visibility::indoor::{Bsp, Rooms};

const MARK: [u8; 8] = *b"levels\0\0";
/// The container's header, and the length of the table that holds the directory.
const DIRECTORY_OFFSET: u64 = (container::HEADER_BYTES + size_of::<u64>()) as u64;

/// Some tables, side by side.
#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
struct ByteSpan {
    offset: u64,
    length: u64,
    checksum: u64,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Directory {
    mark: [u8; 8],
    head: ByteSpan,
    whole: ByteSpan,
}

/// Of a model at full detail.
#[derive(Clone, Copy, Debug, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct Totals {
    pub triangles: u64,
    /// Square metres.
    pub area: f64,
    /// In local space.
    pub bounds: Aabb,
}

impl Totals {
    pub fn of(scene: &Scene) -> Self {
        Self { triangles: scene.triangles().len() as u64, area: scene.area(), bounds: scene.bounds() }
    }
}

/// What was built on a scene, so far as it was.
#[derive(Clone, Debug, Default)]
pub struct Structures {
    pub bsp: Option<Bsp>,
    pub rooms: Option<Rooms>,
    pub levels: Option<HierarchicalLod>,
}

/// An open file, of which only the head has been read.
pub struct LodFile {
    pub facts: Totals,
    pub hierarchy: LodTree,
    reader: SpanReader,
    materials: Vec<Material>,
    whole: ByteSpan,
    pieces: Vec<ByteSpan>,
}

struct SpanReader {
    path: PathBuf,
    source: ByteSource,
}

impl ByteSpan {
    /// For tables that will be stored at `offset`, which is moved past them.
    fn reserve(offset: &mut u64, tables: &Tables) -> Self {
        let (length, checksum) = container::measure(tables);
        Self { offset: std::mem::replace(offset, *offset + length), length, checksum: checksum.into() }
    }
}

/// `levels` and `indoors` must have been built on `scene`.
pub fn write_lod_file(
    path: &Path,
    scene: &Scene,
    assumptions: &[String],
    levels: &HierarchicalLod,
    indoors: Option<(&Bsp, &Rooms)>,
) -> Result<(), FileError> {
    fn geometry(scene: &Scene) -> Tables<'_> {
        Tables::default().with(scene.vertices()).with(scene.triangles())
    }
    let (appearance, pieces) = (Appearance::new(path, scene, assumptions)?, levels.all_pieces(scene));
    let mut offset = DIRECTORY_OFFSET + size_of::<Directory>() as u64;
    let whole = geometry(scene).with(levels.stretches());
    let whole = indoors.into_iter().fold(whole, |whole, (bsp, rooms)| whole.and(bsp.tables()).and(rooms.tables()));
    let whole_span = ByteSpan::reserve(&mut offset, &whole);
    let spans: Vec<_> = pieces.iter().map(|piece| ByteSpan::reserve(&mut offset, &geometry(piece))).collect();
    let head = appearance.tables().with_value(Totals::of(scene)).with(levels.hierarchy().nodes()).with(&spans);
    let directory = Directory { mark: MARK, head: ByteSpan::reserve(&mut offset, &head), whole: whole_span };

    let body = Tables::default().with_value(directory).and(whole);
    let body = pieces.iter().fold(body, |body, piece| body.and(geometry(piece)));
    container::write(path, CompiledKind::Model, &body.and(head))
}

impl LodFile {
    /// With its coarsest level as the model. `None` for a compiled file with no levels.
    pub fn open(path: &Path) -> Result<Option<(Self, Model)>, FileError> {
        let kind = container::compiled_kind(path)?;
        let reader = SpanReader { path: path.into(), source: ByteSource::open(path)? };
        let bytes = reader.bytes(DIRECTORY_OFFSET, size_of::<Directory>() as u64, "its directory")?;
        let directory: Directory = bytemuck::pod_read_unaligned(&bytes);
        if kind != CompiledKind::Model || directory.mark != MARK {
            return Ok(None);
        }
        let (mesh, assumptions, facts, hierarchy, pieces) = reader.read(directory.head, "its head", |source| {
            let (mesh, assumptions) = read_appearance(source)?;
            let facts = source.value().filter(|facts: &Totals| facts.bounds.size().is_finite())?;
            let hierarchy = LodTree::new(source.table()?)?;
            let pieces = source.table::<ByteSpan>().filter(|spans| spans.len() == hierarchy.nodes().len())?;
            // Spans that overlapped could make far more of the file than it holds.
            let held = pieces.iter().fold(directory.whole.length, |sum, span| sum.saturating_add(span.length));
            (held < reader.source.len()).then_some((mesh, assumptions, facts, hierarchy, pieces))
        })?;
        let file = Self { facts, hierarchy, reader, materials: mesh.materials.clone(), whole: directory.whole, pieces };
        let scene = file.piece(0)?.standing_for(mesh, facts.bounds);
        Ok(Some((file, Model { scene, assumptions, warnings: Vec::new(), files: vec![path.into()] })))
    }

    pub fn piece(&self, node: LodNodeId) -> Result<Scene, FileError> {
        self.reader.read(self.pieces[node], format_args!("node {node}"), |source| {
            Some(Scene::piece(source.table()?, source.table()?, &self.materials)).filter(has_sound_materials)
        })
    }

    /// What a node takes in memory, on the CPU and the GPU together.
    pub fn piece_bytes(&self, node: LodNodeId) -> usize {
        Self::bytes_for(self.pieces[node], self.hierarchy.nodes()[node].triangles.into())
            + size_of_val(self.materials.as_slice())
    }

    /// What [`Self::whole`] gives takes this much.
    pub fn whole_bytes(&self) -> usize {
        let simplified = self.hierarchy.nodes().iter().zip(&self.pieces).filter(|(node, _)| !node.is_leaf());
        let levels = simplified.map(|(node, &span)| Self::bytes_for(span, node.triangles.into()));
        levels.fold(Self::bytes_for(self.whole, self.facts.triangles), usize::saturating_add)
    }

    fn bytes_for(stored: ByteSpan, triangles: u64) -> usize {
        const CLUSTER_BYTES_A_TRIANGLE: u64 = 5;
        stored.length.saturating_mul(2).saturating_add(triangles.saturating_mul(CLUSTER_BYTES_A_TRIANGLE)) as usize
    }

    /// The model at full detail in place of its `coarsest` level, with all that was built on it.
    pub fn whole(&self, coarsest: Scene) -> Result<(Scene, Structures), FileError> {
        let (scene, stretches, bsp, rooms) = self.reader.read(self.whole, "its model", |source| {
            let scene = read_scene(source, coarsest.into_mesh())?;
            let stretches = source.table()?;
            let (bsp, rooms) = match source.0 {
                [] => (None, None),
                _ => (Some(Bsp::from_tables(source, &scene)?), Some(Rooms::from_tables(source, &scene)?)),
            };
            Some((scene, stretches, bsp, rooms))
        })?;
        let nodes = self.hierarchy.nodes().iter().enumerate();
        let pieces = nodes.map(|(id, node)| (!node.is_leaf()).then(|| self.piece(id)).transpose());
        let levels =
            HierarchicalLod::from_parts(&scene, self.hierarchy.clone(), pieces.collect::<Result<_, _>>()?, stretches)
                .ok_or_else(|| container::damaged(&self.reader.path, "its levels of detail are not valid"))?;
        Ok((scene, Structures { bsp, rooms, levels: Some(levels) }))
    }
}

impl SpanReader {
    fn bytes(&self, offset: u64, length: u64, what: impl Display) -> Result<Vec<u8>, FileError> {
        let cut_short = || container::damaged(&self.path, format!("it is cut short, before the end of {what}"));
        self.source.read_at(offset, length as usize).map_err(|error| match error.kind() {
            ErrorKind::UnexpectedEof | ErrorKind::InvalidData => cut_short(),
            _ => FileError::new(&self.path, error).at(&what),
        })
    }

    fn read<T>(
        &self,
        span: ByteSpan,
        what: impl Display,
        parse: impl FnOnce(&mut TableReader) -> Option<T>,
    ) -> Result<T, FileError> {
        let bytes = self.bytes(span.offset, span.length, &what)?;
        if !container::agree(span.checksum, crc32fast::hash(&bytes)) {
            return Err(container::damaged(&self.path, format!("the checksum of {what} is wrong")));
        }
        parse(&mut TableReader(&bytes)).ok_or_else(|| container::damaged(&self.path, format!("{what} is not valid")))
    }
}
