//! Reads the models that billod 0.2 wrote, whose vertices and triangles are stored as they lie in memory.
//!
//! With no levels of detail, the body is one run of tables. With them, a directory leads to the head (the appearance
//! and the tree) and to the whole (the scene with its BSP and rooms), and the head leads to each node.

use std::fmt::Display;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use bytemuck::{Pod, Zeroable};

use super::appearance;
use super::lod_file::{LodFile, NodeStore, StoredWhole, Structures, Totals, has_sound_materials, opened};
use crate::formats::any_model::OpenedModel;
use crate::scene::lod::{LodNodeId, LodTree};
use crate::scene::{Mesh, Scene, Vertex};
use crate::stream::ByteSource;
use crate::stream::container;
use crate::stream::file::FileError;
use crate::stream::tables::TableReader;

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

struct SpanReader {
    path: PathBuf,
    source: ByteSource,
}

struct NodeSpans {
    reader: SpanReader,
    whole: ByteSpan,
    nodes: Vec<ByteSpan>,
}

pub(super) fn read(path: &Path) -> Result<OpenedModel, FileError> {
    let reader = SpanReader { path: path.into(), source: ByteSource::open(path)? };
    let bytes = reader.bytes(DIRECTORY_OFFSET, size_of::<Directory>() as u64, "its directory")?;
    let Directory { mark, head, whole } = bytemuck::pod_read_unaligned(&bytes);
    if mark != MARK {
        return read_without_levels(path);
    }
    let (appearance, assumptions, totals, hierarchy, nodes) = reader.read(head, "its head", |source| {
        let (appearance, assumptions) = appearance::read_version_1(source)?;
        let totals = source.value().filter(|totals: &Totals| totals.bounds.size().is_finite())?;
        let hierarchy = LodTree::new(source.table()?)?;
        let nodes = source.table::<ByteSpan>().filter(|spans| spans.len() == hierarchy.nodes().len())?;
        // Spans that overlapped could make far more of the file than it holds.
        let held = nodes.iter().fold(whole.length, |sum, span| sum.saturating_add(span.length));
        (held < reader.source.len()).then_some((appearance, assumptions, totals, hierarchy, nodes))
    })?;
    let node_bytes = nodes.iter().map(|span| span.length).collect();
    let store = Box::new(NodeSpans { reader, whole, nodes });
    let file = LodFile::new(path, totals, hierarchy, &appearance, store, node_bytes, whole.length);
    file.into_model(appearance, assumptions)
}

fn read_without_levels(path: &Path) -> Result<OpenedModel, FileError> {
    let body = container::read(path)?;
    let source = &mut TableReader(&body);
    let invalid = |part: &str| container::damaged(path, format!("its {part} are not valid"));
    let (appearance, assumptions) = appearance::read_version_1(source).ok_or_else(|| invalid("materials"))?;
    let scene = read_scene(source, appearance).ok_or_else(|| invalid("triangles"))?;
    let structures = Structures::indoors(source, &scene).ok_or_else(|| invalid("BSP and rooms"))?;
    Ok(opened(path, scene, assumptions, structures))
}

fn read_scene(source: &mut TableReader, appearance: Mesh) -> Option<Scene> {
    let mesh = Mesh { vertices: source.table()?, triangles: source.table()?, ..appearance };
    Scene::in_order(mesh).filter(has_sound_materials)
}

impl NodeStore for NodeSpans {
    fn node(&self, node: LodNodeId) -> Result<(Vec<Vertex>, Vec<[u32; 3]>), FileError> {
        self.reader.read(self.nodes[node], format_args!("node {node}"), |source| source.table().zip(source.table()))
    }

    fn whole(&self, appearance: Mesh) -> Result<StoredWhole, FileError> {
        self.reader.read(self.whole, "its model", |source| {
            let scene = read_scene(source, appearance)?;
            Some(StoredWhole { stretches: source.table()?, structures: Structures::indoors(source, &scene)?, scene })
        })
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
