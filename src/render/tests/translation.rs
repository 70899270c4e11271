//! The shaders as DirectX and Metal are given them. Only their own compilers could say that they also compile.

use naga::back::{PipelineConstants, hlsl, msl, pipeline_constants::process_overrides};
use naga::valid::{Capabilities, ValidationFlags, Validator};
use rayon::prelude::*;

/// Values for the override constants. A shader may have a million variants, so these have each pair of switches in all
/// four states, and each number at every value up to 10 and with its five low bits set.
fn variants(module: &naga::Module) -> Vec<PipelineConstants> {
    const INDEX_BITS: usize = 5;
    assert!(module.overrides.len() <= 1 << INDEX_BITS);
    let variant = |number: u32, is_on: &dyn Fn(usize) -> bool| {
        let value = |(index, (_, constant)): (usize, (_, &naga::Override))| {
            let is_switch = module.types[constant.ty].inner.scalar() == Some(naga::Scalar::BOOL);
            let name = constant.name.clone().unwrap();
            // A stride is divided by.
            let number = number.max(name.ends_with("STRIDE").into());
            (name, if is_switch { is_on(index).into() } else { number.into() })
        };
        module.overrides.iter().enumerate().map(value).collect()
    };
    // Any two indices differ in some bit.
    let mixed = (0..2 * INDEX_BITS).map(|at| variant(at as u32 + 1, &|index| (index >> (at / 2)) % 2 == at % 2));
    mixed.chain([variant(0, &|_| false), variant(31, &|_| true)]).collect()
}

#[test]
fn every_variant_of_every_shader_translates_to_hlsl_and_msl() {
    // Old versions of both, for old systems.
    let direct = hlsl::Options { shader_model: hlsl::ShaderModel::V5_1, ..Default::default() };
    let metal = msl::Options { lang_version: (2, 1), ..Default::default() };
    super::shaders().par_iter().for_each(|source| {
        let module = naga::front::wgsl::parse_str(source).unwrap();
        let info = Validator::new(ValidationFlags::all(), Capabilities::default()).validate(&module).unwrap();
        assert!(module.entry_points.len() >= 2);
        for constants in variants(&module) {
            for naga::EntryPoint { stage, name, .. } in &module.entry_points {
                let (module, info) = process_overrides(&module, &info, Some((*stage, name)), &constants).unwrap();
                let entry_point = Some((*stage, name.clone()));

                let (mut text, pipeline) = (String::new(), hlsl::PipelineOptions { entry_point: entry_point.clone() });
                let written = hlsl::Writer::new(&mut text, &direct, &pipeline).write(&module, &info, None).unwrap();
                assert!(text.contains(written.entry_point_names[0].as_ref().unwrap()));

                let pipeline =
                    msl::PipelineOptions { entry_point, allow_and_force_point_size: true, ..Default::default() };
                let (text, written) = msl::write_string(&module, &info, &metal, &pipeline).unwrap();
                assert!(text.contains(written.entry_point_names[0].as_ref().unwrap()));
            }
        }
    });
}

#[test]
fn no_shader_is_left_out_of_the_list() {
    let shaders = super::shaders();
    for file in std::fs::read_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/shaders")).unwrap() {
        let path = file.unwrap().path();
        let part = std::fs::read_to_string(&path).unwrap();
        assert!(shaders.iter().any(|shader| shader.contains(&part)), "{} is in none", path.display());
    }
}
