//! The list of layers as the user arranges it: in order, with some hidden.

use std::path::PathBuf;

use super::{Content, Layer, LayerData};
use crate::config::Settings;
use crate::formats::FileError;
use crate::formats::any_model::is_model;
use crate::formats::tiled::Events;
use crate::formats::vector::is_vector;
use crate::stream::url::is_url;

#[derive(Clone)]
pub struct Stacked {
    pub layer: Layer,
    pub is_shown: bool,
}

/// What it takes to open a layer again.
#[derive(Clone, Debug, PartialEq)]
pub struct LayerEntry {
    /// None for one of the demo's.
    pub files: Vec<PathBuf>,
    pub is_shown: bool,
    /// Whether it is [the origin](Content::is_origin), though another of its kind is listed before it.
    pub is_origin: bool,
}

impl LayerEntry {
    /// For files that have not been opened yet, which may make several layers.
    pub fn of(files: Vec<PathBuf>) -> Self {
        Self { files, is_shown: true, is_origin: false }
    }

    fn in_opening_order(entries: &[Self]) -> impl Iterator<Item = &Self> {
        let (origins, others): (Vec<_>, Vec<_>) = entries.iter().partition(|entry| entry.is_origin);
        origins.into_iter().chain(others)
    }

    /// In the order to open them in.
    pub fn files_of(entries: &[Self]) -> Vec<PathBuf> {
        Self::in_opening_order(entries).flat_map(|entry| entry.files.clone()).collect()
    }

    fn names(&self, layer: &Layer) -> bool {
        self.files[..] == layer.files[..] || self.files.iter().any(|file| layer.files.contains(file))
    }
}

impl Content {
    /// Each entry's models make a layer of their own.
    pub fn open_entries(entries: &[LayerEntry], settings: &Settings, events: &Events) -> Result<Self, FileError> {
        let mut models = Vec::new();
        for entry in LayerEntry::in_opening_order(entries) {
            models.push(models_among(&entry.files)?);
        }
        let later: Vec<_> = models.into_iter().filter(|files| !files.is_empty()).skip(1).collect();
        let mut files = LayerEntry::files_of(entries);
        for model in later.iter().flatten() {
            // Only one mention, since the first entry may name it too.
            if let Some(place) = files.iter().rposition(|file| file == model) {
                files.remove(place);
            }
        }
        let mut content = Self::open_with(&files, settings, events)?;
        for files in later {
            content.add_models(&files, settings, events)?;
        }
        content.arrange(entries);
        Ok(content)
    }

    /// With more files. Models and routes are added as they are, but a terrain may join a mosaic or lift a model, so for one of
    /// those all is read again.
    pub fn extended(mut self, files: &[PathBuf], settings: &Settings, events: &Events) -> Result<Self, FileError> {
        if models_among(files)? == files {
            return self.add_models(files, settings, events).map(|()| self);
        }
        if self.layers.ground().is_some() && files.iter().all(|file| is_vector(file) && !is_url(file)) {
            self.open_vectors(files, settings, events.progress)?;
            self.files.extend_from_slice(files);
            return Ok(self);
        }
        let mut entries = self.entries();
        entries.push(LayerEntry::of(files.into()));
        Self::open_entries(&entries, settings, events)
    }

    /// The hidden layers take part, since a model is placed by the terrain.
    fn add_models(&mut self, files: &[PathBuf], settings: &Settings, events: &Events) -> Result<(), FileError> {
        let entries = self.entries();
        let mut stack = self.stack();
        stack.sort_by_key(|stacked| !self.is_origin(&stacked.layer));
        self.restack(stack.into_iter().map(|stacked| Stacked { is_shown: true, ..stacked }).collect());
        self.open_models(files, settings, events.progress)?;
        self.files.extend_from_slice(files);
        self.arrange(&entries);
        Ok(())
    }

    /// Every layer, from the bottom up.
    pub fn stack(&self) -> Vec<Stacked> {
        let mut stack: Vec<_> =
            self.layers.0.iter().map(|layer| Stacked { layer: layer.clone(), is_shown: true }).collect();
        for (place, layer) in &self.hidden {
            stack.insert(stack.len().min(*place), Stacked { layer: layer.clone(), is_shown: false });
        }
        stack
    }

    /// `X,Y,Z` keep their meaning, whatever is hidden or moved.
    pub fn restack(&mut self, stack: Vec<Stacked>) {
        self.layers.0.clear();
        self.layers.set_insets([]);
        self.hidden.clear();
        for (place, Stacked { layer, is_shown }) in stack.into_iter().enumerate() {
            if is_shown { self.layers.0.push(layer) } else { self.hidden.push((place, layer)) }
        }
    }

    /// Whether it was the first of its kind to be opened. That terrain's grid gives `X,Y,Z`, and that model is the one
    /// that the settings place.
    pub fn is_origin(&self, layer: &Layer) -> bool {
        let all = self.layers.0.iter().chain(self.hidden.iter().map(|(_, layer)| layer));
        let alike = all.filter(|other| are_alike(layer, other));
        let first = alike.min_by_key(|other| self.files.iter().position(|file| other.files.contains(file)));
        first.is_some_and(|first| first.files == layer.files)
    }

    /// Whether it is shown or not.
    pub fn first_terrain(&self) -> Option<Layer> {
        let mut all = self.stack().into_iter().map(|stacked| stacked.layer);
        all.find(|layer| matches!(layer.data, LayerData::Terrain(_)) && self.is_origin(layer))
    }

    pub fn entries(&self) -> Vec<LayerEntry> {
        let stack = self.stack();
        let entry = |(place, Stacked { layer, is_shown }): (usize, &Stacked)| LayerEntry {
            files: layer.files.to_vec(),
            is_shown: *is_shown,
            is_origin: self.is_origin(layer) && stack[..place].iter().any(|below| are_alike(layer, &below.layer)),
        };
        stack.iter().enumerate().map(entry).collect()
    }

    /// Orders and hides the layers as the entries say. Those that none names go on top.
    pub fn arrange(&mut self, entries: &[LayerEntry]) {
        let mut rest = self.stack();
        let mut stack = Vec::new();
        for entry in entries {
            // The demo's layers have no files to tell them apart, so each of its entries takes one.
            let most = if entry.files.is_empty() { 1 } else { usize::MAX };
            let named = rest.extract_if(.., |stacked| entry.names(&stacked.layer)).take(most);
            stack.extend(named.map(|stacked| Stacked { is_shown: entry.is_shown, ..stacked }));
        }
        stack.append(&mut rest);
        self.restack(stack);
    }
}

fn are_alike(a: &Layer, b: &Layer) -> bool {
    std::mem::discriminant(&a.data) == std::mem::discriminant(&b.data)
}

fn models_among(files: &[PathBuf]) -> Result<Vec<PathBuf>, FileError> {
    let mut models = Vec::new();
    for file in files {
        // What a URL holds is not known until it is opened.
        if !is_url(file) && is_model(file)? {
            models.push(file.clone());
        }
    }
    Ok(models)
}

#[cfg(test)]
mod tests {
    use glam::dvec3;

    use super::*;
    use crate::world::World;

    #[test]
    fn a_model_that_two_entries_name_makes_two_layers_and_nothing_else() {
        let folder = tempfile::tempdir().unwrap();
        let model = folder.path().join("a.obj");
        std::fs::write(&model, "v 0 0 0\nv 1 0 0\nv 0 1 1\nf 1 2 3\n").unwrap();
        let (entries, events) = (vec![LayerEntry::of(vec![model]); 2], Events { progress: &|_| (), preview: None });
        let layers = Content::open_entries(&entries, &Settings::default(), &events).unwrap().layers;
        assert_eq!((layers.0.len(), layers.models().count()), (2, 2));
    }

    #[test]
    fn points_keep_their_meaning_however_the_terrains_are_arranged_and_their_places_when_the_first_goes() {
        let folder = tempfile::tempdir().unwrap();
        let [coarse, fine] =
            [("coarse.asc", 1.0, 0.01, 100), ("fine.asc", 1.02, 0.001, 300)].map(|(name, west, cell, height)| {
                let heights = format!("{height} ").repeat(100);
                let text = format!("ncols 10\nnrows 10\nxllcenter {west}\nyllcenter 42.05\ncellsize {cell}\n{heights}");
                std::fs::write(folder.path().join(name), text).unwrap();
                std::fs::write(folder.path().join(name).with_extension("prj"), "EPSG:4326\n").unwrap();
                folder.path().join(name)
            });
        let (settings, events) = (Settings::default(), Events { progress: &|_| (), preview: None });
        let open = |entries: &[LayerEntry]| Content::open_entries(entries, &settings, &events).unwrap();
        let mut content = open(&[LayerEntry::of(vec![coarse.clone()])])
            .extended(std::slice::from_ref(&fine), &settings, &events)
            .unwrap();
        let place = crate::geo::Place { latitude: 42.055, longitude: 1.025 };
        let point = content.layers.earth().point(place, 0.0).unwrap();

        let mut stack = content.stack();
        stack[0].is_shown = false;
        stack.reverse();
        content.restack(stack);
        let entries = content.entries();
        assert_eq!(
            entries,
            [LayerEntry::of(vec![fine]), LayerEntry { files: vec![coarse], is_shown: false, is_origin: true }]
        );
        for content in [&content, &open(&entries)] {
            assert_eq!((content.entries(), content.layers.earth().point(place, 0.0)), (entries.clone(), Some(point)));
            let heights = [point, dvec3(100.0, 0.0, 100.0)].map(|point| content.layers.read_ground_height(point));
            assert_eq!(heights.map(|height| height.map(f64::round)), [Some(300.0), None]);
        }

        let mut world = World::headless(settings.clone(), content);
        let old = world.earth().clone();
        world.camera.eye = point;
        world.show(open(&entries[..1]));
        assert!(world.keep_places(&old, &mut []));
        assert!(world.camera.eye.distance(world.earth().point(place, 0.0).unwrap()) < 0.1);
    }
}
