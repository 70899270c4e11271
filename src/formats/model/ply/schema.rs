//! What the elements and properties of a PLY file mean, by the names that programs give them.

use super::header::{PlyElement, PlyScalar};
use crate::formats::model::Flaw;

/// The single numbers come first, in the order of [`PlyRecord::values`].
#[derive(Clone, Copy, PartialEq)]
pub enum PlyField {
    X,
    Y,
    Z,
    NormalX,
    NormalY,
    NormalZ,
    Red,
    Green,
    Blue,
    Alpha,
    U,
    V,
    TextureNumber,
    Unused,
    Indices,
    CornerUvs,
    UnusedList,
}

impl PlyField {
    fn named(name: &str, is_list: bool) -> Self {
        match (name.strip_prefix("diffuse_").unwrap_or(name), is_list) {
            ("vertex_indices" | "vertex_index", true) => Self::Indices,
            ("texcoord", true) => Self::CornerUvs,
            (_, true) => Self::UnusedList,
            ("x", _) => Self::X,
            ("y", _) => Self::Y,
            ("z", _) => Self::Z,
            ("nx" | "normal_x", _) => Self::NormalX,
            ("ny" | "normal_y", _) => Self::NormalY,
            ("nz" | "normal_z", _) => Self::NormalZ,
            ("red" | "r", _) => Self::Red,
            ("green" | "g", _) => Self::Green,
            ("blue" | "b", _) => Self::Blue,
            ("alpha" | "a", _) => Self::Alpha,
            ("u" | "s" | "texture_u" | "texture_s", _) => Self::U,
            ("v" | "t" | "texture_v" | "texture_t", _) => Self::V,
            ("texnumber", _) => Self::TextureNumber,
            _ => Self::Unused,
        }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub enum ElementKind {
    Vertex,
    Face,
    /// Triangle strips, each ended by −1.
    Strips,
    Other,
}

pub struct ElementSchema {
    pub kind: ElementKind,
    /// For each property.
    fields: Vec<PlyField>,
    pub has_normals: bool,
    pub has_uvs: bool,
    /// The type of its colours, if it has any.
    pub colour_type: Option<PlyScalar>,
    pub alpha_type: Option<PlyScalar>,
}

/// One record, by meaning. What its element lacks is NaN, or empty.
pub struct PlyRecord<'a> {
    values: [f64; PlyField::Unused as usize + 1],
    pub indices: &'a [f64],
    pub corner_uvs: &'a [f64],
}

impl PlyRecord<'_> {
    /// `N` fields in a row.
    #[inline(always)]
    pub fn get<const N: usize>(&self, first: PlyField) -> [f64; N] {
        std::array::from_fn(|i| self.values[first as usize + i])
    }
}

impl ElementSchema {
    pub fn of(element: &PlyElement) -> Self {
        let fields: Vec<_> =
            element.properties.iter().map(|it| PlyField::named(&it.name, it.length.is_some())).collect();
        let has = |wanted: &[PlyField]| wanted.iter().all(|field| fields.contains(field));
        let kind = match element.name.as_str() {
            "vertex" | "vertices" if has(&[PlyField::X, PlyField::Y, PlyField::Z]) => ElementKind::Vertex,
            "face" | "faces" | "polygon" | "triangle" if has(&[PlyField::Indices]) => ElementKind::Face,
            "tristrips" if has(&[PlyField::Indices]) => ElementKind::Strips,
            _ => ElementKind::Other,
        };
        let type_of = |wanted| fields.iter().position(|&field| field == wanted).map(|i| element.properties[i].scalar);
        Self {
            kind,
            has_normals: has(&[PlyField::NormalX, PlyField::NormalY, PlyField::NormalZ]),
            has_uvs: has(&[PlyField::U, PlyField::V]) || has(&[PlyField::CornerUvs]),
            colour_type: type_of(PlyField::Red).filter(|_| has(&[PlyField::Green, PlyField::Blue])),
            alpha_type: type_of(PlyField::Alpha),
            fields,
        }
    }

    /// Numbers beyond the declared ones are left alone: some programs write colours that they don't declare.
    #[inline(always)]
    pub fn interpret<'a>(&self, mut numbers: &'a [f64]) -> Result<PlyRecord<'a>, Flaw> {
        const TOO_FEW: &str = "it has fewer numbers than the header declares";
        let mut record = PlyRecord { values: [f64::NAN; _], indices: &[], corner_uvs: &[] };
        for &field in &self.fields {
            let first = *numbers.split_off_first().ok_or(TOO_FEW)?;
            if let Some(value) = record.values.get_mut(field as usize) {
                *value = first;
                continue;
            }
            let length = whole_number(first).ok_or_else(|| format!("{first} is not the length of a list"))?;
            let items = numbers.split_off(..length as usize).ok_or(TOO_FEW)?;
            match field {
                PlyField::Indices => record.indices = items,
                PlyField::CornerUvs => record.corner_uvs = items,
                _ => {}
            }
        }
        Ok(record)
    }
}

#[inline(always)]
pub fn whole_number(number: f64) -> Option<u32> {
    Some(number as u32).filter(|&whole| f64::from(whole) == number)
}
