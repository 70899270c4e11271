//! A stored model's objects, in one record: their names, and the runs of triangles and of copies that each has.

use crate::scene::{Instanced, ObjectRuns, Objects};
use crate::stream::tables::{TableReader, Tables};

pub(super) fn encode(objects: &Objects, instanced: &[Instanced]) -> Vec<u8> {
    let names = serde_json::to_vec(&*objects.names).expect("strings can be serialised");
    let runs = [&objects.triangles].into_iter().chain(instanced.iter().map(|copies| &copies.objects));
    runs.fold(Tables::default().with(&names), |tables, runs| tables.with(runs.rows())).to_vec()
}

/// For a scene of so many `triangles`. Gives the copies their objects too.
pub(super) fn decode(bytes: &[u8], triangles: u64, instanced: &mut [Instanced]) -> Option<Objects> {
    let source = &mut TableReader(bytes);
    let names: Vec<Box<str>> = serde_json::from_slice(source.bytes()?).ok()?;
    let triangles = ObjectRuns::from_rows(source.table()?, triangles, names.len())?;
    for copies in instanced {
        copies.objects = ObjectRuns::from_rows(source.table()?, copies.transforms.len() as u64, names.len())?;
    }
    Some(Objects { names: names.into(), triangles })
}
