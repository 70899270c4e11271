//! Models beside `tobj`, `obvhs` and `parry3d`, on heaps of balls of 1,000 to 1,000,000 triangles.

mod balls;

use std::hint::black_box;
use std::time::Duration;

use billod::collision::{Obstacles, Sweep};
use billod::formats::model::{self, Up};
use billod::geometry::{Aabb, Containment, Frustum};
use billod::scene::Scene;
use billod::visibility::Visible;
use billod::visibility::tree::{Kind, Limits, Tree};
use criterion::measurement::WallTime;
use criterion::{BatchSize, BenchmarkGroup, Criterion, SamplingMode, Throughput};
use obvhs::ploc::{PlocBuilder, PlocSearchDistance, SortPrecision};
use parry3d::math::{Pose, Vector};
use parry3d::partitioning::TraversalAction;
use parry3d::query::{ShapeCastOptions, cast_shapes};
use parry3d::shape::{Ball, TriMesh};

use self::balls::Balls;

pub fn measure(criterion: &mut Criterion) {
    for triangles in [1_000, 10_000, 100_000, 1_000_000] {
        let balls = Balls::new(triangles);
        parsing(group(criterion, "obj", triangles), &balls);
        building(group(criterion, "tree build", triangles), &balls);
        culling(group(criterion, "frustum", triangles), &balls);
        sweeping(group(criterion, "sweep", triangles), &balls);
    }
}

type Group<'a> = BenchmarkGroup<'a, WallTime>;

fn group<'a>(criterion: &'a mut Criterion, name: &str, triangles: usize) -> Group<'a> {
    let mut group = criterion.benchmark_group(format!("{name}/{triangles}"));
    group.sample_size(10).sampling_mode(SamplingMode::Flat);
    group.warm_up_time(Duration::from_millis(200)).measurement_time(Duration::from_secs(1));
    group
}

/// From a file to indexed triangles. billod's time includes sorting them into clusters.
fn parsing(mut group: Group, balls: &Balls) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("balls.obj");
    model::write_obj(&path, &Scene::new(balls.mesh.clone())).unwrap();
    group.throughput(Throughput::BytesDecimal(path.metadata().unwrap().len()));
    group.bench_function("billod", |bencher| bencher.iter(|| model::read(&path, Up::Y, &|_| ()).unwrap()));
    // Its quickest setting, which leaves positions, uvs and normals with separate indices.
    let options = tobj::LoadOptions::default();
    group.bench_function("tobj", |bencher| bencher.iter(|| tobj::load_obj(&path, &options).unwrap()));
}

/// billod starts from unsorted triangles, and obvhs from their ready-made boxes.
fn building(mut group: Group, balls: &Balls) {
    for (name, kind) in [("billod octree", Kind::Octree), ("billod quadtree", Kind::Quadtree)] {
        let build = |mesh| {
            let scene = Scene::new(mesh);
            (Tree::new(&scene, kind, Limits::default()), scene)
        };
        group.bench_function(name, |bencher| {
            bencher.iter_batched(|| balls.mesh.clone(), build, BatchSize::PerIteration)
        });
    }
    let boxes: Vec<_> = balls
        .triangles()
        .map(Aabb::around)
        .map(|bounds| obvhs::aabb::Aabb::new(bounds.min.to_array().into(), bounds.max.to_array().into()))
        .collect();
    // The core of its `fastest_build` preset, without the passes that follow.
    group.bench_function("obvhs", |bencher| {
        bencher.iter(|| {
            let indices = (0..boxes.len() as u32).collect();
            PlocBuilder::with_capacity(boxes.len()).build(
                PlocSearchDistance::Minimum,
                &boxes,
                indices,
                SortPrecision::U64,
                0,
            )
        })
    });
}

/// Each iteration is one view. billod lists whole leaves, which are more triangles than parry3d's single boxes.
fn culling(mut group: Group, balls: &Balls) {
    let (scene, peer, views) = (Scene::new(balls.mesh.clone()), trimesh(balls), balls.views());
    let (mut visible, mut listed) = (Visible::default(), Vec::new());
    for (name, kind) in [("billod octree", Kind::Octree), ("billod quadtree", Kind::Quadtree)] {
        let (tree, mut views) = (Tree::new(&scene, kind, Limits::default()), views.iter().cycle());
        group.bench_function(name, |bencher| {
            bencher.iter(|| tree.cull(views.next().unwrap(), u8::MAX, black_box(&mut visible)))
        });
    }
    let mut views = views.iter().cycle();
    group.bench_function("parry3d", |bencher| {
        bencher.iter(|| peer_cull(&peer, views.next().unwrap(), black_box(&mut listed)))
    });
}

fn peer_cull(peer: &TriMesh, frustum: &Frustum, listed: &mut Vec<u32>) {
    listed.clear();
    peer.bvh().traverse(|node| {
        let bounds = Aabb { min: node.mins().to_array().into(), max: node.maxs().to_array().into() };
        if frustum.test_box(bounds, frustum.all_planes()) == Containment::Outside {
            return TraversalAction::Prune;
        }
        listed.extend(node.leaf_data());
        TraversalAction::Continue
    });
}

/// Each iteration is one sweep, for its first contact.
fn sweeping(mut group: Group, balls: &Balls) {
    let (scene, peer) = (Scene::new(balls.mesh.clone()), trimesh(balls));
    let tree = Tree::new(&scene, Kind::Octree, Limits::default());
    let obstacles = Obstacles { scene: Some((&scene, &tree)), terrain: None };
    let sweeps = balls.sweeps();
    let mut next = sweeps.iter().cycle();
    group.bench_function("billod", |bencher| bencher.iter(|| obstacles.sweep(*next.next().unwrap())));
    let mut next = sweeps.iter().cycle();
    group.bench_function("parry3d", |bencher| {
        bencher.iter(|| {
            let Sweep { from, motion, radius } = *next.next().unwrap();
            let [from, motion] = [from, motion].map(|vector| Vector::from(vector.as_vec3().to_array()));
            let (ball, options) = (Ball::new(radius as f32), ShapeCastOptions::with_max_time_of_impact(1.0));
            cast_shapes(&Pose::from_translation(from), motion, &ball, &Pose::IDENTITY, Vector::ZERO, &peer, options)
        })
    });
}

fn trimesh(balls: &Balls) -> TriMesh {
    let positions = balls.mesh.vertices.iter().map(|vertex| vertex.position.to_array().into());
    TriMesh::new(positions.collect(), balls.mesh.triangles.clone()).unwrap()
}
