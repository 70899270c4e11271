//! The body of a text PLY file, with a record on each line.

use std::path::Path;

use super::assemble::PlyAssembler;
use super::header::PlyHeader;
use crate::formats::FileError;
use crate::formats::model::text::{self, Tokenizer};
use crate::formats::model::{Flaw, Notes};
use crate::stream::Progress;

/// Lines of numbers. A block doesn't know where it is in the file, so the header's lines are among its faults.
#[derive(Default)]
struct NumberBlock {
    numbers: Vec<f64>,
    /// For each line that has any, the line and where its numbers end.
    records: Vec<(u32, usize)>,
    faults: Vec<(u32, Flaw)>,
    lines: u32,
    saw_decimal_comma: bool,
}

impl NumberBlock {
    fn parse(&mut self, text: &str) {
        self.numbers.clear();
        self.records.clear();
        self.faults.clear();
        let mut words = Tokenizer::new(text);
        while !words.is_finished() {
            let first = self.numbers.len();
            let line_start = words.clone();
            match self.read_line(&mut words) {
                Ok(()) if self.numbers.len() > first => self.records.push((line_start.lines, self.numbers.len())),
                Ok(()) => {}
                Err(cause) => {
                    self.numbers.truncate(first);
                    words = line_start;
                    if !words.skip("comment") {
                        self.faults.push((words.lines, cause));
                    }
                }
            }
            words.next_line();
        }
        self.lines = words.lines;
        self.saw_decimal_comma = words.saw_decimal_comma;
    }

    #[inline(always)]
    fn read_line(&mut self, words: &mut Tokenizer) -> Result<(), Flaw> {
        while let Some(number) = words.number()? {
            self.numbers.push(number);
        }
        Ok(())
    }
}

pub fn read(
    path: &Path,
    header: &PlyHeader,
    assembler: &mut PlyAssembler,
    notes: &mut Notes,
    progress: Progress,
) -> Result<(), FileError> {
    let mut element = 0;
    let mut done = 0;
    let mut lines = 0;
    let mut first_extra_line = None;
    text::read_blocks(path, progress, NumberBlock::parse, |block| {
        let in_file = |line: u32| lines + u64::from(line) + 1;
        let fault = block.faults.iter().find(|(line, _)| in_file(*line) > header.lines);
        let mut start = 0;
        for &(line, end) in block.records.iter().take_while(|(line, _)| fault.is_none_or(|fault| *line < fault.0)) {
            let record = &block.numbers[std::mem::replace(&mut start, end)..end];
            if in_file(line) <= header.lines {
                continue;
            }
            let Some(declared) = header.elements.get(element) else {
                first_extra_line.get_or_insert(in_file(line));
                break;
            };
            assembler.add(element, record).map_err(|cause| text::broken_line(path, in_file(line), &cause))?;
            done += 1;
            if done == declared.count {
                element += 1;
                done = 0;
            }
        }
        match fault {
            Some((line, cause)) if element < header.elements.len() => {
                return Err(text::broken_line(path, in_file(*line), cause));
            }
            Some((line, _)) => _ = first_extra_line.get_or_insert(in_file(*line)),
            None => {}
        }
        if block.saw_decimal_comma {
            notes.assume(text::DECIMAL_COMMAS);
        }
        lines += u64::from(block.lines);
        assembler.check_limits()
    })?;
    if let Some(line) = first_extra_line {
        let cause = "this line and those after it are beyond the counts in the header, and are not drawn";
        notes.warn(FileError::new(path, cause).at(format!("line {line}")));
    }
    header.elements.get(element).map_or(Ok(()), |declared| Err(declared.cut_short(path, done)))
}
