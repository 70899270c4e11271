//! Seeded noise that is a pure function of place. It takes plain numbers, so that loops over it vectorise.

#[derive(Clone, Copy)]
pub(super) struct Noise(pub u32);

impl Noise {
    /// An unrelated noise for each `salt`.
    pub fn fork(self, salt: u32) -> Self {
        Self(self.hash(salt, 0x5eed))
    }

    #[inline(always)]
    fn hash(self, x: u32, y: u32) -> u32 {
        let mut bits = x.wrapping_mul(0x9e37_79b1) ^ y.wrapping_mul(0x85eb_ca6b) ^ self.0;
        bits = (bits ^ bits >> 15).wrapping_mul(0x2c1b_3c6d);
        bits = (bits ^ bits >> 13).wrapping_mul(0x297a_2d39);
        bits ^ bits >> 16
    }

    /// From 0 to 1, unrelated from one point to the next.
    #[inline(always)]
    pub fn white(self, x: i32, y: i32) -> f32 {
        (self.hash(x as u32, y as u32) >> 8) as f32 / (1 << 24) as f32
    }

    /// Gradient noise (Perlin 1985), from about −1 to 1, with features one unit apart.
    #[inline(always)]
    pub fn smooth(self, x: f32, y: f32) -> f32 {
        // Adding 1.5 × 2²³ leaves a whole number in the low bits. Unlike a cast, that vectorises.
        const WHOLE: f32 = 12_582_912.0;
        let (left, top) = (x.floor(), y.floor());
        let (column, row) = ((left + WHOLE).to_bits(), (top + WHOLE).to_bits());
        let (x, y) = (x - left, y - top);
        let north = blend(self.gradient_dot(column, row, x, y), self.gradient_dot(column + 1, row, x - 1.0, y), x);
        let south = blend(
            self.gradient_dot(column, row + 1, x, y - 1.0),
            self.gradient_dot(column + 1, row + 1, x - 1.0, y - 1.0),
            x,
        );
        blend(north, south, y)
    }

    /// The dot product of a corner's random gradient with an offset from that corner.
    #[inline(always)]
    fn gradient_dot(self, column: u32, row: u32, x: f32, y: f32) -> f32 {
        let bits = self.hash(column, row) as i32;
        ((bits >> 16) as f32 * x + (bits << 16 >> 16) as f32 * y) / 16384.0
    }
}

#[inline(always)]
fn blend(a: f32, b: f32, t: f32) -> f32 {
    a + (b - a) * t * t * (3.0 - 2.0 * t)
}
