//! The options that every command shares, and the layers of settings that they make.

use std::path::PathBuf;

use clap::Args;
use toml::Value;

use super::Failure;
use super::lessons::Lesson;
use crate::config::guide::SettingKind;
use crate::config::{Change, Settings, guide, typed};
use crate::formats::elevation::pyramid::shareable;
use crate::geo::Position;
use crate::navigation::Aim;
use crate::stream::url::without_keys;
use crate::world::Layers;
use crate::world::project::Project;

/// Declares the options that are short for `--set`, each named as its setting is.
macro_rules! shorthands {
    ($($heading:literal $name:ident $value:literal $help:literal,)*) => {
        #[derive(Args, Clone, Default)]
        struct Shorthands {
            $(
                #[arg(long, global = true, allow_hyphen_values = true, value_name = $value, help = $help, help_heading = $heading)]
                $name: Option<String>,
            )*
        }

        impl Shorthands {
            const NAMES: &[&str] = &[$(stringify!($name)),*];

            fn given(&self) -> impl Iterator<Item = (&str, &str)> {
                Self::NAMES.iter().zip([$(&self.$name),*]).filter_map(|(&name, text)| Some((name, text.as_deref()?)))
            }
        }
    };
}

shorthands! {
    "View" fov "DEGREES" "Vertical field of view [default: 60]",
    "View" size "WxH" "Image or window size [default: 1280x720]",
    "View" projection "NAME" "perspective, orthographic, or for render also panorama or map [default: perspective]",
    "View" dpi "N" "Pixels to an inch: stored in the image, and lines and text keep their size on paper",
    "View" pixel_error "PX" "Allowed error on screen; 0 is full detail [default: 1]",
    "View" culling "MODE" "auto, none, quadtree, octree, bsp or portal; bench also takes all [default: auto]",
    "View" quality "NAME" "draft, normal, or best for print [default: normal]",
    "View" style "STYLE" "natural, elevation, slope, hillshade, depth, test, nodes or facets [default: natural]",
    "View" exaggeration "F" "Vertical scale of the terrain [default: 1]",
    "View" texture_opacity "F[,F...]" "From 0 to 1, for each --texture in turn [default: 1]",
    "View" time "TIME" "Put the sun where it stands then, such as 2027-06-21T07:00+02:00",
    "Placing a model" at "POINT" "Where the middle of its base stands [default: its own coordinates, else the terrain's middle]",
    "Placing a model" scale "F" "Multiplies its size [default: 1]",
    "Placing a model" rotate "DEGREES" "Turns it clockwise, as seen from above [default: 0]",
    "Meshes" max_error "METRES" "No sample is farther than this from the mesh [default: 1/1000 of the relief]",
    "Meshes" max_triangles "N" "In place of --max-error: the least error that fits in so many",
    "Meshes" print_width "MM" "Write a solid in millimetres, so wide from west to east",
    "Meshes" print_base "MM" "Its thickness under the lowest ground [default: 3]",
    "Reading" crop "CORNER,CORNER" "Part of the terrain: 42.6N,1.3E,42.7N,1.5E, or X0,Z0,X1,Z1 [default: all]",
    "Reading" up "y|z" "A model's up axis [default: by its format and coordinates]",
    "Reading" spacing "M[,M]" "Distance between samples [default: the file's, else 1]",
    "Reading" height_range "MIN,MAX" "Metres for the lowest and highest possible value of a unitless heightmap",
    "Reading" height_scale "M" "Metres per stored unit",
    "Reading" encoding "NAME" "How an image holds heights, such as terrain-rgb or terrarium",
    "Reading" band "N" "The band or channel that holds the heights, from 1",
    "Reading" nodata "VALUE" "The stored value that marks a void",
    "Reading" raw_width "N" "Samples in a row of a headerless file",
    "Reading" raw_type "TYPE" "Their type, such as u16 or f32",
    "Reading" byte_order "ORDER" "Their byte order, little or big",
}

#[derive(Args, Clone, Default)]
pub(super) struct Options {
    /// Camera position: X,Y,Z in metres, or a place such as 42.6669N,1.3978E with any ,HEIGHT or ,+ABOVE_GROUND [default: a good view]
    #[arg(long, global = true, allow_hyphen_values = true, value_name = "POINT", value_parser = position, help_heading = "View")]
    pub eye: Option<Position>,
    /// The point that the camera looks at
    #[arg(long, global = true, allow_hyphen_values = true, value_name = "POINT", value_parser = position, help_heading = "View")]
    look_at: Option<Position>,
    /// In place of --look-at: clockwise from true north
    #[arg(long, global = true, allow_hyphen_values = true, value_name = "DEGREES", value_parser = Aim::parse_heading, help_heading = "View")]
    heading: Option<f64>,
    /// In place of --look-at: up from level
    #[arg(long, global = true, allow_hyphen_values = true, value_name = "DEGREES", value_parser = Aim::parse_pitch, help_heading = "View")]
    pitch: Option<f64>,
    /// A camera path to fly, or a track to follow
    #[arg(long, global = true, value_name = "PATH", help_heading = "View")]
    pub path: Option<PathBuf>,
    /// Image to drape on the terrain: a file, a URL or a {z}/{x}/{y} template. Give it several times for more, with the later ones on top
    #[arg(long, global = true, value_name = "IMAGE", help_heading = "View")]
    texture: Vec<String>,
    /// A guided lesson, in place of files: height-test, normal-test, quadtree, octree, bsp or portals
    #[arg(long, global = true, value_name = "NAME", value_parser = Lesson::named, help_heading = "View")]
    pub lesson: Option<&'static Lesson>,
    #[command(flatten)]
    shorthands: Shorthands,
    /// Settings to lay over the user's billod/config.toml
    #[arg(long, global = true, value_name = "FILE", help_heading = "Settings")]
    config: Option<PathBuf>,
    /// Leave out the user's billod/config.toml
    #[arg(long, global = true, help_heading = "Settings")]
    no_config: bool,
    /// Any setting that `billod config` lists, such as look.contours=true
    #[arg(long, global = true, value_name = "KEY=VALUE", help_heading = "Settings")]
    set: Vec<String>,
    /// A project's settings, which go over the config files and under the options.
    #[arg(skip)]
    project: Vec<Change>,
}

/// What the config files and the options come to.
#[derive(Default)]
pub(super) struct Configuration {
    pub settings: Settings,
    /// The defaults and the config files, without the options.
    pub saved: Settings,
    pub has_files: bool,
}

pub(super) const TIME_NEEDS_A_PLACE: &str =
    "--time needs a terrain with a known place on the Earth; set light.sun_azimuth and light.sun_elevation instead";

fn position(text: &str) -> Result<Position, String> {
    typed::position(&[text])
}

fn as_pair((key, value): &(&str, &str)) -> String {
    format!("{key}={value}")
}

impl Options {
    fn user_config(&self) -> Option<PathBuf> {
        dirs::config_dir().filter(|_| !self.no_config).map(|folder| folder.join("billod").join("config.toml"))
    }

    /// These options less any `--culling all`, and whether that was given.
    pub fn without_culling_all(&self) -> (Self, bool) {
        let mut options = self.clone();
        let was_given = options.shorthands.culling.take_if(|mode| mode.eq_ignore_ascii_case("all")).is_some();
        (options, was_given)
    }

    /// Whether an option that is short for a setting was given.
    pub fn gives(&self, name: &str) -> bool {
        name == "texture" && !self.texture.is_empty() || self.shorthands.given().any(|(given, _)| given == name)
    }

    /// Whether the picture's size was typed, and not left to a config file or a project.
    pub fn gives_size(&self) -> bool {
        let mut keys = self.set.iter().filter_map(|pair| guide::find(pair.split_once('=')?.0).ok());
        self.gives("size") || keys.any(|setting| setting.key() == "window.size")
    }

    pub fn aim(&self) -> Aim {
        Aim { eye: self.eye, look_at: self.look_at, heading: self.heading, pitch: self.pitch }
    }

    /// Some options need what only the files can have.
    pub fn check_layers(&self, layers: &Layers) -> Result<(), Failure> {
        let unmet = self.shorthands.given().find_map(|(name, _)| match name {
            "time" if !layers.earth().keeps_time() => Some(TIME_NEEDS_A_PLACE.into()),
            "at" | "scale" | "rotate" if layers.models().all(|(layer, _)| layer.files.is_empty()) => {
                Some(format!("--{name} places a model; name one among the files"))
            }
            _ => None,
        });
        unmet.map_or(Ok(()), |cause| Err(Failure::Usage(cause)))
    }

    /// With other defaults, which hold unless these options or a change in a config file say otherwise.
    pub fn with_defaults(&self, defaults: &[(&str, &str)]) -> Result<Self, Failure> {
        let changes = self.settings()?.changes(&Settings::default());
        let kept = defaults.iter().filter(|(key, _)| changes.iter().all(|(setting, _)| setting.key() != *key));
        let set = kept.map(as_pair).chain(self.set.iter().cloned()).collect();
        Ok(Self { set, ..self.clone() })
    }

    /// As if each were given last with `--set`.
    pub fn with_settings(&self, settings: &[(&str, &str)]) -> Self {
        Self { set: self.set.iter().cloned().chain(settings.iter().map(as_pair)).collect(), ..self.clone() }
    }

    /// A lesson brings its own sample.
    pub fn check_files(&self, files: &[PathBuf]) -> Result<(), Failure> {
        if self.lesson.is_some() && !files.is_empty() {
            return Err(Failure::Usage("--lesson opens its own sample; leave out the files".into()));
        }
        Ok(())
    }

    pub fn with_project(&self, project: &Project) -> Self {
        Self { project: project.settings.clone(), ..self.clone() }
    }

    /// Whether or not they exist yet.
    pub fn config_files(&self) -> Vec<PathBuf> {
        self.user_config().into_iter().chain(self.config.clone()).collect()
    }

    pub fn settings(&self) -> Result<Settings, Failure> {
        Ok(self.configuration()?.settings)
    }

    pub fn configuration(&self) -> Result<Configuration, Failure> {
        if self.eye.is_some() && self.eye == self.look_at {
            return Err(Failure::Usage("--eye and --look-at are the same point; move one of them".into()));
        }
        if self.look_at.is_some() && self.aim().has_angles() {
            return Err(Failure::Usage("--heading and --pitch are in place of --look-at; give those or that".into()));
        }
        let files: Vec<_> =
            self.user_config().filter(|file| file.exists()).into_iter().chain(self.config.clone()).collect();
        let mut saved = Settings::default();
        files.iter().try_for_each(|file| saved.load(file))?;
        let mut settings = self.lesson.map_or_else(|| saved.clone(), |lesson| lesson.settings(&saved));
        settings.put_all(self.project.clone()).map_err(Failure::Work)?;
        for pair in &self.set {
            // The value is not repeated, since it may be a URL with a key.
            let no_value = || Failure::Usage(format!("--set {}: write it as KEY=VALUE", without_keys(pair)));
            let (key, text) = pair.split_once('=').ok_or_else(no_value)?;
            settings.set(key, text).map_err(|cause| Failure::Usage(format!("--set: {cause}")))?;
        }
        if !self.texture.is_empty() {
            guide::find("texture")
                .and_then(|texture| settings.set_items(texture, &self.texture))
                .map_err(Failure::Usage)?;
        }
        for (name, text) in self.shorthands.given() {
            settings
                .set(name, text)
                .map_err(|cause| Failure::Usage(format!("--{} {text}: {cause}", name.replace('_', "-"))))?;
        }
        let [images, opacities] = [settings.look.texture.len(), settings.look.texture_opacity.len()];
        if self.shorthands.texture_opacity.is_some() && opacities != images {
            let advice = "give one for each --texture, as in --texture-opacity 1,0.5";
            return Err(Failure::Usage(format!("--texture-opacity has {opacities} for {images} images; {advice}")));
        }
        Ok(Configuration { settings, saved, has_files: !files.is_empty() })
    }
}

/// The arguments that give a picture these settings, on top of the defaults. Others may see them.
pub(super) fn arguments_for(settings: &Settings) -> Vec<String> {
    // `--texture-opacity` needs one for each image.
    let mut settings = settings.clone();
    settings.look.set_drapes(settings.look.drape_list());

    let mut arguments = Vec::new();
    for (setting, value) in settings.changes(&Settings::default()) {
        // These leave the picture alone, and the window and `render` refuse some of the export's options.
        if ["keys", "export"].contains(&setting.section) || ["speed", "panel", "map"].contains(&setting.name) {
            continue;
        }
        if setting.name == "texture" {
            let names = settings.look.texture.iter().map(|path| shareable(path).display().to_string());
            arguments.extend(names.flat_map(|name| ["--texture".into(), name]));
            continue;
        }
        let text = match (setting.kind, value) {
            (_, None) => "auto".into(),
            (SettingKind::File, Some(Value::String(name))) => without_keys(&name).into_owned(),
            (_, Some(Value::String(text))) => text,
            (SettingKind::Names, Some(names)) => names.to_string(),
            (_, Some(Value::Array(items))) => items.iter().map(ToString::to_string).collect::<Vec<_>>().join(","),
            (_, Some(value)) => value.to_string(),
        };
        arguments.extend(match Shorthands::NAMES.contains(&setting.name) {
            true => [format!("--{}", setting.name.replace('_', "-")), text],
            false => ["--set".into(), format!("{}={text}", setting.key())],
        });
    }
    arguments
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_copied_view_has_no_keys_and_no_options_that_would_be_refused() {
        let mut settings = Settings::default();
        for (key, text) in [
            ("crop", "0,0,9,9"),
            ("max_error", "2"),
            ("texture", r#"["a.png", "b.png"]"#),
            ("texture_opacity", "0.5"),
            ("splat_map", "https://a.example/c.png?key=secret"),
        ] {
            settings.set(key, text).unwrap();
        }
        assert_eq!(
            arguments_for(&settings).join(" "),
            "--texture a.png --texture b.png --texture-opacity 0.5,1.0 --set look.splat_map=https://a.example/c.png?key=***"
        );
    }
}
