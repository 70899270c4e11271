//! Model formats that billod does not read, each with the way to convert it.

use std::path::Path;

use crate::stream::file::{self, FileError};

const ASSIMP: &str = "Convert it with `assimp export FILE out.glb`";
const GMSH: &str = "Mesh it with `gmsh FILE -2 -o out.stl`, or export STL or glTF from a CAD program";
const EXPORT: &str = "Export it as glTF, OBJ or STL from the program that made it";
pub const MAKE_SURFACE: &str = "Make a mesh of it, as with Poisson reconstruction in MeshLab or CloudCompare";

/// Extensions, what such a file is, and the advice.
#[rustfmt::skip]
const FORMATS: &[(&[&str], &str, &str)] = &[
    (&["fbx"], "an Autodesk FBX model", ASSIMP),
    (&["3ds", "ase"], "a 3D Studio model", ASSIMP),
    (&["dae", "zae"], "a COLLADA model", ASSIMP),
    (&["3mf"], "a 3MF model", ASSIMP),
    (&["amf"], "an AMF model", ASSIMP),
    (&["dxf"], "an AutoCAD DXF drawing", ASSIMP),
    (&["ifc", "ifczip"], "an IFC building model", "Convert it with IfcOpenShell's `IfcConvert FILE out.glb`"),
    (&["off"], "an OFF mesh", ASSIMP),
    (&["x"], "a DirectX model", ASSIMP),
    (&["x3d"], "an X3D model", ASSIMP),
    (&["lwo", "lws", "lxo"], "a LightWave or Modo model", ASSIMP),
    (&["md2", "md3", "md5mesh", "mdl", "smd", "iqm", "ms3d", "b3d"], "a game engine's model", ASSIMP),
    (&["drc"], "a bare Draco mesh", "Convert it with `draco_decoder -i FILE -o out.ply`"),
    (&["blend"], "a Blender project",
        "Convert it with `blender -b FILE --python-expr \"import bpy; bpy.ops.export_scene.gltf(filepath='out.glb')\"`"),
    (&["usd", "usda", "usdc", "usdz"], "a USD scene",
        "Convert it with `blender -b --python-expr \"import bpy; bpy.ops.wm.read_homefile(use_empty=True); \
        bpy.ops.wm.usd_import(filepath='FILE'); bpy.ops.export_scene.gltf(filepath='out.glb')\"`"),
    (&["abc"], "an Alembic scene", "Import it into Blender, and export it as glTF"),
    (&["wrl", "vrml"], "a VRML model", "Import it into MeshLab, and export it as PLY or OBJ"),
    (&["step", "stp"], "a STEP solid", GMSH),
    (&["iges", "igs"], "an IGES solid", GMSH),
    (&["brep"], "an Open CASCADE solid", GMSH),
    (&["b3dm"], "a 3D Tiles tile", "Convert it with `npx 3d-tiles-tools b3dmToGlb -i FILE -o out.glb`"),
    (&["osgb", "osgt", "ive"], "an OpenSceneGraph model", "Convert it with `osgconv FILE out.obj`"),
    (&["skp"], "a SketchUp project", EXPORT),
    (&["3dm"], "a Rhino project", EXPORT),
    (&["max"], "a 3ds Max project", EXPORT),
    (&["ma", "mb"], "a Maya project", EXPORT),
    (&["c4d"], "a Cinema 4D project", EXPORT),
    (&["ztl", "zpr"], "a ZBrush project", EXPORT),
    (&["dwg", "rvt", "sldprt", "sldasm", "f3d", "fcstd"], "a CAD program's project", EXPORT),
    (&["e57", "pcd", "splat", "spz"], "a point cloud", MAKE_SURFACE),
    (&["mtl"], "a material library with no faces", "Open the .obj file that names it"),
];

/// `None` unless the file's extension is one of theirs.
pub fn refusal(path: &Path) -> Option<FileError> {
    let extension = file::extension(path);
    let (_, kind, advice) = FORMATS.iter().find(|(extensions, ..)| extensions.contains(&extension.as_str()))?;
    Some(FileError::new(path, format!("it is {kind}, which billod does not read")).advise(advice))
}
