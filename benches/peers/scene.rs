pub fn measure(_: &mut criterion::Criterion) {}
