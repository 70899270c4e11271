//! Names with `{z}`, `{x}` and `{y}` in them, of tiles on a server or in a folder.

use std::path::{Path, PathBuf};

use crate::formats::FileError;
use crate::formats::pmtiles::TileAddress;
use crate::geo::{Place, Position};
use crate::stream::url::{is_url, shown};

pub struct Template {
    text: String,
    /// A place that has tiles, which may follow a URL after `#`.
    pub near: Option<Place>,
}

/// A browser's address bar escapes the braces.
fn unescaped(path: &Path) -> String {
    let text = path.to_string_lossy();
    text.replace("%7B", "{").replace("%7b", "{").replace("%7D", "}").replace("%7d", "}")
}

pub fn is_template(path: &Path) -> bool {
    let text = unescaped(path);
    ["{z}", "{x}", "{y}"].iter().any(|field| text.contains(field)) && (is_url(path) || !path.exists())
}

/// As others may see a name: a URL has no keys, but a template keeps its place.
pub fn shareable(path: &Path) -> PathBuf {
    let (text, mut name) = (path.to_string_lossy(), shown(path).into_os_string());
    if let Some(start) = text.find('#').filter(|_| is_url(path) && is_template(path) && Template::parse(path).is_ok()) {
        name.push(&text[start..]);
    }
    name.into()
}

impl Template {
    pub fn parse(path: &Path) -> Result<Self, FileError> {
        let whole = unescaped(path);
        let (text, fragment) = whole.split_once('#').filter(|_| is_url(path)).unwrap_or((&whole, ""));
        if !(text.contains("{z}") && text.contains("{x}") && (text.contains("{y}") || text.contains("{-y}"))) {
            return Err(FileError::new(path, "a template of tiles needs all of {z}, {x} and {y}")
                .advise("Write it as tiles/{z}/{x}/{y}.png, with {-y} if the rows count from the south"));
        }
        let near = match Position::place(fragment) {
            _ if fragment.is_empty() => None,
            Ok(Position::Place(place, _)) => Some(place),
            _ => return Err(FileError::new(path, "what follows # is no place").advise("Write it as #45.98N,7.66E")),
        };
        // Servers that share their work among subdomains all have an `a`.
        Ok(Self { text: text.replace("{s}", "a").replace("{r}", ""), near })
    }

    pub fn name(&self, TileAddress { zoom, x, y }: TileAddress) -> String {
        let fields = [("{z}", zoom.into()), ("{x}", x), ("{y}", y), ("{-y}", (1 << zoom) - 1 - y)];
        fields.into_iter().fold(self.text.clone(), |text, (field, number)| text.replace(field, &number.to_string()))
    }

    /// The tiles of one zoom that a folder holds.
    pub fn list(&self, zoom: u8) -> Vec<TileAddress> {
        // Each is a path so far, with the numbers that have been seen in it.
        let mut found = vec![(PathBuf::new(), Vec::new())];
        for part in Path::new(&self.text.replace("{z}", &zoom.to_string())) {
            if !["{x}", "{y}", "{-y}"].iter().any(|field| part.to_string_lossy().contains(field)) {
                found.iter_mut().for_each(|(path, _)| path.push(part));
                continue;
            }
            found = found.into_iter().flat_map(|(folder, seen)| numbered_entries(&folder, &seen)).collect();
        }
        let address = |(path, numbers): &(PathBuf, Vec<u32>)| {
            let numbers = || numbers.iter().copied().filter(|number| number >> zoom == 0);
            let rows = || numbers().flat_map(|row| [row, (1 << zoom) - 1 - row]);
            let mut candidates = numbers().flat_map(|x| rows().map(move |y| TileAddress { zoom, x, y }));
            candidates.find(|&tile| Path::new(&self.name(tile)) == path).filter(|_| path.is_file())
        };
        found.iter().filter_map(address).collect()
    }
}

/// Each with the numbers in its name, after those that were `seen`.
fn numbered_entries(folder: &Path, seen: &[u32]) -> Vec<(PathBuf, Vec<u32>)> {
    let entries = std::fs::read_dir(Path::new(".").join(folder)).into_iter().flatten().flatten();
    let numbered = |entry: std::fs::DirEntry| {
        let name = entry.file_name();
        let text = name.to_string_lossy();
        let numbers = text.split(|letter: char| !letter.is_ascii_digit()).filter_map(|digits| digits.parse().ok());
        (folder.join(&name), seen.iter().copied().chain(numbers).collect())
    };
    entries.map(numbered).collect()
}
