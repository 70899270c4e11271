//! Connected groups of numbered things: a union-find in which the caller chooses who leads.

pub struct Groups(Vec<u32>);

impl Groups {
    /// Each on its own.
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    pub fn leader(&mut self, mut member: usize) -> usize {
        while self.0[member] as usize != member {
            self.0[member] = self.0[self.0[member] as usize];
            member = self.0[member] as usize;
        }
        member
    }

    /// Both must be leaders, and the second stays one.
    pub fn merge(&mut self, group: usize, into: usize) {
        self.0[group] = into as u32;
    }
}
