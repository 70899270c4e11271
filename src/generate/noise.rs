//! Seeded noise that is a pure function of place.

use glam::{IVec2, Vec2};

#[derive(Clone, Copy)]
pub(super) struct Noise(pub u32);

impl Noise {
    /// An unrelated noise for each `salt`.
    pub fn fork(self, salt: u32) -> Self {
        Self(self.hash(IVec2::new(salt as i32, 0x5eed)))
    }

    #[inline(always)]
    fn hash(self, point: IVec2) -> u32 {
        let mut bits = (point.x as u32).wrapping_mul(0x9e37_79b1) ^ (point.y as u32).wrapping_mul(0x85eb_ca6b) ^ self.0;
        bits = (bits ^ bits >> 15).wrapping_mul(0x2c1b_3c6d);
        bits = (bits ^ bits >> 13).wrapping_mul(0x297a_2d39);
        bits ^ bits >> 16
    }

    /// From 0 to 1, unrelated from one point to the next.
    #[inline(always)]
    pub fn white(self, point: IVec2) -> f32 {
        (self.hash(point) >> 8) as f32 / (1 << 24) as f32
    }

    /// Gradient noise, from about −1 to 1, with features one unit apart.
    #[inline(always)]
    pub fn smooth(self, point: Vec2) -> f32 {
        // Adding this leaves a whole number's value in the low bits, which vectorises as a cast does not.
        const WHOLE: f32 = 12_582_912.0;
        let (left, top) = (point.x.floor(), point.y.floor());
        let cell = IVec2::new((left + WHOLE).to_bits() as i32, (top + WHOLE).to_bits() as i32);
        let (x, y) = (point.x - left, point.y - top);
        let ramp = |dx: i32, dy: i32| {
            let bits = self.hash(cell + IVec2::new(dx, dy)) as i32;
            ((bits >> 16) as f32 * (x - dx as f32) + (bits << 16 >> 16) as f32 * (y - dy as f32)) / 16384.0
        };
        let blend = |a: f32, b: f32, t: f32| a + (b - a) * t * t * (3.0 - 2.0 * t);
        blend(blend(ramp(0, 0), ramp(1, 0), x), blend(ramp(0, 1), ramp(1, 1), x), y)
    }
}
