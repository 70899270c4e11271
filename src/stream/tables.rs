//! Arrays of plain data as bytes, one after another. A compiled model stores its trees this way.
//!
//! A table is its length in bytes as a `u64`, then its items, then zeros up to a multiple of eight.

use std::borrow::Cow;

use bytemuck::Pod;

const _: () = assert!(cfg!(target_endian = "little"), "tables are little-endian, and are stored as they lie in memory");

const ALIGNMENT: usize = 8;

#[derive(Default)]
pub struct Tables<'a>(Vec<Cow<'a, [u8]>>);

impl<'a> Tables<'a> {
    pub fn with<T: Pod>(mut self, table: &'a [T]) -> Self {
        self.0.push(bytemuck::cast_slice(table).into());
        self
    }

    /// Adds a table of one item.
    pub fn with_value<T: Pod>(mut self, value: T) -> Self {
        self.0.push(bytemuck::bytes_of(&value).to_vec().into());
        self
    }

    pub fn and(mut self, more: Self) -> Self {
        self.0.extend(more.0);
        self
    }

    /// The stored form.
    pub fn to_vec(&self) -> Vec<u8> {
        Vec::from_iter(self.parts()).concat()
    }

    /// The stored form, in order.
    pub fn parts(&self) -> impl Iterator<Item = Cow<'_, [u8]>> {
        self.0.iter().flat_map(|table| {
            let padding = &[0; ALIGNMENT][..table.len().next_multiple_of(ALIGNMENT) - table.len()];
            [(table.len() as u64).to_le_bytes().to_vec().into(), Cow::from(&table[..]), padding.into()]
        })
    }
}

/// Stored tables that are yet to be read. Nothing is allocated for a length that the bytes don't bear out.
pub struct TableReader<'a>(pub &'a [u8]);

impl<'a> TableReader<'a> {
    pub fn bytes(&mut self) -> Option<&'a [u8]> {
        let (length, rest) = self.0.split_first_chunk()?;
        let length = usize::try_from(u64::from_le_bytes(*length)).ok()?;
        self.0 = rest.get(length.checked_next_multiple_of(ALIGNMENT)?..)?;
        Some(&rest[..length])
    }

    pub fn table<T: Pod>(&mut self) -> Option<Vec<T>> {
        self.bytes().filter(|bytes| bytes.len().is_multiple_of(size_of::<T>())).map(bytemuck::pod_collect_to_vec)
    }

    pub fn value<T: Pod>(&mut self) -> Option<T> {
        bytemuck::try_pod_read_unaligned(self.bytes()?).ok()
    }
}
