//! What each setting means and accepts. This one table checks values, writes the config file's
//! comments and makes the panel's controls.

use serde::de::{self, DeserializeOwned, value::StrDeserializer};
use toml::Value;

use super::control::Group::*;
use super::control::Needs::*;
use super::control::Slider::{Heights, Linear, Logarithmic};
use super::control::Start::*;
use super::control::{Control, Owner, Slider};
use super::keys::ActionRow;
use super::{Action, Chord, Culling, Draw, Settings, Style};
use crate::config::typed;
use crate::formats::colour_ramp::ColourRamp;
use crate::formats::elevation::{ByteOrder, Encoding, SampleType};
use crate::formats::model::Up;
use crate::visibility::indoor::Pivot;

#[derive(Clone, Copy)]
pub struct Setting {
    pub section: &'static str,
    pub name: &'static str,
    pub kind: SettingKind,
    pub help: &'static str,
    pub control: Control,
}

/// Ranges include both ends.
#[derive(Clone, Copy)]
pub enum SettingKind {
    Flag,
    Number(f64, f64),
    Whole(f64, f64),
    /// Two numbers. One stands for both.
    Pair(f64, f64),
    /// Two numbers, the lower first.
    Span,
    /// Two whole numbers.
    Size,
    Choice(fn() -> &'static [&'static str]),
    File,
    /// The function checks it, and gives its one spelling.
    Text(fn(String) -> Result<String, String>),
    /// One file, or a list.
    Files,
    /// A list of numbers from 0 to 1.
    Shares,
    /// Four numbers each.
    Planes,
    /// Of things in a file, exactly as it spells them.
    Names,
    Keys,
}

use SettingKind::*;

/// No height or distance in metres is larger.
pub const HUGE: f64 = 1e9;
/// The most that JPEG and GIF can hold.
pub const MAX_IMAGE_SIDE: f64 = 65_535.0;

/// Each row is a name, a kind, its help and its control. A row with no control gets a plain one, under Other.
macro_rules! sections {
    ($(($section:literal, &[$(($name:literal, $kind:expr, $help:literal $(, $control:expr)? $(,)?)),* $(,)?]),)*) => {
        &[$($(Setting {
            section: $section,
            name: $name,
            kind: $kind,
            help: $help,
            // The row's own control, if it has one, comes first.
            control: [$($control,)? Other.shows("")][0],
        },)*)*]
    };
}

fn uses_tree(settings: &Settings) -> bool {
    matches!(settings.scene.culling, Culling::Quadtree | Culling::Octree)
}

fn has_ramp(settings: &Settings) -> bool {
    matches!(settings.look.style, Style::Elevation | Style::Slope)
}

fn has_splat_map(settings: &Settings) -> bool {
    settings.look.style == Style::Natural && settings.look.splat_map.is_some()
}

fn uses_bsp(settings: &Settings) -> bool {
    settings.scene.culling == Culling::Bsp
}

#[rustfmt::skip]
const SETTINGS: &[Setting] = sections![
    ("detail", &[
        ("pixel_error", Number(0.0, 1000.0), "The largest error on screen, in pixels. 0 is full detail",
            Accuracy.shows("Largest error").unit(" px").slider(Logarithmic(0.25, 32.0))),
        ("height_test", Flag, "Split where the ground is too far from the mesh. This is what guarantees the pixel error",
            Splitting.shows("Height test").needs(Terrain)),
        ("normal_test", Flag, "Split near the eye, and farther out where the ground bends",
            Splitting.shows("Normal test").needs(Terrain)),
        ("near", Number(0.0, 2000.0), "Everything within this many sample spacings is at full detail",
            Splitting.shows("Full detail within").unit(" samples").slider(Logarithmic(1.0, 2000.0)).needs(Terrain).when(|all| all.detail.normal_test)),
        ("far", Number(0.0, 1e6), "How many sample spacings farther out a right-angled bend splits",
            Splitting.shows("Bends split within").unit(" samples").slider(Logarithmic(10.0, 1e5)).needs(Terrain).when(|all| all.detail.normal_test)),
        ("minimal_depth", Whole(0.0, 11.0), "Quadtree nodes shallower than this always split",
            Splitting.shows("Always split to depth").needs(Terrain)),
    ]),
    ("look", &[
        ("style", Choice(choices::<Style>), "What colours the ground. The last four show the mesh: its depth, the test that split it, its nodes and its triangles",
            Surface.shows("Style").wording(&[("depth", "Mesh depth"), ("test", "Splitting test")]).needs(Terrain)),
        ("draw", Choice(choices::<Draw>), "How triangles are drawn",
            Surface.shows("Draw as")),
        ("exaggeration", Number(0.01, 1000.0), "Multiplies the terrain's heights",
            Surface.shows("Height exaggeration").unit("×").slider(Logarithmic(0.1, 20.0)).needs(Terrain)),
        ("texture", Files, "An image to drape on the terrain, or a list of them with the later ones on top",
            Control::HIDDEN.owner(Owner::Files)),
        ("texture_opacity", Shares, "From 0 to 1, for each of those images in turn",
            Control::HIDDEN.owner(Owner::Files)),
        ("attribution", Text(Ok), "Whose data it is, printed at the foot of the picture with any credit that a source gives",
            Print.shows("Credit").off(At(0.0)).owner(Owner::Files).needs(TerrainFile)),
        ("voids", Choice(choices::<crate::terrain::Voids>), "What is shown and exported where ground encloses samples with no data",
            Surface.shows("Gaps in the data").needs(TerrainWithVoids)),
        ("mark_bridges", Flag, "Draw the ground that bridges a void a little greyer, so that it is not taken for a survey",
            Surface.shows("Mark bridged gaps").needs(TerrainWithVoids)),
        ("sides", Flag, "Give the terrain's edge sides, as of a block model",
            Surface.shows("Block sides").needs(Terrain)),
        ("contours", Flag, "Draw contour lines, with every fifth stronger",
            Surface.shows("Contour lines").needs(Terrain)),
        ("contour_interval", Number(0.001, 10_000.0), "Metres between contour lines. Unset, a round number that suits the relief",
            Surface.shows("Contours every").unit(" m").slider(Logarithmic(1.0, 1000.0)).auto(ContourInterval).needs(Terrain).when(|all| all.look.contours)),
        ("contour_labels", Flag, "Write their heights on the stronger contour lines",
            Surface.shows("Heights on contours").needs(Terrain).when(|all| all.look.contours)),
        ("water_level", Number(-HUGE, HUGE), "Flood the ground below this height, in metres",
            Landscape.shows("Water level").unit(" m").slider(Heights).off(ValleyFloor).needs(Terrain)),
        ("snow_line", Number(-HUGE, HUGE), "Where natural snow begins, in metres. Unset, it suits the place",
            Landscape.shows("Snow line").unit(" m").slider(Heights).auto(SnowLine).needs(Terrain).when(|all| all.look.style == Style::Natural)),
        ("tree_line", Number(-HUGE, HUGE), "Where natural forest ends, in metres. Unset, it suits the place",
            Landscape.shows("Tree line").unit(" m").slider(Heights).auto(TreeLine).needs(Terrain).when(|all| all.look.style == Style::Natural)),
        ("sea", Flag, "Show the sea where a terrain of the Earth plainly has one",
            Landscape.shows("Sea").needs(Terrain).when(|all| all.look.style == Style::Natural && all.look.water_level.is_none())),
        ("ramp", Text(|text| ColourRamp::parse(&text).map(|_| text)), "The elevation or slope style's colours, such as \"0 #2a6, 1500 orange, 100% white\"",
            Surface.shows("Own colours").needs(Terrain).when(has_ramp)),
        ("ramp_file", File, "The same, from a colour file of gdaldem, QGIS or GMT",
            Surface.shows("Colour file").needs(Terrain).when(has_ramp)),
        ("slope_classes", Text(|text| typed::angles(&text).map(|_| text)), "The degrees at which the slope style changes colour, such as \"30, 35, 40, 45\"",
            Surface.shows("Slope classes").needs(Terrain).when(|all| all.look.style == Style::Slope)),
        ("splat_map", File, "An image over the whole terrain, whose channels say where each material lies",
            Painting.shows("Splat map").off(At(0.0)).owner(Owner::Files).needs(Terrain).when(|all| all.look.style == Style::Natural)),
        ("splat_red", File, "What red paints: an image, or grass, forest, rock, scree, snow or sand. Unset, rock",
            Painting.shows("Red paints").needs(Terrain).when(has_splat_map)),
        ("splat_green", File, "What green paints. Unset, grass",
            Painting.shows("Green paints").needs(Terrain).when(has_splat_map)),
        ("splat_blue", File, "What blue paints. Unset, scree",
            Painting.shows("Blue paints").needs(Terrain).when(has_splat_map)),
        ("splat_alpha", File, "What alpha paints. Unset, snow",
            Painting.shows("Alpha paints").needs(Terrain).when(has_splat_map)),
        ("splat_size", Number(0.01, 8192.0), "The metres after which those images repeat",
            Painting.shows("Textures repeat every").unit(" m").needs(Terrain).when(has_splat_map)),
        ("blend_seconds", Number(0.0, 2.0), "How long a change of detail takes to fade in",
            Splitting.shows("Detail fades in over").unit(" s").needs(Terrain)),
    ]),
    ("light", &[
        ("time", Text(spelling::<crate::geo::Moment>), "Puts the sun where it stands then over a terrain on the Earth, as in 2027-06-21T07:00+02:00",
            Sun.shows("Date and time").off(At(0.0)).needs(MappedTerrain)),
        ("sun_azimuth", Number(0.0, 360.0), "Degrees clockwise from north",
            Sun.shows("Direction").unit("°").when(|all| all.light.time.is_none())),
        ("sun_elevation", Number(-90.0, 90.0), "Degrees above the horizon",
            Sun.shows("Height").unit("°").slider(Linear(-10.0, 90.0)).when(|all| all.light.time.is_none())),
        ("shadows", Flag, "Mountains and models cast shadows",
            Air.shows("Shadows")),
        ("valley_shading", Number(0.0, 2.0), "How much darker valleys are than ridges",
            Air.shows("Shade in valleys").unit("×").needs(Terrain)),
        ("haze", Number(0.0, 10.0), "How thick the air is",
            Air.shows("Haze").unit("×").needs(Terrain)),
        ("exposure", Number(-10.0, 10.0), "Stops to add to the exposure, which follows the sun and the sky by itself",
            Lens.shows("Exposure").unit(" stops").slider(Linear(-3.0, 3.0))),
        ("background", Choice(choices::<super::Background>), "What is shown where nothing else is",
            Lens.shows("Background")),
        ("floor", Flag, "With no terrain, models stand on a floor that takes their shadow",
            Air.shows("Shadow on a floor").needs(ModelFile).when(|all| all.light.shadows)),
        ("ambient_occlusion", Number(0.0, 2.0), "How much darker the corners of models are than their open faces",
            Air.shows("Shade in corners").unit("×").needs(Model)),
        ("channel", Choice(choices::<super::Channel>), "Show one channel of the models' materials, in place of lighting them",
            Surface.shows("Models show").needs(Model)),
        ("quality", Choice(choices::<super::Quality>), "The best adds supersampling, soft shadows and bounced light. A draft has no antialiasing or ambient occlusion",
            Accuracy.shows("Quality")),
    ]),
    ("earth", &[
        ("curved", Flag, "A terrain that has a place lies on its planet's ellipsoid",
            Planet.shows("Curved").needs(MappedTerrain)),
        ("refraction", Number(0.0, 1.0), "Light bends with this share of the Earth's curvature, which lifts distant ground",
            Planet.shows("Bending of light").needs(MappedTerrain).when(|all| all.earth.curved)),
    ]),
    ("vectors", &[
        ("line_scale", Number(0.1, 10.0), "Multiplies the width of the lines on the ground",
            Routes.shows("Line width").unit("×").slider(Logarithmic(0.3, 4.0)).needs(VectorFile)),
        ("labels", Flag, "Write the names of points",
            Routes.shows("Names").needs(VectorFile)),
        ("label_scale", Number(0.3, 10.0), "Multiplies the size of names, and of contours' heights",
            Routes.shows("Name size").unit("×").slider(Logarithmic(0.6, 3.0)).needs(VectorFile)),
        ("profile", Flag, "Show the longest line's length, ascent and profile on the picture",
            Routes.shows("Profile").needs(VectorFile)),
    ]),
    ("viewshed", &[
        ("observer", Text(spelling::<super::Point>), "Tint the ground by whether it is seen from here: X,Y,Z, or a place such as 42.6669N,1.3978E",
            Control::HIDDEN.owner(Owner::Files)),
        ("observer_height", Number(0.0, 1e5), "Metres from that point up to the observer's eye",
            Surface.shows("Observer's height").unit(" m").slider(Logarithmic(1.0, 500.0)).needs(Terrain).when(|all| all.viewshed.observer.is_some())),
    ]),
    ("scene", &[
        ("culling", Choice(choices::<Culling>), "How hidden triangles are found",
            Visibility.shows("Culling").wording(&[("bsp", "BSP"), ("portal", "Portals")]).needs(Model)),
        ("horizon", Flag, "Leave out terrain that nearer ridges hide",
            Visibility.shows("Skip ground behind ridges").needs(Terrain)),
        ("occlusion", Flag, "With auto culling on a software adapter, leave out triangles that nearer ones hide",
            Visibility.shows("Skip hidden triangles").needs(ModelOnSoftware).when(|all| all.scene.culling == Culling::Auto)),
        ("overlay", Flag, "Show the culling mode at work: nodes, planes or portals",
            Visibility.shows("Show culling at work").needs(Model)),
        ("explode", Number(0.0, 2.0), "Move the contents of the tree's nodes apart",
            Visibility.shows("Exploded view").unit("×").needs(Model).when(uses_tree)),
        ("planes_shown", Whole(1.0, 10.0), "How many levels of the BSP the overlay shows",
            Visibility.shows("Levels shown").needs(Model).when(|all| uses_bsp(all) && all.scene.overlay)),
    ]),
    ("cutaway", &[
        ("hide", Names, "Objects to leave out, by name. A name such as House also stands for House/Door", Control::HIDDEN.owner(Owner::Files)),
        ("isolate", Names, "Show only these objects", Control::HIDDEN.owner(Owner::Files)),
        ("hide_materials", Names, "Leave out the faces that have these materials", Control::HIDDEN.owner(Owner::Files)),
        ("section", Choice(choices::<super::scenes::BoxSide>), "The side of a model that a section plane cuts away",
            Section.shows("Cut away").off(At(0.0)).needs(Model).owner(Owner::Files)),
        ("section_depth", Number(0.0, 1.0), "How far in from that side the plane stands, as a share of the model",
            Section.shows("Depth of the cut").needs(Model).owner(Owner::Files).when(|all| all.cutaway.section.is_some())),
    ]),
    ("tree", &[
        ("depth", Whole(0.0, 30.0), "Quadtree and octree nodes this deep are leaves",
            Visibility.shows("Tree depth").slider(Linear(0.0, 16.0)).needs(Model).when(uses_tree)),
        ("node_size", Number(0.0, HUGE), "A cell this many metres wide is not split",
            Visibility.shows("Smallest cell").unit(" m").needs(Model).when(uses_tree)),
        ("leaf_triangles", Whole(1.0, HUGE), "A node with this many triangles is not split",
            Visibility.shows("Triangles in a leaf").needs(Model).when(uses_tree)),
    ]),
    ("bsp", &[
        ("pivot", Choice(choices::<Pivot>), "How a node chooses the face whose plane divides it",
            Visibility.shows("Dividing face").needs(Model).when(uses_bsp)),
        ("leaf_faces", Whole(1.0, HUGE), "A node with this many faces is a leaf",
            Visibility.shows("Faces in a leaf").needs(Model).when(uses_bsp)),
        ("max_depth", Whole(0.0, 120.0), "A node this deep is a leaf",
            Visibility.shows("Deepest level").slider(Slider::None).needs(Model).when(uses_bsp)),
        ("candidates", Whole(1.0, 1024.0), "How many faces a node tries as its pivot",
            Visibility.shows("Faces tried").slider(Slider::None).needs(Model).when(uses_bsp)),
        ("seed", Whole(0.0, HUGE), "For the random pivot",
            Visibility.shows("Random seed").needs(Model).when(|all| uses_bsp(all) && all.bsp.pivot == Pivot::Random)),
        ("planes", Planes, "The first levels' planes, each [a, b, c, d] for ax + by + cz = d in the model's coordinates",
            Control::HIDDEN),
    ]),
    ("camera", &[
        ("fov", Number(1.0, 170.0), "The vertical field of view, in degrees",
            Lens.shows("Field of view").unit("°").slider(Linear(10.0, 120.0))),
        ("far_plane", Number(1.0, HUGE), "Haze hides all beyond this many metres, and it is not drawn. Unset, there is no limit",
            Lens.shows("Limit of sight").unit(" m").slider(Logarithmic(10.0, 1e6)).off(Diagonal)),
        ("speed", Number(0.01, 100.0), "Flying speed, in heights above the ground per second. The wheel changes it while you move",
            Moving.shows("Speed").unit("×")),
        ("fast", Number(1.0, 100.0), "Multiplies the speed while Shift is held",
            Moving.shows("With Shift").unit("×")),
        ("slow", Number(0.01, 1.0), "Multiplies the speed while Alt is held",
            Moving.shows("With Alt").unit("×")),
        ("mouse_sensitivity", Number(0.01, 2.0), "Degrees per pixel dragged, at a 60° field of view",
            Moving.shows("Turn for each pixel").unit("°")),
        ("invert_mouse", Flag, "Drag up to look down",
            Moving.shows("Drag up to look down")),
        ("pitch_limit", Number(0.0, 90.0), "How far up or down the camera turns, in degrees",
            Moving.shows("Tilt up to").unit("°")),
        ("clearance", Number(0.001, 1000.0), "The camera flies at least this many metres above the ground",
            Moving.shows("Keep above the ground").unit(" m").slider(Logarithmic(0.1, 100.0)).needs(Terrain)),
    ]),
    ("picture", &[
        ("projection", Choice(choices::<super::Projection>), "Only `render` draws a panorama or a map. The window shows them in perspective and orthographic",
            Lens.shows("Projection").wording(&[("panorama", "Panorama, in render"), ("map", "Map, in render")])),
        ("view_height", Number(1e-6, HUGE), "Metres from the top of an orthographic view to its bottom. Unset, it follows the eye's distance",
            Lens.shows("Height of the view").unit(" m").slider(Logarithmic(1.0, 1e6)).auto(Diagonal)
                .when(|all| all.picture.projection == super::Projection::Orthographic)),
        ("dpi", Number(10.0, 10_000.0), "Pixels to an inch. It is stored in the image, and lines and text keep their size on paper",
            Print.shows("Pixels to an inch").slider(Linear(72.0, 600.0)).off(At(300.0))),
        ("legend", Flag, "Print the style's colours over the picture",
            Print.shows("Legend").needs(Terrain)),
        ("scale_bar", Flag, "Print a scale bar over a map or an orthographic view",
            Print.shows("Scale bar").when(|all| all.picture.projection == super::Projection::Orthographic)),
        ("north_arrow", Flag, "Print an arrow to true north over the picture",
            Print.shows("North arrow")),
        ("tile_size", Whole(48.0, 8192.0), "The side of the tiles that `render` draws in, in pixels. Unset, it follows the memory budget",
            Control::HIDDEN),
    ]),
    ("walk", &[
        ("walking", Flag, "Walk, with gravity, in place of flying",
            Walking.shows("Walking")),
        ("collisions", Flag, "Models stop the camera when it flies, too",
            Moving.shows("Walls stop flight").needs(Model)),
        ("contacts", Flag, "Show the cells and triangles that the camera is tested against",
            Walking.shows("Show collision tests")),
        ("pace", Number(0.1, 100.0), "Walking speed, in metres a second",
            Walking.shows("Pace").unit(" m/s").slider(Logarithmic(0.5, 20.0))),
        ("radius", Number(0.01, 100.0), "Of the camera's sphere, in metres",
            Walking.shows("Body radius").unit(" m").slider(Logarithmic(0.05, 2.0))),
        ("eye_height", Number(0.02, 1000.0), "Metres above the floor",
            Walking.shows("Eye height").unit(" m").slider(Logarithmic(0.2, 10.0))),
        ("step_height", Number(0.0, 100.0), "The highest ledge that is simply walked onto, in metres",
            Walking.shows("Highest step").unit(" m").slider(Linear(0.0, 2.0))),
        ("steepest", Number(0.0, 89.0), "The steepest slope that can be climbed, in degrees",
            Walking.shows("Steepest slope").unit("°")),
        ("gravity", Number(0.1, 1000.0), "Metres a second, each second",
            Walking.shows("Gravity").unit(" m/s²").slider(Logarithmic(1.0, 30.0))),
        ("head_bob", Number(0.0, 0.3), "How far the eye dips with each stride, in metres",
            Walking.shows("Head bob").unit(" m")),
    ]),
    ("window", &[
        ("size", Size, "Of the rendered image in pixels, or of the window as it opens, before the desktop's scaling",
            Control::HIDDEN),
        ("antialiasing", Flag, "Smooth edges, with four samples a pixel",
            Display.shows("Smooth edges")),
        ("vsync", Flag, "Wait for the display between frames",
            Display.shows("Wait for the display")),
        ("adaptive_quality", Flag, "On a software adapter, draw more coarsely while the view is moving",
            Display.shows("Coarser while moving").needs(SoftwareAdapter)),
        ("panel", Flag, "Show the toolbar, the sidebar and all else that is over the picture",
            Display.shows("Panels").needs(Never)),
        ("map", Flag, "Show the overview map with the panel",
            Display.shows("Overview map")),
        ("system_dialogs", Flag, "Choose files in the system's own dialog, where there is one. Otherwise, type their paths",
            Display.shows("The system's file dialogs")),
    ]),
    ("elevation", &[
        ("spacing", Pair(1e-6, 1e7), "Metres between samples, east and south. Unset, the file's, else 1",
            Reading.shows("Spacing").unit(" m").auto(Spacing).needs(TerrainFile)),
        ("height_range", Span, "Metres for the lowest and highest possible value of a unitless heightmap",
            Reading.shows("Heights span").unit(" m").auto(HeightRange).needs(TerrainFile)),
        ("height_scale", Number(-HUGE, HUGE), "Metres per stored unit, such as 0.3048 for feet",
            Reading.shows("One unit is").unit(" m").needs(TerrainFile)),
        ("encoding", Choice(choices::<Encoding>), "How an image's pixels hold heights",
            Reading.shows("Heights stored as").wording(&[("terrain-rgb", "Terrain-RGB")]).needs(TerrainFile)),
        ("band", Whole(1.0, 65_535.0), "The band or channel that holds the heights, from 1",
            Reading.shows("Band").slider(Slider::None).needs(TerrainFile)),
        ("nodata", Number(f64::NEG_INFINITY, f64::INFINITY), "The stored value that marks a void",
            Reading.shows("No-data value").auto(At(0.0)).needs(TerrainFile)),
        ("raw_width", Whole(2.0, 1e7), "Samples in a row of a headerless file",
            Reading.shows("Samples in a row").slider(Slider::None).auto(SamplesInRow).needs(HeaderlessFile)),
        ("raw_type", Choice(choices::<SampleType>), "The samples' type in a headerless file",
            Reading.shows("Sample type").needs(HeaderlessFile)),
        ("byte_order", Choice(choices::<ByteOrder>), "Of a headerless file",
            Reading.shows("Byte order").needs(HeaderlessFile)),
    ]),
    ("model", &[
        ("up", Choice(choices::<Up>), "The axis that points up in a model's file. Unset, its format and its coordinates decide",
            Reading.shows("Up axis").needs(ModelFile)),
        ("wall_height", Number(0.01, 1000.0), "Of a floor plan's walls, in metres",
            Reading.shows("Wall height").unit(" m").slider(Slider::None).needs(FloorPlan)),
        ("sample", Choice(choices::<super::Sample>), "What opens when no file is named: the demo, or one of the lessons' samples", Control::HIDDEN.owner(Owner::Files)),
    ]),
    ("placement", &[
        ("at", Text(spelling::<super::Point>), "Where the middle of the first model's base stands: X,Y,Z, or a place such as 42.6669N,1.3978E",
            Standing.shows("Place").needs(ModelFile)),
        ("scale", Number(1e-6, 1e6), "Multiplies that model's size",
            Standing.shows("Size").unit("×").slider(Logarithmic(0.01, 100.0)).needs(ModelFile)),
        ("rotate", Number(-360.0, 360.0), "Turns that model, in degrees clockwise from above",
            Standing.shows("Turn").unit("°").slider(Linear(-180.0, 180.0)).needs(ModelFile)),
    ]),
    ("export", &[
        ("crop", Text(spelling::<super::Crop>), "The part of the terrain for a map, `export`, `compile` and `viewshed`: X0,Z0,X1,Z1, or 42.6N,1.3E,42.7N,1.5E",
            Exported.shows("Corners").needs(Terrain)),
        ("max_error", Number(0.0, HUGE), "No sample is farther than this many metres from the mesh. Unset, a thousandth of the relief, or 0.05 mm of a print",
            Exported.shows("Largest error").unit(" m").slider(Logarithmic(0.01, 100.0)).needs(Terrain)),
        ("max_triangles", Whole(2.0, 4e9), "In place of an error: the mesh with the least error that has no more triangles than this",
            Exported.shows("Most triangles").slider(Logarithmic(1000.0, 1e7)).off(At(100_000.0)).needs(Terrain)),
        ("print_width", Number(1.0, 1e5), "Makes an STL a print of this many millimetres from west to east, standing on z = 0",
            Exported.shows("Width of an STL").unit(" mm").slider(Linear(20.0, 400.0)).off(At(150.0)).needs(Terrain)),
        ("print_base", Number(0.1, 1e4), "Millimetres under a print's lowest ground",
            Exported.shows("Its base").unit(" mm").slider(Linear(1.0, 20.0)).needs(Terrain).when(|all| all.export.print_width.is_some())),
        ("bake_style", Flag, "Give the mesh the style's colours as a texture. `export --style` turns this on",
            Exported.shows("Keep the style's colours").needs(Terrain)),
    ]),
    ("memory", &[
        ("budget", Number(16.0, 1e7), "Megabytes for what is open, on the CPU and the GPU together. What is larger is streamed",
            Memory.shows("Memory to use").unit(" MB").slider(Logarithmic(128.0, 32_000.0))),
        ("cache_size", Number(0.0, HUGE), "Megabytes of disk for the tiles of files that are too large for the budget",
            Memory.shows("Disk to use").unit(" MB")),
        ("cache_folder", File, "Where those tiles go. Unset, billod in the user's cache folder",
            Memory.shows("Cache folder")),
        ("trust_projects", Flag, "Fetch the URLs that a project names, without asking",
            Memory.shows("Let projects fetch unasked")),
    ]),
];

/// Every setting, section by section.
pub fn all() -> impl Iterator<Item = Setting> {
    let key = |&ActionRow { name, help, .. }| Setting {
        section: "keys",
        name,
        kind: Keys,
        help,
        control: Control::HIDDEN.owner(Owner::User),
    };
    SETTINGS.iter().copied().chain(Action::TABLE.iter().map(key))
}

/// By `section.name`, or by its name alone.
pub fn find(key: &str) -> Result<Setting, String> {
    let key = typed::name(key);
    all().find(|setting| setting.key() == key || setting.name == key).ok_or_else(|| {
        let name = key.rsplit('.').next().unwrap_or_default();
        let meant = typed::nearest(name, all().map(|setting| setting.name));
        let meant =
            all().filter(|setting| setting.name == meant).min_by_key(|setting| !key.starts_with(setting.section));
        format!(
            "there is no setting `{key}`; the nearest is `{}`",
            meant.map(|setting| setting.key()).unwrap_or_default()
        )
    })
}

impl Setting {
    pub fn key(&self) -> String {
        format!("{}.{}", self.section, self.name)
    }

    /// What the typed items of a value mean for this setting.
    pub(super) fn parse(&self, items: &[String]) -> Result<Value, String> {
        let text = items.join(", ");
        let within = |value: f64, low: f64, high: f64| {
            (low..=high).contains(&value).then_some(value).ok_or(format!("{value} is not between {low} and {high}"))
        };
        let whole = |value: f64, low, high| match within(value, low, high)? {
            value if value.fract() == 0.0 => Ok(Value::from(value as i64)),
            value => Err(format!("{value} is not a whole number")),
        };
        match self.kind {
            Flag => Ok(typed::flag(&text)?.into()),
            Number(low, high) => Ok(within(typed::number(&text)?, low, high)?.into()),
            Whole(low, high) => whole(typed::number(&text)?, low, high),
            Pair(low, high) => match typed::numbers(items)?[..] {
                [both] => Ok(vec![within(both, low, high)?; 2].into()),
                [first, second] => Ok(vec![within(first, low, high)?, within(second, low, high)?].into()),
                _ => Err(format!("`{text}` is not one number or two")),
            },
            Span => match typed::numbers(items)?[..] {
                [low, high] if low < high => Ok(vec![within(low, -HUGE, HUGE)?, within(high, -HUGE, HUGE)?].into()),
                _ => Err(format!("`{text}` is not two numbers with the lower first")),
            },
            Size => match typed::numbers(items)?[..] {
                [width, height] => {
                    Ok(vec![whole(width, 1.0, MAX_IMAGE_SIDE)?, whole(height, 1.0, MAX_IMAGE_SIDE)?].into())
                }
                _ => Err(format!("`{text}` is not a width and a height, such as 1280x720")),
            },
            Choice(names) => match names().iter().find(|name| typed::name(name) == typed::name(&text)) {
                Some(&name) => Ok(name.into()),
                None => {
                    let meant = typed::nearest(&text, names().iter().copied());
                    Err(format!("`{text}` is not one of {}; the nearest is `{meant}`", names().join(", ")))
                }
            },
            File => Ok(text.into()),
            Text(spelling) => spelling(text).map(Value::from),
            Files => Ok(items.to_vec().into()),
            Shares => Ok(typed::numbers(items)?
                .into_iter()
                .map(|share| within(share, 0.0, 1.0))
                .collect::<Result<Vec<_>, _>>()?
                .into()),
            Planes => match typed::numbers(&[text.replace(['[', ']', ';', '\n'], " ")])?.as_chunks::<4>() {
                (planes, []) => Ok(planes.iter().map(|plane| plane.to_vec()).collect::<Vec<_>>().into()),
                _ => Err("each plane is four numbers".into()),
            },
            Names => Ok(items.iter().filter(|item| !item.is_empty()).cloned().collect::<Vec<_>>().into()),
            Keys => {
                let chords =
                    items.iter().filter(|item| !item.is_empty()).map(|item| Ok(item.parse::<Chord>()?.to_string()));
                Ok(chords.collect::<Result<Vec<_>, String>>()?.into())
            }
        }
    }
}

fn spelling<T: TryFrom<String, Error = String> + Into<String>>(text: String) -> Result<String, String> {
    T::try_from(text).map(T::into)
}

/// The names of an enum's variants, which serde lists when it is given a wrong one.
pub fn choices<T: DeserializeOwned>() -> &'static [&'static str] {
    #[derive(Debug, thiserror::Error)]
    #[error("{0:?}")]
    struct Names(&'static [&'static str]);

    impl de::Error for Names {
        fn custom<M>(_: M) -> Self {
            Self(&[])
        }

        fn unknown_variant(_: &str, names: &'static [&'static str]) -> Self {
            Self(names)
        }
    }
    T::deserialize(StrDeserializer::<Names>::new("")).err().map_or(&[], |names| names.0)
}
