//! `billod info`: what a file holds.

use std::path::{Path, PathBuf};

use serde_json::{Value, json};

use super::with_progress;
use crate::app::options::Options;
use crate::app::{Failure, print, report};
use crate::config::Settings;
use crate::formats::any_model::{OpenedModel, is_model};
use crate::formats::elevation::pyramid::{Pyramid, PyramidHead};
use crate::formats::model::Model;
use crate::formats::{FileError, elevation, tiled, vector};
use crate::geometry::WorldBox;
use crate::stream::file::printable;
use crate::stream::url::shown;
use crate::vector::{Shape, bounds, place};
use crate::world::{LocalFile, Named, NamedImage};

/// Of a file's features, materials or objects, unless it is described as JSON.
const MOST_NAMES: usize = 8;

#[derive(clap::Args)]
pub struct Info {
    #[arg(value_name = "FILE", required = true)]
    files: Vec<PathBuf>,
    /// Print JSON
    #[arg(long)]
    json: bool,
}

/// What the files of one layer hold.
enum Contents {
    Terrain(Box<tiled::Description>),
    Heights(Box<Pyramid<f32>>),
    Imagery,
    Other,
}

impl Info {
    pub fn run(&self, options: &Options) -> Result<(), Failure> {
        let settings = options.settings()?;
        let (mut layers, mut local) = (Vec::new(), Vec::new());
        for name in &self.files {
            match with_progress("Fetching", |progress| Named::open(name, true, &settings, progress))? {
                Named::File(file) => local.push(file),
                Named::Heights(pyramid) => layers.push((vec![name.clone()], Contents::Heights(pyramid))),
                Named::Photograph(name) => layers.push((vec![name], Contents::Imagery)),
            }
        }
        let files = Vec::from_iter(local.iter().map(|file| file.path().to_owned()));
        let (mut rasters, mut others) = (Vec::new(), Vec::new());
        for file in files.iter().filter(|file| !vector::is_companion(file, &files)) {
            let list = if is_model(file)? || vector::is_vector(file) { &mut others } else { &mut rasters };
            list.push(file.clone());
        }
        if !rasters.is_empty() {
            let terrains = tiled::describe_all(&rasters, &settings.elevation, &settings.memory.for_tiles());
            let terrains = terrains.map_err(|error| LocalFile::blame(&local, error))?;
            layers.extend(terrains.into_iter().map(|(files, terrain)| (files, Contents::Terrain(terrain.into()))));
        }
        layers.extend(others.into_iter().map(|file| (vec![file], Contents::Other)));

        let are_several = layers.len() > 1;
        let mut objects = Vec::new();
        for (number, (files, contents)) in layers.into_iter().enumerate() {
            let name = |path: &PathBuf| shown(&LocalFile::name_among(&local, path)).display().to_string();
            let names = Vec::from_iter(files.iter().map(name));
            if are_several && !self.json {
                print(format_args!("{}file      {}", if number > 0 { "\n" } else { "" }, first_of(&names, 1)))?;
            }
            let mut object = match contents {
                Contents::Terrain(terrain) => self.terrain(*terrain, &settings)?,
                Contents::Heights(pyramid) => self.heights(&pyramid, &settings)?,
                Contents::Imagery => self.imagery(&files[0], &settings)?,
                Contents::Other if vector::is_vector(&files[0]) => self.vector(&files[0])?,
                Contents::Other => self.model(&files[0], &settings)?,
            };
            if are_several {
                object["files"] = names.into();
            }
            objects.push(object);
        }
        let all = if are_several { json!({ "kind": "layers", "layers": objects }) } else { objects.remove(0) };
        if self.json { print(format_args!("{all:#}")) } else { Ok(()) }
    }

    /// Prints it, or returns it as JSON.
    fn vector(&self, file: &Path) -> Result<Value, Failure> {
        let vector::OpenedFeatures { features, assumptions, warnings, .. } = vector::read(file, &|_| ())?;
        warnings.iter().for_each(|warning| report("warning", warning));
        let [low, high] = bounds(features.vertices()).unwrap_or_default();
        let names = Vec::from_iter(features.list.iter().filter_map(|feature| feature.name.as_deref()));
        let (vertices, length) = (features.vertices().count(), features.length());
        if self.json {
            return Ok(json!({
                "kind": "vector",
                "points": features.count(Shape::Point),
                "lines": features.count(Shape::Line),
                "areas": features.count(Shape::Area),
                "vertices": vertices,
                "length": length,
                "bounds": [low, high],
                "degrees": features.is_in_degrees,
                "names": names,
                "assumptions": assumptions,
                "warnings": warnings,
            }));
        }
        print(format_args!("vector    {}; {vertices} vertices", features.summary()))?;
        match features.is_in_degrees {
            true => print(format_args!("bounds    {} to {}", place(low), place(high)))?,
            false => print(format_args!("bounds    {low:.3} to {high:.3}"))?,
        }
        if let Some(length) = length.filter(|&length| length > 0.0) {
            print(format_args!("length    {:.3} km", length / 1000.0))?;
        }
        if !names.is_empty() {
            print(format_args!("names     {}", first_of(&names, MOST_NAMES)))?;
        }
        print_assumptions(&assumptions)?;
        Ok(Value::Null)
    }

    /// Prints it, or returns it as JSON.
    fn model(&self, file: &Path, settings: &Settings) -> Result<Value, Failure> {
        let opened = OpenedModel::open(file, settings.model.up, settings.model.wall_height, 0, &|_| ())?;
        let Model { scene, assumptions, warnings, .. } = &opened.model;
        warnings.iter().for_each(|warning| report("warning", warning));
        let (triangles, area) = (opened.triangle_count(), opened.area());
        let WorldBox { min: low, max: high } = WorldBox::at(scene.origin(), opened.bounds());
        let materials = Vec::from_iter(scene.materials().iter().map(|material| material.name.as_str()));
        let objects = Vec::from_iter(scene.objects().names.iter().map(|name| &**name));
        if self.json {
            return Ok(json!({
                "kind": "scene",
                "triangles": triangles,
                "area": area,
                "bounds": [low, high],
                "materials": scene.materials().len(),
                "material_names": materials,
                "object_names": objects,
                "textures": opened.textures.len(),
                "degenerate_faces": scene.degenerate_faces(),
                "assumptions": assumptions,
                "warnings": warnings,
            }));
        }
        print(format_args!("scene     {triangles} triangles, {area:.3} m²"))?;
        print(format_args!("bounds    {low:.3} to {high:.3}"))?;
        print(format_args!("surfaces  {} materials, {} textures", scene.materials().len(), opened.textures.len()))?;
        for (heading, names) in [("materials", materials), ("objects", objects)] {
            if !names.is_empty() {
                let quoted = Vec::from_iter(names.iter().map(|name| format!("\"{name}\"")));
                print(format_args!("{heading:10}{}", first_of(&quoted, MOST_NAMES)))?;
            }
        }
        print_assumptions(assumptions)?;
        Ok(Value::Null)
    }

    /// As [`Self::model`]. Only the coarsest level is read.
    fn heights(&self, pyramid: &Pyramid<f32>, settings: &Settings) -> Result<Value, Failure> {
        let (head, mut assumptions) = (&pyramid.head, pyramid.assumptions());
        let overview = with_progress("Fetching", |progress| pyramid.overview(progress))?;
        let mut summary = overview.summary().ok_or_else(|| Failure::Work("every sample is a void".into()))?;
        let grid = pyramid.full_grid().unwrap_or(head.grid);
        summary.voids =
            (summary.voids as f64 / overview.heights.len() as f64 * grid.size.as_dvec2().element_product()) as usize;
        assumptions
            .push(format!("The heights and voids are judged from {}, since no more is read.", head.levels[0].name));
        let source = self.source(head)?;
        let mut object = self.terrain(
            tiled::Description { grid, definition: head.definition.clone(), summary, assumptions },
            settings,
        )?;
        object["source"] = source;
        Ok(object)
    }

    /// As [`Self::model`].
    fn imagery(&self, name: &Path, settings: &Settings) -> Result<Value, Failure> {
        match with_progress("Fetching", |progress| NamedImage::open(name, settings, progress))? {
            NamedImage::Pyramid(imagery) => {
                let source = self.source(&imagery.pyramid.head)?;
                if !self.json {
                    print("imagery   to drape on a terrain with --texture")?;
                }
                Ok(json!({ "kind": "imagery", "source": source }))
            }
            NamedImage::File(_) => {
                Err(FileError::new(name, "this is a picture").advise("Drape it with --texture").into())
            }
        }
    }

    /// Prints it, unless JSON is wanted, and returns it as that.
    fn source(&self, head: &PyramidHead) -> Result<Value, Failure> {
        if !self.json {
            print(format_args!("source    {}", head.kind))?;
            head.attribution.iter().try_for_each(|credit| print(format_args!("credit    {}", printable(credit))))?;
        }
        Ok(json!({ "kind": head.kind, "attribution": head.attribution }))
    }

    /// As [`Self::model`].
    fn terrain(&self, mut read: tiled::Description, settings: &Settings) -> Result<Value, Failure> {
        let (grid, summary) = (read.grid, read.summary);
        let centre = grid.crs(&read.definition).zip(grid.map).and_then(|(crs, map)| crs.place(map.middle(grid.size)));
        let mapped = elevation::MappedGrid { grid, definition: read.definition };
        for texture in &settings.look.texture {
            match with_progress("Fetching", |progress| NamedImage::open(texture, settings, progress))? {
                NamedImage::Pyramid(imagery) => _ = imagery.pyramid.touched(std::slice::from_ref(&mapped))?,
                NamedImage::File(file) => read.assumptions.extend(elevation::describe_drape(file.path(), &mapped)?),
            }
        }
        if self.json {
            return Ok(json!({
                "kind": "terrain",
                "width": grid.size.x,
                "height": grid.size.y,
                "spacing": grid.spacing,
                "centre": centre.map(|place| json!({ "latitude": place.latitude, "longitude": place.longitude })),
                "min": summary.min,
                "max": summary.max,
                "mean": summary.mean,
                "voids": summary.voids,
                "assumptions": read.assumptions,
            }));
        }
        let extent = grid.extent();
        print(format_args!("terrain   {} × {} samples, {} voids", grid.size.x, grid.size.y, summary.voids))?;
        print(format_args!("spacing   {:.3} m east, {:.3} m south", grid.spacing.x, grid.spacing.y))?;
        print(format_args!("extent    {:.1} × {:.1} m", extent.x, extent.y))?;
        centre.into_iter().try_for_each(|place| print(format_args!("centre    {place}")))?;
        print(format_args!("heights   {:.2} to {:.2} m, mean {:.3} m", summary.min, summary.max, summary.mean))?;
        print_assumptions(&read.assumptions)?;
        Ok(Value::Null)
    }
}

/// The first few names, and a count of the rest.
fn first_of(names: &[impl AsRef<str>], most: usize) -> String {
    let first = Vec::from_iter(names.iter().take(most).map(|name| printable(name.as_ref()))).join(", ");
    if names.len() > most { format!("{first} and {} more", names.len() - most) } else { first }
}

fn print_assumptions(assumptions: &[String]) -> Result<(), Failure> {
    assumptions.iter().try_for_each(|assumption| print(format_args!("assumed   {assumption}")))
}
