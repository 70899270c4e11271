//! The order in which a BSP's and the rooms' arrays are stored. Each is stored as it lies in memory.

use crate::scene::Scene;
use crate::stream::tables::{TableReader, Tables};
use crate::visibility::indoor::{Bsp, BspReport, DrawTree, Partition, Rooms};

impl Bsp {
    /// Without the build time, so that the same model always gives the same bytes.
    pub(super) fn tables(&self) -> Tables<'_> {
        self.opaque.tables().and(self.transparent.tables()).with_value(BspReport { seconds: 0.0, ..self.report })
    }

    pub(super) fn from_tables(source: &mut TableReader, scene: &Scene) -> Option<Self> {
        let mut tree = || DrawTree::from_tables(source)?.validate(scene);
        Some(Self { opaque: tree()?, transparent: tree()?, report: source.value()? })
    }
}

impl DrawTree {
    fn tables(&self) -> Tables<'_> {
        Tables::default().with(&self.tree.nodes).with(&self.contents).with(&self.runs)
    }

    fn from_tables(source: &mut TableReader) -> Option<Self> {
        Some(Self { tree: Partition { nodes: source.table()? }, contents: source.table()?, runs: source.table()? })
    }
}

impl Rooms {
    pub(super) fn tables(&self) -> Tables<'_> {
        let tables = Tables::default().with(&self.tree.nodes).with(&self.cells).with(&self.portals).with(&self.walls);
        tables.with(&self.runs).with(&self.rooms).with_value(self.margin).with_value(u32::from(self.authored))
    }

    pub(super) fn from_tables(source: &mut TableReader, scene: &Scene) -> Option<Self> {
        let rooms = Self {
            tree: Partition { nodes: source.table()? },
            cells: source.table()?,
            portals: source.table()?,
            walls: source.table()?,
            runs: source.table()?,
            rooms: source.table()?,
            margin: source.value()?,
            authored: source.value::<u32>()? != 0,
            ..Self::empty(scene)
        };
        rooms.validate(scene)
    }
}
