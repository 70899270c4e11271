//! Disjoint sets of numbered things: union-find with path halving, in which the caller chooses each set's root.

pub struct UnionFind(Vec<u32>);

impl UnionFind {
    /// Each in a set of its own.
    pub fn new(count: usize) -> Self {
        Self((0..count as u32).collect())
    }

    /// The root of its set.
    pub fn find(&mut self, mut member: usize) -> usize {
        while self.0[member] as usize != member {
            self.0[member] = self.0[self.0[member] as usize];
            member = self.0[member] as usize;
        }
        member
    }

    /// Both must be roots, and the second stays one.
    pub fn merge(&mut self, root: usize, into: usize) {
        self.0[root] = into as u32;
    }
}
