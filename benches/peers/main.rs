//! billod beside its peers, in one run.

mod greedy;
mod scene;
mod terrain;

criterion::criterion_group!(peers, terrain::measure, scene::measure);
criterion::criterion_main!(peers);
