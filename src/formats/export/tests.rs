//! Each format is read back by another crate, or by the elevation reader that is tested against GDAL's files.

use std::collections::{HashMap, HashSet};
use std::fs;

use glam::{DAffine2, Vec2};
use image::Rgba;
use image::RgbaImage;
use tempfile::TempDir;

use super::*;
use crate::formats::elevation::{self, Elevation};
use crate::terrain::{Heightfield, MapFrame, MapUnit};

/// A full grid of triangles with random diagonals, less a share of them.
fn mesh(size: UVec2, dropped: f32, seed: u64) -> Mesh {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut mesh = Mesh { spacing: DVec2::new(3.0, 0.7), ..Mesh::default() };
    let mut indices = HashMap::new();
    for cell in (1..size.y).flat_map(|y| (1..size.x).map(move |x| UVec2::new(x - 1, y - 1))) {
        let mut around = [cell, cell + UVec2::Y, cell + 1, cell + UVec2::X];
        around.rotate_left(random.usize(..2));
        for corners in [[0, 1, 2], [2, 3, 0]] {
            if random.f32() >= dropped {
                let triangle = corners.map(|corner| {
                    *indices.entry(around[corner]).or_insert_with(|| {
                        mesh.vertices.push(MeshVertex { sample: around[corner], height: random.f32() * 9.0 - 2.0 });
                        mesh.vertices.len() as u32 - 1
                    })
                });
                mesh.triangles.push(triangle);
            }
        }
    }
    mesh
}

fn positions(mesh: &Mesh) -> Vec<[f32; 3]> {
    let place =
        |at: &MeshVertex| [(f64::from(at.sample.x) * 3.0) as f32, at.height, (f64::from(at.sample.y) * 0.7) as f32];
    mesh.vertices.iter().map(place).collect()
}

/// A pixel on each sample of the first six columns, coloured by its place. It runs on past the last row.
fn drape() -> Drape {
    let uv_from_sample = DAffine2::from_cols_array(&[1.0 / 6.0, 0.0, 0.0, 0.05, 0.5 / 6.0, 0.025]);
    Drape { image: RgbaImage::from_fn(6, 20, |x, y| Rgba([x as u8, y as u8, 7, 255])), uv_from_sample }
}

fn draped(drape: Option<&Drape>) -> MeshExtras<'_> {
    MeshExtras { drape, ..MeshExtras::default() }
}

#[track_caller]
fn assert_draped(mesh: &Mesh, colours: impl Iterator<Item = [u8; 3]>) {
    let colour = |at: UVec2| if at.x < 6 { [at.x as u8, at.y as u8, 7] } else { [150, 145, 130] };
    assert_eq!(colours.collect::<Vec<_>>(), mesh.vertices.iter().map(|at| colour(at.sample)).collect::<Vec<_>>());
}

fn clamped(image: &RgbaImage, uv: Vec2) -> [u8; 3] {
    let size = UVec2::from(image.dimensions());
    let at = (uv * size.as_vec2()).as_uvec2().min(size - 1);
    *image[(at.x, at.y)].0.first_chunk().unwrap()
}

fn floats<const N: usize>(bytes: &[u8]) -> [f32; N] {
    std::array::from_fn(|i| f32::from_le_bytes(bytes.as_chunks().0[i]))
}

#[test]
fn obj_gives_back_every_number_exactly_and_in_order() {
    let folder = TempDir::new().unwrap();
    let mesh = mesh(UVec2::new(260, 200), 0.0, 1);
    let path = folder.path().join("a.OBJ");
    assert_eq!(write_mesh(&path, &mesh, MeshExtras::default()), Ok(mesh.triangles.len()));
    let read = tobj::load_obj(&path, &tobj::LoadOptions::default()).unwrap().0.remove(0).mesh;
    assert!(read.positions == positions(&mesh).as_flattened() && read.indices == mesh.triangles.as_flattened());
}

#[test]
fn obj_has_its_texture_beside_it() {
    let folder = TempDir::new().unwrap();
    let mesh = mesh(UVec2::new(9, 7), 0.1, 2);
    write_mesh(&folder.path().join("my #1 hill.obj"), &mesh, draped(Some(&drape()))).unwrap();
    let (models, materials) = tobj::load_obj(folder.path().join("my #1 hill.obj"), &Default::default()).unwrap();
    let statement = materials.unwrap().remove(0).diffuse_texture.unwrap();
    let image = image::open(folder.path().join(statement.strip_prefix("-clamp on ").unwrap())).unwrap().into_rgba8();
    let uvs = models[0].mesh.texcoords.chunks(2);
    assert_draped(&mesh, uvs.map(|uv| clamped(&image, Vec2::new(uv[0], 1.0 - uv[1]))));
}

#[test]
fn glb_has_positions_normals_and_the_texture() {
    let folder = TempDir::new().unwrap();
    let mut mesh = mesh(UVec2::new(9, 7), 0.1, 3);
    mesh.vertices.iter_mut().for_each(|vertex| vertex.height = vertex.sample.x as f32 * 4.0);
    for drape in [None, Some(drape())] {
        let path = folder.path().join("a.glb");
        write_mesh(&path, &mesh, draped(drape.as_ref())).unwrap();
        let file = gltf::Gltf::open(path).unwrap();
        let binary = file.blob.as_deref().unwrap();
        let primitive = file.meshes().next().unwrap().primitives().next().unwrap();
        let reader = primitive.reader(|_| Some(binary));
        assert_eq!(reader.read_positions().unwrap().collect::<Vec<_>>(), positions(&mesh));
        assert_eq!(reader.read_indices().unwrap().into_u32().collect::<Vec<_>>(), mesh.triangles.as_flattened());
        assert!(
            reader.read_normals().unwrap().all(|normal| Vec3::new(-0.8, 0.6, 0.0).abs_diff_eq(normal.into(), 1e-5))
        );
        assert_eq!(primitive.bounding_box().max, [24.0, 32.0, 4.2]);

        let texture = primitive.material().pbr_metallic_roughness().base_color_texture();
        assert_eq!(texture.is_some(), drape.is_some());
        if let Some(gltf::image::Source::View { view, .. }) = texture.map(|info| info.texture().source().source()) {
            let image = image::load_from_memory(&binary[view.offset()..][..view.length()]).unwrap().into_rgba8();
            assert_eq!(image.dimensions(), (7, 7));
            assert_draped(&mesh, reader.read_tex_coords(0).unwrap().into_f32().map(|uv| clamped(&image, uv.into())));
        }
    }
}

#[test]
fn ply_has_a_colour_at_each_vertex() {
    let folder = TempDir::new().unwrap();
    let mesh = mesh(UVec2::new(9, 7), 0.1, 4);
    write_mesh(&folder.path().join("a.ply"), &mesh, draped(Some(&drape()))).unwrap();
    let bytes = fs::read(folder.path().join("a.ply")).unwrap();
    let (header, body) = bytes.split_at(memchr::memmem::find(&bytes, b"end_header\n").unwrap() + 11);
    assert!(str::from_utf8(header).unwrap().contains(&format!("uchar blue\nelement face {}\n", mesh.triangles.len())));
    let (vertices, faces) = body.split_at(15 * mesh.vertices.len());
    assert_eq!(vertices.chunks(15).map(floats).collect::<Vec<_>>(), positions(&mesh));
    assert_draped(&mesh, vertices.chunks(15).map(|vertex| *vertex.last_chunk().unwrap()));
    let corners = faces.chunks(13).map(|face| (face[0], floats(&face[1..]).map(f32::to_bits)));
    assert!(corners.eq(mesh.triangles.iter().map(|&triangle| (3, triangle))));
}

/// Welds by position, as a slicer does. Around each vertex, the far edges of its triangles must form one loop.
fn assert_manifold(triangles: &[[Vec3; 3]]) {
    let mut links: HashMap<_, HashMap<_, _>> = HashMap::new();
    for triangle in triangles {
        let [a, b, c] = triangle.map(|point| point.to_array().map(f32::to_bits));
        for (vertex, from, to) in [(a, b, c), (b, c, a), (c, a, b)] {
            assert!(links.entry(vertex).or_default().insert(from, to).is_none(), "an edge is used twice one way");
        }
    }
    for link in links.values() {
        let around = std::iter::successors(link.keys().next(), |from| Some(link.get(*from).expect("an edge is open")));
        assert_eq!(around.take(link.len() + 1).collect::<HashSet<_>>().len(), link.len(), "a vertex is a pinch");
    }
}

#[test]
fn stl_is_a_closed_solid_whatever_the_voids() {
    let folder = TempDir::new().unwrap();
    for (seed, (side, dropped)) in (0..).zip([(2, 0.0), (12, 0.0), (12, 0.02), (25, 0.2), (25, 0.5), (25, 0.9)]) {
        let mesh = mesh(UVec2::new(side + 3, side), dropped, seed);
        let path = folder.path().join("a.stl");
        let count = write_mesh(&path, &mesh, MeshExtras::default()).unwrap();
        let bytes = fs::read(path).unwrap();
        assert_eq!((&bytes[80..84], bytes.len()), (&(count as u32).to_le_bytes()[..], 84 + 50 * count));
        let facet = |bytes: &[u8]| {
            let [normal, a, b, c] = [0, 12, 24, 36].map(|at| Vec3::from(floats(&bytes[at..])));
            assert!(normal.abs_diff_eq((b - a).cross(c - a).normalize(), 1e-4));
            [a, b, c]
        };
        let triangles: Vec<_> = bytes[84..].chunks(50).map(facet).collect();
        assert_manifold(&triangles);

        // The volume is that of the columns of ground over the base, and is positive only if faces point outwards.
        let floor = triangles.iter().flatten().map(|point| point.z).fold(f32::MAX, f32::min);
        assert!(mesh.vertices.iter().all(|vertex| vertex.height > floor));
        let depth = |&vertex: &u32| mesh.vertices[vertex as usize].height - floor;
        let columns = mesh.triangles.iter().flatten().map(depth).sum::<f32>() / 3.0 * (3.0 * 0.7 / 2.0);
        let volume = triangles.iter().map(|&[a, b, c]| a.dot(b.cross(c)) / 6.0).sum::<f32>();
        assert!((volume / columns - 1.0).abs() < if dropped == 0.0 { 1e-4 } else { 0.03 }, "{volume} ≠ {columns}");
        assert!(triangles.iter().flatten().all(|point| point.y < 0.02), "south is towards −y");
    }
}

fn field() -> Heightfield {
    let height = |x, y| if (x, y) == (4, 1) { f32::NAN } else { (x * y) as f32 / 3.0 - 40.0 };
    Heightfield::from_fn(UVec2::new(301, 260), DVec2::new(2.5, 0.001), height)
}

fn read(path: &Path) -> Elevation {
    elevation::read(path, &Default::default(), &|_| {}).unwrap()
}

#[test]
fn heights_come_back_with_their_spacing_and_nothing_assumed() {
    let folder = TempDir::new().unwrap();
    let field = field();
    for (name, tolerance) in [("a.tif", 0.0), ("a.png", 0.2)] {
        write_heightfield(&folder.path().join(name), &field).unwrap();
        let back = read(&folder.path().join(name));
        assert_eq!((back.field.size, back.field.spacing, back.assumptions.len()), (field.size, field.spacing, 0));
        let same = |(a, b): (&f32, &f32)| (a - b).abs() <= tolerance || a.is_nan() && b.is_nan();
        assert!(back.field.heights.iter().zip(&field.heights).all(same), "{name}");
    }
}

#[test]
fn a_geotiff_keeps_its_place_unless_the_spacing_was_changed() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a.tif");
    let mut field = field();
    for (transform, unit, epsg) in [
        ([0.125, 0.0, 0.0, -0.125, 1.0, 43.0], MapUnit::Degrees, Some(4326)),
        ([24.0, 18.0, 12.0, -16.0, 4e5, 47e5], MapUnit::Metres(1.0), Some(32631)),
        ([2.0, 0.0, 0.0, -2.0, 100.0, 900.0], MapUnit::Metres(0.3048), None),
    ] {
        let frame = MapFrame { map_from_sample: DAffine2::from_cols_array(&transform), unit, epsg };
        field.map = Some(frame);
        field.spacing = elevation::ground_spacing(&frame, field.size);
        write_heightfield(&path, &field).unwrap();
        assert_eq!(read(&path).field.map, field.map);
        field.spacing = DVec2::new(7.0, 9.0);
        write_heightfield(&path, &field).unwrap();
        assert_eq!(read(&path).field.spacing, field.spacing);
    }
}

#[test]
fn a_side_file_goes_with_the_raster_that_it_was_written_for() {
    let folder = TempDir::new().unwrap();
    let [path, side_file] = ["a.tif", "a.tif.aux.xml"].map(|name| folder.path().join(name));
    let definition = Definition { text: Some("+proj=tmerc +lon_0=7".into()), datum: None };
    let name = |epsg| name_system(&path, Some(MapFrame { epsg, ..MapFrame::local(DVec2::ONE) }), &definition).unwrap();
    name(None);
    assert!(fs::read_to_string(&side_file).unwrap().contains("+lon_0=7"));
    name(Some(32631));
    assert!(!side_file.exists());
    name(None);
    write_heightfield(&path, &field()).unwrap();
    assert!(!side_file.exists());
    fs::write(&side_file, "<PAMDataset>\n  <SRS>another program's</SRS>\n</PAMDataset>").unwrap();
    name(Some(32631));
    assert!(side_file.exists());
}

#[test]
fn a_geotiff_has_the_tags_and_keys_that_the_standards_require() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a.tif");
    write_heightfield(&path, &Heightfield::from_fn(UVec2::splat(3), DVec2::ONE, |x, _| x as f32)).unwrap();
    let file = tiff_reader::TiffFile::open(path).unwrap();
    let tag = |code| file.ifds()[0].tag(code);
    assert!([256, 257, 258, 259, 262, 273, 278, 279, 282, 283, 296].into_iter().all(|code| tag(code).is_some()));
    let keys = tag(34735).unwrap().value.as_u16_slice().unwrap();
    assert_eq!(keys, [[1, 1, 0, 3], [1024, 0, 1, 0], [1025, 0, 1, 1], [3076, 0, 1, 9001]].as_flattened());
}

#[test]
fn the_outputs_of_a_mesh_are_known_before_it_is_written() {
    let corner = |x, y| MeshVertex { sample: UVec2::new(x, y), height: 1.0 };
    let vertices = vec![corner(0, 0), corner(0, 1), corner(1, 0)];
    let mesh = Mesh { vertices, triangles: vec![[0, 1, 2]], spacing: DVec2::ONE };
    for name in ["my hill-2.OBJ", "a.glb"] {
        let folder = TempDir::new().unwrap();
        let path = folder.path().join(name);
        write_mesh(&path, &mesh, draped(Some(&drape()))).unwrap();
        let outputs = mesh_outputs(&path);
        assert!(outputs.iter().all(|output| output.exists()));
        assert_eq!(fs::read_dir(folder.path()).unwrap().count(), outputs.len());
    }
}

#[test]
fn depth_keeps_every_bit_in_both_sizes_of_tiff() {
    let folder = TempDir::new().unwrap();
    let path = folder.path().join("a.tif");
    let depths = [0.1, f32::INFINITY, 1e-40, 3e38, 5.0, 6.0];
    let mut rows = depths.chunks(3).map(|row| bytemuck::cast_slice(row).to_vec());
    PictureHeader { size: UVec2::new(3, 2), ..PictureHeader::default() }.write_depth(&path, &mut rows).unwrap();
    let mut big = Vec::new();
    TiffWriter { is_big: true, ..TiffWriter::new(UVec2::new(3, 2), Vec::new()) }
        .write(&mut big, |visit| visit(&depths))
        .unwrap();
    for bytes in [fs::read(path).unwrap(), big] {
        let image = tiff_reader::TiffFile::from_bytes(bytes).unwrap().read_image::<f32>(0).unwrap();
        assert_eq!((image.shape(), image.as_slice()), (&[2, 3][..], Some(&depths[..])));
    }
}

#[test]
fn a_picture_comes_back_and_a_wrong_name_writes_nothing() {
    let folder = TempDir::new().unwrap();
    let picture = drape().image;
    let path = |name| folder.path().join(name);
    let header = PictureHeader { size: picture.dimensions().into(), has_alpha: true, ..Default::default() };
    let write_picture = |name| header.write(&path(name), &mut std::iter::once(picture.to_vec()));
    assert!(write_picture("a.bmp").unwrap_err().to_string().contains("End the name in .png"));
    assert!(check_mesh_path(&path("a.fbx")).unwrap_err().to_string().contains(".obj or .glb"));
    assert!(
        write_mesh(&path("a.stl"), &Mesh::default(), MeshExtras::default()).unwrap_err().cause.contains("no triangles")
    );
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    write_picture("a.png").unwrap();
    assert_eq!(image::open(path("a.png")).unwrap().into_rgba8(), picture);
}

fn write_heightfield(path: &Path, field: &Heightfield) -> Result<(), FileError> {
    write_heights(path, &field.grid(), &|row, heights| heights.copy_from_slice(field.row(row)), &|_| {})
}
