//! The way in for `fuzz/files.rs`.

use std::path::Path;
use std::sync::Arc;

use glam::DVec3;

use super::{CameraPath, Content, Input, World};
use crate::config::{Culling, Settings};
use crate::stream::file;

/// Reads a file of any kind, uses what it holds and throws the result away.
pub fn read_any(path: &Path) {
    let mut settings = Settings::default();
    settings.memory.cache_size = 0.0;
    let extension = file::extension(path);
    if extension == "toml" {
        _ = settings.load(path).map(|()| settings.to_commented_toml());
        _ = CameraPath::read(path).map(|path| path.frames(3).last());
        return;
    }
    // A compiled model is opened whole, and then with so little memory that it is streamed.
    let is_compiled = extension == "billod";
    for budget in [settings.memory.budget, 0.005].into_iter().take(1 + usize::from(is_compiled)) {
        (settings.memory.budget, settings.scene.overlay) = (budget, true);
        let Ok(content) = Content::open(&[path.into()], &settings, &|_| ()) else { return };
        if content.model.is_none() || !(is_compiled || extension == "plan") {
            return;
        }
        let mut world = World::new(settings.clone(), Arc::new(|| ()));
        world.show(content);
        world.aim(None, None);
        for culling in [Culling::Octree, Culling::Bsp, Culling::Portal].repeat(2) {
            world.settings.scene.culling = culling;
            _ = (world.settle(), world.pick(world.size.as_dvec2() / 2.0));
            let [low, high] = world.content.bounds(1.0);
            world.camera.eye = world.camera.eye.lerp(low.midpoint(high), 0.6);
        }
        world.settings.walk.walking = true;
        _ = world.step(&Input { movement: DVec3::Z, ..Default::default() }, 0.1);
    }
}
