//! The way in for `fuzz/files.rs`.

use std::path::Path;

use glam::DVec3;

use crate::config::{Culling, Settings};
use crate::navigation::{Input, PathFile, Surroundings};
use crate::stream::file;
use crate::world::{Content, World};

/// Reads a file of any kind, uses what it holds and throws the result away.
pub fn read_any(path: &Path) {
    let mut settings = Settings::default();
    settings.memory.cache_size = 0.0;
    let extension = file::extension(path);
    if extension == "toml" {
        _ = settings.load(path).map(|()| settings.to_commented_toml());
        _ = PathFile::read(path)
            .and_then(|file| crate::world::Layers::default().locate_path(&file))
            .map(|path| path.frames(3).last());
        return;
    }
    if extension == "pmtiles" {
        _ = file::read(path).and_then(crate::formats::pmtiles::exercise);
    }
    // A compiled model is opened whole, and then with so little memory that it is streamed.
    let is_compiled = extension == "billod";
    for budget in [settings.memory.budget, 0.005].into_iter().take(1 + usize::from(is_compiled)) {
        settings.memory.budget = budget;
        settings.scene.overlay = true;
        let Ok(content) = Content::open(&[path.into()], &settings, &|_| ()) else { return };
        if content.layers.models().next().is_none() || !(is_compiled || extension == "plan") {
            return;
        }
        let mut world = World::headless(settings.clone(), content);
        for culling in [Culling::Octree, Culling::Bsp, Culling::Portal].repeat(2) {
            world.settings.scene.culling = culling;
            _ = world.settle();
            world.layers().pick(world.camera.eye, world.camera.forward());
            world.camera.eye = world.camera.eye.lerp(world.layers().bounds().centre(), 0.6);
        }
        world.settings.walk.walking = true;
        _ = world.step(&Input { movement: DVec3::Z, ..Default::default() }, 0.1);
    }
}
