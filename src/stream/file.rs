//! What every reader and writer shares: the error that names a file, and safe file access.

use std::fmt::{self, Display};
use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use super::url::{self, Url};

/// A failure that names the file, the place, the cause and what to try.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileError {
    /// The file at fault, which may be one that the opened file names. A URL is without its keys.
    pub path: PathBuf,
    /// Such as "line 12" or "tile 3".
    pub place: Option<String>,
    /// What is wrong, as a clause in lower case.
    pub cause: String,
    /// What to try, as a sentence without its full stop.
    pub advice: Option<String>,
}

impl FileError {
    /// With no place and no advice yet.
    pub fn new(path: &Path, cause: impl Display) -> Self {
        Self { path: url::shown(path), place: None, cause: cause.to_string(), advice: None }
    }

    /// For content that no program would have finished writing.
    pub(crate) fn damaged(path: &Path, cause: impl Display) -> Self {
        Self::new(path, cause).advise("It may be damaged or half-written: save or download it again")
    }

    /// For a read that failed: the server's fault if it was that, and otherwise the file's.
    pub(crate) fn of_read(path: &Path, error: io::Error) -> Self {
        error.downcast().unwrap_or_else(|error| Self::damaged(path, error))
    }

    /// Adds where in the file the fault is.
    pub fn at(self, place: impl Display) -> Self {
        Self { place: Some(place.to_string()), ..self }
    }

    /// Adds the way out, as a sentence without its full stop: "Give the width with …".
    pub fn advise(self, advice: impl Display) -> Self {
        Self { advice: Some(advice.to_string()), ..self }
    }
}

impl Display for FileError {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let place = self.place.as_ref().map(|place| format!(", {place}")).unwrap_or_default();
        let advice = self.advice.as_ref().map(|advice| format!(" {advice}.")).unwrap_or_default();
        let cause = self.cause.trim_end().trim_end_matches('.');
        f.write_str(&printable(&format!("{}{place}: {cause}.{advice}", self.path.display())))
    }
}

impl std::error::Error for FileError {}

/// Text from a file, made safe for a terminal or for one line of another file.
pub fn printable(text: &str) -> String {
    text.replace(char::is_control, " ")
}

/// The extension in lower case, or an empty string.
pub fn extension(path: &Path) -> String {
    let name = if url::is_url(path) { Url::of(path).ok().map(|url| url.file_name()) } else { None };
    name.as_ref().map_or(path, Path::new).extension().unwrap_or_default().to_string_lossy().to_lowercase()
}

/// Opens a regular file. A pipe or a device could block for ever.
pub fn open(path: &Path) -> Result<File, FileError> {
    let failed = |error: io::Error| match error.kind() {
        io::ErrorKind::NotFound => FileError::new(path, "no such file").advise("Check the name and the folder"),
        _ => FileError::new(path, error),
    };
    if !fs::metadata(path).map_err(failed)?.is_file() {
        return Err(FileError::new(path, "not a regular file").advise("Name a file, not a folder or a device"));
    }
    File::open(path).map_err(failed)
}

/// All of a regular file.
pub fn read(path: &Path) -> Result<Vec<u8>, FileError> {
    let mut bytes = Vec::new();
    io::Read::read_to_end(&mut open(path)?, &mut bytes).map_err(|error| FileError::new(path, error))?;
    Ok(bytes)
}

/// UTF-8, or whatever a byte-order mark says. Stray bytes become U+FFFD.
pub fn text(bytes: &[u8]) -> std::borrow::Cow<'_, str> {
    encoding_rs::UTF_8.decode(bytes).0
}

/// The drafts being written: temporary files that are renamed when whole. A finished one stays listed
/// until the next is begun.
static DRAFTS: Mutex<Vec<PathBuf>> = Mutex::new(Vec::new());

/// For a program that is about to end without waiting for its work. Whatever then begins a draft waits for ever.
pub fn remove_drafts_for_exit() {
    let drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
    drafts.iter().for_each(|draft| _ = fs::remove_file(draft));
    std::mem::forget(drafts);
}

fn begin_draft(folder: &Path) -> io::Result<tempfile::NamedTempFile> {
    let mut drafts = DRAFTS.lock().unwrap_or_else(PoisonError::into_inner);
    // Made by `File`, so that it has a new file's usual permissions and not a temporary file's.
    let draft = tempfile::Builder::new().prefix(".billod-").make_in(folder, |draft| File::create_new(draft))?;
    drafts.retain(|old| old.exists());
    drafts.push(draft.path().to_owned());
    Ok(draft)
}

/// Fails as [`write_atomically`] would if `path` can't be written at all, so that no work is done in vain.
pub fn check_writable(path: &Path) -> Result<(), FileError> {
    draft_for(path).map(drop).map_err(|error| cannot_write(path, error))
}

/// With the file that it is to replace.
fn draft_for(path: &Path) -> io::Result<(tempfile::NamedTempFile, PathBuf)> {
    // Through a link, replace the file that it points to.
    let target = fs::canonicalize(path).or_else(|_| std::path::absolute(path))?;
    if fs::metadata(&target).is_ok_and(|old| !old.is_file()) {
        return Err(io::Error::other("it is not a regular file"));
    }
    Ok((begin_draft(target.parent().unwrap_or(&target))?, target))
}

fn cannot_write(path: &Path, error: io::Error) -> FileError {
    FileError::new(path, format!("cannot write: {error}")).advise("Check that the folder exists and has room")
}

/// Writes beside `path` and renames, so that a failure leaves any old file whole.
pub fn write_atomically(
    path: &Path,
    write: impl FnOnce(&mut BufWriter<&File>) -> io::Result<()>,
) -> Result<(), FileError> {
    replace(path, |draft| {
        let mut out = BufWriter::with_capacity(1 << 18, draft.as_file());
        write(&mut out)?;
        out.flush()
    })
}

/// As [`write_atomically`], for another program that is to write the draft. Its path is absolute.
pub fn replace_with(path: &Path, write: impl FnOnce(&Path) -> io::Result<()>) -> Result<(), FileError> {
    replace(path, |draft| write(draft.path()))
}

fn replace(path: &Path, write: impl FnOnce(&tempfile::NamedTempFile) -> io::Result<()>) -> Result<(), FileError> {
    let attempt = || {
        let (draft, target) = draft_for(path)?;
        write(&draft)?;
        if let Ok(old) = fs::metadata(&target) {
            draft.as_file().set_permissions(old.permissions())?;
        }
        // Unlike `persist`, this replaces a file that is open, on Windows too.
        fs::rename(draft.into_temp_path(), &target)
    };
    attempt().map_err(|error| cannot_write(path, error))
}
