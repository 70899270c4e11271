//! Stored samples of any type to `f32`, with voids as NaN, in one pass that vectorises.

use half::f16;

use super::calibration::Calibration;
use super::{ByteOrder, SampleType};

/// Nothing this large is a height. It covers every rounding of ±3.4e38, which programs write for a void.
const HUGE: f64 = 1e30;

impl ByteOrder {
    pub(super) const NATIVE: Self = if cfg!(target_endian = "big") { Self::Big } else { Self::Little };
}

impl SampleType {
    pub(super) fn bytes(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 | Self::F16 => 2,
            Self::U32 | Self::I32 | Self::F32 => 4,
            Self::U64 | Self::I64 | Self::F64 => 8,
        }
    }

    /// The lowest and highest value of an integer type.
    pub(super) fn limits(self) -> Option<[f64; 2]> {
        let count = 256_f64.powi(self.bytes() as i32);
        match self {
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some([0.0, count - 1.0]),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some([-count / 2.0, count / 2.0 - 1.0]),
            Self::F16 | Self::F32 | Self::F64 => None,
        }
    }
}

/// How to get one band's values out of a run of pixels.
#[derive(Clone, Copy, Debug)]
pub struct Conversion {
    pub kind: SampleType,
    pub order: ByteOrder,
    /// Samples in a pixel, and which of them to take.
    pub bands: usize,
    pub band: usize,
    pub nodata: Option<f64>,
    /// Applied in `f64`, so that wide types are rounded only once.
    pub scale: f64,
    pub offset: f64,
}

impl Conversion {
    pub fn new(kind: SampleType, nodata: Option<f64>) -> Self {
        Self { kind, order: ByteOrder::NATIVE, bands: 1, band: 0, nodata, scale: 1.0, offset: 0.0 }
    }

    pub fn calibrated(self, Calibration { scale, offset }: Calibration) -> Self {
        Self { scale, offset, ..self }
    }

    pub fn apply(&self, pixels: &[u8], values: &mut [f32]) {
        convert(self, pixels, values);
    }

    /// Nodata is written in decimal, and matches only once it is rounded as the samples were.
    fn stored_nodata(&self) -> f64 {
        let nodata = self.nodata.unwrap_or(f64::NAN);
        match self.kind {
            SampleType::F16 => f16::from_f64(nodata).into(),
            SampleType::F32 => (nodata as f32).into(),
            _ => nodata,
        }
    }

    #[inline(always)]
    fn each<const N: usize>(&self, pixels: &[u8], values: &mut [f32], number: impl Fn([u8; N]) -> f64) {
        let (samples, nodata) = (pixels.as_chunks::<N>().0, self.stored_nodata());
        let Self { scale, offset, .. } = *self;
        let convert = |(value, &(mut bytes)): (&mut f32, &[u8; N]), order| {
            if order == ByteOrder::Big {
                bytes.reverse();
            }
            let stored = number(bytes);
            *value = height(if stored == nodata { f64::NAN } else { stored * scale + offset });
        };
        // Each common case gets a loop of its own, free of branches.
        match (self.bands, self.order) {
            (1, ByteOrder::Little) => values.iter_mut().zip(samples).for_each(|pair| convert(pair, ByteOrder::Little)),
            (1, ByteOrder::Big) => values.iter_mut().zip(samples).for_each(|pair| convert(pair, ByteOrder::Big)),
            (bands, order) => {
                values.iter_mut().zip(samples[self.band..].iter().step_by(bands)).for_each(|pair| convert(pair, order));
            }
        }
    }
}

/// NaN for what cannot be a height.
#[inline(always)]
pub fn height(value: f64) -> f32 {
    if value.abs() < HUGE { value as f32 } else { f32::NAN }
}

#[multiversion::multiversion(targets = "simd")]
fn convert(conversion: &Conversion, pixels: &[u8], values: &mut [f32]) {
    match conversion.kind {
        SampleType::U8 => conversion.each(pixels, values, |bytes| u8::from_le_bytes(bytes).into()),
        SampleType::I8 => conversion.each(pixels, values, |bytes| i8::from_le_bytes(bytes).into()),
        SampleType::U16 => conversion.each(pixels, values, |bytes| u16::from_le_bytes(bytes).into()),
        SampleType::I16 => conversion.each(pixels, values, |bytes| i16::from_le_bytes(bytes).into()),
        SampleType::U32 => conversion.each(pixels, values, |bytes| u32::from_le_bytes(bytes).into()),
        SampleType::I32 => conversion.each(pixels, values, |bytes| i32::from_le_bytes(bytes).into()),
        SampleType::U64 => conversion.each(pixels, values, |bytes| u64::from_le_bytes(bytes) as f64),
        SampleType::I64 => conversion.each(pixels, values, |bytes| i64::from_le_bytes(bytes) as f64),
        SampleType::F16 => conversion.each(pixels, values, |bytes| f16::from_le_bytes(bytes).into()),
        SampleType::F32 => conversion.each(pixels, values, |bytes| f32::from_le_bytes(bytes).into()),
        SampleType::F64 => conversion.each(pixels, values, f64::from_le_bytes),
    }
}
