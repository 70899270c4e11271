//! Models beside `tobj`, `obvhs` and `parry3d`, on heaps of balls of 1,000 to 1,000,000 triangles.
//!
//! Inputs are made lazily, so that a filter skips their cost too.

mod balls;

use std::cell::LazyCell;
use std::hint::black_box;
use std::time::Duration;

use billod::collision::{Obstacles, Sweep};
use billod::formats::{Up, read_model, write_obj};
use billod::geometry::{Aabb, Containment, Frustum};
use billod::scene::Scene;
use billod::visibility::{Kind, Limits, Tree, Visible};
use criterion::measurement::WallTime;
use criterion::{BatchSize, BenchmarkGroup, Criterion, SamplingMode};
use obvhs::ploc::{PlocBuilder, PlocSearchDistance, SortPrecision};
use parry3d::math::{Pose, Vector};
use parry3d::partitioning::{BvhNode, TraversalAction};
use parry3d::query::{ShapeCastOptions, cast_shapes};
use parry3d::shape::{Ball, TriMesh};

use self::balls::Balls;

const TREES: [(&str, Kind); 2] = [("billod octree", Kind::Octree), ("billod quadtree", Kind::Quadtree)];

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
    let path = LazyCell::new(|| {
        let path = folder.path().join("balls.obj");
        write_obj(&path, &Scene::new(balls.mesh.clone())).unwrap();
        path
    });
    group.bench_function("billod", |bencher| {
        let path = path.as_path();
        bencher.iter(|| read_model(path, Up::Y, &|_| ()).unwrap());
    });
    // Its defaults leave positions, uvs and normals with separate indices, which is less work than billod does.
    group.bench_function("tobj", |bencher| {
        let path = path.as_path();
        bencher.iter(|| tobj::load_obj(path, &tobj::LoadOptions::default()).unwrap());
    });
}

/// billod starts from unsorted triangles, and obvhs from their ready-made boxes.
fn building(mut group: Group, balls: &Balls) {
    for (name, kind) in TREES {
        group.bench_function(name, |bencher| {
            bencher.iter_batched(
                || balls.mesh.clone(),
                |mesh| with_tree(Scene::new(mesh), kind),
                BatchSize::PerIteration,
            );
        });
    }
    let peer_box = |bounds: Aabb| obvhs::aabb::Aabb::new(bounds.min.to_array().into(), bounds.max.to_array().into());
    let boxes = LazyCell::new(|| Vec::from_iter(balls.triangles().map(Aabb::around).map(peer_box)));
    // The core of its `fastest_build` preset, without the passes that follow.
    group.bench_function("obvhs", |bencher| {
        let boxes = boxes.as_slice();
        let build = |indices| {
            PlocBuilder::with_capacity(boxes.len()).build(
                PlocSearchDistance::Minimum,
                boxes,
                indices,
                SortPrecision::U64,
                0,
            )
        };
        bencher.iter_batched(|| (0..boxes.len() as u32).collect(), build, BatchSize::PerIteration);
    });
}

/// Each iteration is one view. billod lists whole leaves, which are more triangles than parry3d's single boxes.
fn culling(mut group: Group, balls: &Balls) {
    let views = balls.views();
    let mut visible = Visible::default();
    let mut listed = Vec::new();
    for (name, kind) in TREES {
        let tree = LazyCell::new(|| with_tree(Scene::new(balls.mesh.clone()), kind).1);
        group.bench_function(name, |bencher| {
            let tree = &*tree;
            let mut views = views.iter().cycle();
            bencher.iter(|| tree.cull(views.next().unwrap(), u8::MAX, black_box(&mut visible)));
        });
    }
    let peer = LazyCell::new(|| trimesh(balls));
    group.bench_function("parry3d", |bencher| {
        let peer = &*peer;
        let mut views = views.iter().cycle();
        bencher.iter(|| peer_cull(peer, views.next().unwrap(), black_box(&mut listed)));
    });
}

/// With billod's own box test, and like billod it tests nothing below a node that is wholly inside.
fn peer_cull(peer: &TriMesh, frustum: &Frustum, listed: &mut Vec<u32>) {
    listed.clear();
    let mut inside: Option<BvhNode> = None;
    peer.bvh().traverse(|node| {
        if !inside.is_some_and(|inside| inside.contains(node)) {
            let bounds = Aabb { min: node.mins().to_array().into(), max: node.maxs().to_array().into() };
            match frustum.test_box(bounds, frustum.all_planes()) {
                Containment::Outside => return TraversalAction::Prune,
                Containment::Inside => inside = Some(*node),
                Containment::Crossing(_) => {}
            }
        }
        listed.extend(node.leaf_data());
        TraversalAction::Continue
    });
}

/// Each iteration is one sweep, for its first contact.
fn sweeping(mut group: Group, balls: &Balls) {
    let sweeps = balls.sweeps();
    let own = LazyCell::new(|| with_tree(Scene::new(balls.mesh.clone()), Kind::Octree));
    group.bench_function("billod", |bencher| {
        let obstacles = Obstacles { scene: Some((&own.0, &own.1)), terrain: None };
        let mut sweeps = sweeps.iter().cycle();
        bencher.iter(|| obstacles.sweep(*sweeps.next().unwrap()));
    });
    let peer = LazyCell::new(|| trimesh(balls));
    group.bench_function("parry3d", |bencher| {
        let peer = &*peer;
        let mut sweeps = sweeps.iter().cycle();
        bencher.iter(|| {
            let Sweep { from, motion, radius } = *sweeps.next().unwrap();
            let [from, motion] = [from, motion].map(|vector| Vector::from(vector.as_vec3().to_array()));
            let ball = Ball::new(radius as f32);
            let options = ShapeCastOptions::with_max_time_of_impact(1.0);
            cast_shapes(&Pose::from_translation(from), motion, &ball, &Pose::IDENTITY, Vector::ZERO, peer, options)
        });
    });
}

fn with_tree(scene: Scene, kind: Kind) -> (Scene, Tree) {
    let tree = Tree::new(&scene, kind, Limits::default());
    (scene, tree)
}

fn trimesh(balls: &Balls) -> TriMesh {
    let positions = balls.mesh.vertices.iter().map(|vertex| vertex.position.to_array().into());
    TriMesh::new(positions.collect(), balls.mesh.triangles.clone()).unwrap()
}
