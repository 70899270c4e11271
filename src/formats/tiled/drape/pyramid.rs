//! An image's pyramid as records, made in one pass that holds a page's height of each level.
//!
//! Its pages are those of a `DrapePyramid`, texel for texel.

use glam::UVec2;
use rayon::prelude::*;

use crate::formats::FileError;
use crate::formats::elevation::{Progress, Rows};
use crate::stream::packing::{fold, pack, unfold, unpack};
use crate::stream::records::{Record, Writer};
use crate::terrain::shading::{PAGE_SIDE, PAGE_STEP, Texel, cut_page, halve_row, level_sizes, premultiplied};

const SIDE: usize = PAGE_SIDE as usize;
pub const PAGE_TEXELS: usize = SIDE * SIDE;

pub struct PagePyramid {
    /// Of each level, from the finest.
    pub sizes: Vec<UVec2>,
}

/// The rows of one level that are still needed.
struct PendingRows {
    size: UVec2,
    first: u32,
    texels: Vec<Texel>,
    next_page_row: u32,
}

impl PendingRows {
    /// Whether every row up to this one, or to the last, has come.
    fn has(&self, row: u32) -> bool {
        row.min(self.size.y - 1) < self.end()
    }

    fn end(&self) -> u32 {
        self.first + (self.texels.len() / self.size.x as usize) as u32
    }

    fn row(&self, row: u32) -> &[Texel] {
        let width = self.size.x as usize;
        &self.texels[(row.min(self.size.y - 1) - self.first) as usize * width..][..width]
    }
}

impl PagePyramid {
    pub fn new(size: UVec2) -> Self {
        Self { sizes: level_sizes(size).collect() }
    }

    pub fn pages(&self, level: usize) -> UVec2 {
        (self.sizes[level] - 1).map(|steps| steps.div_ceil(PAGE_STEP).max(1))
    }

    fn pages_below(&self, level: usize) -> usize {
        (0..level).map(|finer| self.pages(finer).element_product() as usize).sum()
    }

    pub fn page_count(&self) -> usize {
        self.pages_below(self.sizes.len())
    }

    /// Row by row, from the finest level up.
    pub fn number(&self, level: usize, index: UVec2) -> Option<usize> {
        let exists = level < self.sizes.len() && index.cmplt(self.pages(level)).all();
        exists.then(|| self.pages_below(level) + (index.y * self.pages(level).x + index.x) as usize)
    }

    pub fn write(&self, mut rows: Rows<Texel>, writer: &mut Writer, progress: Progress) -> Result<(), FileError> {
        let stage = |&size| PendingRows { size, first: 0, texels: Vec::new(), next_page_row: 0 };
        let mut stages: Vec<_> = self.sizes.iter().map(stage).collect();
        rows.pass(progress, |_, texels| {
            stages[0].texels.par_extend(texels.par_iter().map(|&texel| premultiplied(texel)));
            (0..stages.len()).try_for_each(|level| self.drain(level, &mut stages[level..], writer))
        })
    }

    /// Makes all that the first level's rows allow, and drops those that are then used up.
    fn drain(&self, level: usize, stages: &mut [PendingRows], writer: &mut Writer) -> Result<(), FileError> {
        let ([stage, coarser @ ..], pages) = (stages, self.pages(level)) else { return Ok(()) };
        while stage.next_page_row < pages.y && stage.has((stage.next_page_row + 1) * PAGE_STEP) {
            let record = |column| {
                let index = UVec2::new(column, stage.next_page_row);
                Some(Record::new(
                    self.number(level, index)?,
                    encode(&cut_page(index * PAGE_STEP, |row| stage.row(row))),
                ))
            };
            writer.put((0..pages.x).into_par_iter().filter_map(record).collect())?;
            stage.next_page_row += 1;
        }
        let mut needed = stage.next_page_row * PAGE_STEP;
        if let Some(half) = coarser.first_mut() {
            let (start, width, held) = (half.end(), half.size.x as usize, half.texels.len());
            let count = (start..half.size.y).take_while(|row| stage.has(2 * row + 1)).count();
            half.texels.resize(held + count * width, [0; 4]);
            let rows = half.texels[held..].par_chunks_mut(width).enumerate();
            rows.for_each(|(row, out)| halve_row(start + row as u32, |row| stage.row(row), out));
            needed = needed.min((2 * half.end()).saturating_sub(1));
        }
        let first = needed.clamp(stage.first, stage.end());
        stage.texels.drain(..(first - stage.first) as usize * stage.size.x as usize);
        stage.first = first;
        Ok(())
    }
}

/// Each channel in turn, as its change from the row above, with red's and blue's taken relative to green's.
fn encode(texels: &[Texel]) -> Vec<u8> {
    let change = |(own, above): (&Texel, &Texel)| {
        let [red, green, blue, alpha] = std::array::from_fn(|i| own[i].wrapping_sub(above[i]));
        [red.wrapping_sub(green), green, blue.wrapping_sub(green), alpha]
    };
    let changes: Vec<_> = texels[SIDE..].iter().zip(texels).map(change).collect();
    let mut out = texels[..SIDE].as_flattened().to_vec();
    for channel in 0..4 {
        pack(&changes.iter().map(|change| fold((change[channel] as i8).into())).collect::<Vec<_>>(), &mut out);
    }
    out
}

pub fn decode(mut bytes: &[u8]) -> Option<Vec<Texel>> {
    let mut texels = Vec::with_capacity(PAGE_TEXELS);
    texels.extend(bytes.split_off(..SIDE * size_of::<Texel>())?.as_chunks::<4>().0);
    let mut next = || unpack(&mut bytes, PAGE_TEXELS - SIDE);
    let (reds, greens, blues, alphas) = (next()?, next()?, next()?, next()?);
    texels.extend(reds.iter().zip(&greens).zip(blues.iter().zip(&alphas)).map(|((&red, &green), (&blue, &alpha))| {
        let [red, green, blue, alpha] = [red, green, blue, alpha].map(|number| unfold(number) as u8);
        [red.wrapping_add(green), green, blue.wrapping_add(green), alpha]
    }));
    let levels: &mut [u8] = texels.as_flattened_mut();
    for at in 4 * SIDE..levels.len() {
        levels[at] = levels[at].wrapping_add(levels[at - 4 * SIDE]);
    }
    Some(texels)
}
