//! `http` and `https` addresses, which show without their keys.

use std::borrow::Cow;
use std::fmt::{self, Debug, Display};
use std::path::{Path, PathBuf};

use percent_encoding::{AsciiSet, CONTROLS, percent_decode_str, utf8_percent_encode};

use super::file::FileError;

const HIDDEN: &str = "***";
/// What people paste, but a request can't hold.
const ESCAPED: &AsciiSet = &CONTROLS.add(b' ').add(b'"').add(b'<').add(b'>').add(b'`').add(b'\\');
/// File systems allow 255 bytes, and a character takes up to four.
const MOST_NAME_CHARACTERS: usize = 60;

/// Printing one, in any way, leaves out its user, its password and the values in its query.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Url {
    pub(super) is_secure: bool,
    /// `user:password`, still percent-encoded.
    pub(super) credentials: Option<String>,
    /// With any port.
    authority: String,
    /// The path and the query.
    target: String,
}

/// Why one of many small files could not be fetched.
#[derive(Clone, Debug, PartialEq)]
pub struct TileError {
    pub error: FileError,
    /// Whether the server turned this URL down. Some say so of a tile that they don't have, and not 404.
    pub is_refusal: bool,
}

/// Whether this is a URL, or a template for some, and not a file's name.
pub fn is_url(path: &Path) -> bool {
    split_scheme(&path.to_string_lossy()).is_some()
}

/// As [`without_keys`].
pub fn shown(path: &Path) -> PathBuf {
    if is_url(path) { without_keys(&path.to_string_lossy()).into_owned().into() } else { path.to_owned() }
}

/// A URL or a template as others may see it. Any other text is unchanged.
pub fn without_keys(text: &str) -> Cow<'_, str> {
    let Some((is_secure, rest)) = split_scheme(text) else { return text.into() };
    let (_, rest) = split_credentials(rest);
    let rest = rest.split('#').next().unwrap_or_default();
    let (path, query) = rest.split_once('?').unwrap_or((rest, ""));
    let hide_parameters = |segment: &str| match segment.split_once(';') {
        Some((name, parameters)) if parameters.contains('=') => format!("{name};{}", hide_values(parameters, ";")),
        _ => segment.to_owned(),
    };
    let path = Vec::from_iter(path.split('/').map(hide_parameters)).join("/");
    let query = if query.is_empty() { String::new() } else { format!("?{}", hide_values(query, "&")) };
    format!("{}://{path}{query}", scheme(is_secure)).into()
}

fn hide_values(pairs: &str, separator: &str) -> String {
    let hide = |pair: &str| match pair.split_once('=') {
        Some((_, "{x}" | "{y}" | "{-y}" | "{z}")) => pair.to_owned(),
        Some((name, value)) if !value.trim_matches('=').is_empty() => format!("{name}={HIDDEN}"),
        // A bare key, perhaps with base 64's padding.
        _ => HIDDEN.to_owned(),
    };
    Vec::from_iter(pairs.split(separator).map(hide)).join(separator)
}

fn scheme(is_secure: bool) -> &'static str {
    if is_secure { "https" } else { "http" }
}

fn split_scheme(text: &str) -> Option<(bool, &str)> {
    let (name, rest) = text.trim().split_once("://")?;
    let is_secure = [false, true].into_iter().find(|&is_secure| name.eq_ignore_ascii_case(scheme(is_secure)))?;
    Some((is_secure, rest))
}

fn split_authority(rest: &str) -> (&str, &str) {
    rest.split_at(rest.find(['/', '?', '#']).unwrap_or(rest.len()))
}

fn split_credentials(rest: &str) -> (Option<&str>, &str) {
    let (authority, _) = split_authority(rest);
    // A password that was typed with a bare slash in it makes a port that is no number.
    let reach = if authority.contains('@') || host_of(authority).is_some() { authority } else { rest };
    reach.rfind('@').map_or((None, rest), |at| (Some(&rest[..at]), &rest[at + 1..]))
}

/// `None` if there is no host, or the port is no number.
fn host_of(authority: &str) -> Option<&str> {
    let (host, port) = authority.rsplit_once(':').filter(|_| !authority.ends_with(']')).unwrap_or((authority, "0"));
    (!host.is_empty() && port.parse::<u16>().is_ok()).then(|| host.trim_matches(['[', ']']))
}

impl Url {
    pub fn parse(text: &str) -> Result<Self, FileError> {
        let error = |cause| FileError::new(Path::new(text), cause);
        let (is_secure, rest) = split_scheme(text).ok_or_else(|| error("not an http or https address"))?;
        let (credentials, rest) = split_credentials(rest);
        let (authority, target) = split_authority(rest);
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-._:".contains(&byte);
        if !host_of(authority).is_some_and(|host| host.bytes().all(is_plain)) {
            return Err(error("not a server's name and port").advise("Check the address"));
        }
        let target = target.split('#').next().unwrap_or_default();
        if ["=", "?", "&"].iter().any(|before| target.contains(&format!("{before}{HIDDEN}"))) {
            return Err(error("its key was left out when it was copied").advise("Put the values back in place of ***"));
        }
        let root = if target.starts_with('/') { "" } else { "/" };
        Ok(Self {
            is_secure,
            credentials: credentials.map(str::to_owned),
            authority: authority.to_ascii_lowercase(),
            target: format!("{root}{}", utf8_percent_encode(target, ESCAPED)),
        })
    }

    pub fn of(path: &Path) -> Result<Self, FileError> {
        Self::parse(&path.to_string_lossy())
    }

    /// The last part of the path, made safe as the name of a file that is not hidden.
    pub fn file_name(&self) -> String {
        let last = self.path().rsplit('/').next().unwrap_or_default().split(';').next().unwrap_or_default();
        let name = percent_decode_str(last).decode_utf8_lossy();
        let name = name.replace(|letter: char| letter.is_control() || r#"/\:*?"<>|"#.contains(letter), "_");
        let excess = name.chars().count().saturating_sub(MOST_NAME_CHARACTERS);
        match String::from_iter(name.chars().skip(excess)).trim_matches(['.', ' ']) {
            "" => "download".into(),
            name => name.into(),
        }
    }

    pub fn error(&self, cause: impl Display) -> FileError {
        FileError::new(Path::new(&self.for_request()), cause)
    }

    /// The scheme, the host and the port.
    pub(super) fn origin(&self) -> String {
        format!("{}://{}", scheme(self.is_secure), self.authority)
    }

    pub(super) fn host(&self) -> &str {
        host_of(&self.authority).unwrap_or_default()
    }

    /// With its keys, though the credentials go in a header.
    pub(super) fn for_request(&self) -> String {
        self.origin() + &self.target
    }

    fn path(&self) -> &str {
        self.target.split('?').next().unwrap_or_default()
    }

    /// Where a redirect leads (RFC 3986, section 5.2). The credentials go to no other origin.
    pub(super) fn join(&self, reference: &str) -> Option<Self> {
        let (origin, path) = (self.origin(), self.path());
        let text = match reference {
            _ if split_authority(reference).0.contains(':') => reference.to_owned(),
            _ if reference.starts_with("//") => format!("{}:{reference}", scheme(self.is_secure)),
            _ if reference.starts_with('/') => format!("{origin}{reference}"),
            _ if reference.starts_with('?') => format!("{origin}{path}{reference}"),
            _ => format!("{origin}{}/{reference}", path.rsplit_once('/')?.0),
        };
        let mut next = Self::parse(&text).ok()?;
        next.target = without_dot_segments(next.path()) + &next.target[next.path().len()..];
        if next.origin() == origin && next.credentials.is_none() {
            next.credentials = self.credentials.clone();
        }
        Some(next)
    }
}

fn without_dot_segments(path: &str) -> String {
    let mut kept = Vec::new();
    for segment in path.split('/').skip(1) {
        match segment {
            "." => {}
            ".." => _ = kept.pop(),
            name => kept.push(name),
        }
    }
    if path.ends_with("/.") || path.ends_with("/..") {
        kept.push("");
    }
    format!("/{}", kept.join("/"))
}

impl Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&without_keys(&self.for_request()))
    }
}

impl Debug for Url {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        Display::fmt(self, f)
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::stream::file::extension;

    #[test]
    fn no_way_of_showing_a_url_shows_its_keys() {
        for (given, expected) in [
            ("https://me:SECRET@a.org/b.tif?key=SECRET&v=2#SECRET", "https://a.org/b.tif?key=***&v=***"),
            ("HTTP://SECRET@a.org:81/b@2x.tif?SECRET", "http://a.org:81/b@2x.tif?***"),
            ("https://me:SE/CR@ET@a.org/b.tif?SECRET==", "https://a.org/b.tif?***"),
            ("https://[::1]:8/tiles;key=SECRET/b.tif", "https://[::1]:8/tiles;key=***/b.tif"),
        ] {
            let url = Url::parse(given).unwrap();
            assert_eq!([url.to_string(), format!("{url:?}"), without_keys(given).into()], [expected; 3]);
            assert_eq!(FileError::new(Path::new(given), "gone"), url.error("gone"));
            assert_eq!((url.error("gone").path, extension(Path::new(given))), (expected.into(), "tif".into()));
            assert!(Url::parse(expected).unwrap_err().cause.contains("left out"));
        }
        assert_eq!(without_keys("http://a/{z}?x={x}&y={y}&k=1"), "http://a/{z}?x={x}&y={y}&k=***");
        assert_eq!(without_keys("what?a=b.tif"), "what?a=b.tif");
        for bad in ["http://", "http://a:b/", "http://a b/?k=SECRET", "http://me:SECRET@/", "ftp://a/b"] {
            assert!(!Url::parse(bad).unwrap_err().to_string().contains("SECRET"));
        }
    }

    #[test]
    fn names_stay_inside_their_folder_and_spaces_are_escaped() {
        let name = |path: &str| Url::parse(&format!("http://a{path}")).unwrap().file_name();
        assert_eq!(
            ["/x/Zürich 1%20m.tif?a=b/c", "/..%2F..%2Fb", "/..", ""].map(name)[..2],
            ["Zürich 1 m.tif", "_.._b"]
        );
        assert_eq!(["/..", "", "/?a.tif"].map(name), ["download"; 3]);
        assert_eq!(Url::parse(" http://A/ü b%20?c d\n").unwrap().for_request(), "http://a/%C3%BC%20b%20?c%20d");
    }

    /// The examples are those of RFC 3986, section 5.4.
    #[test]
    fn redirects_resolve_and_keep_credentials_to_their_origin() {
        let base = Url::parse("http://me:word@a/b/c/d;p?q").unwrap();
        for (reference, expected) in [
            ("g", "http://a/b/c/g"),
            ("./g", "http://a/b/c/g"),
            ("g/", "http://a/b/c/g/"),
            (".", "http://a/b/c/"),
            ("..", "http://a/b/"),
            ("/g", "http://a/g"),
            ("//g", "http://g/"),
            ("?y", "http://a/b/c/d;p?y"),
            ("../../../g", "http://a/g"),
            ("g?y/../x", "http://a/b/c/g?y/../x"),
            ("http://a:81/g", "http://a:81/g"),
        ] {
            let next = base.join(reference).unwrap();
            assert_eq!(next.for_request(), expected);
            assert_eq!(next.credentials.is_some(), expected.starts_with("http://a/"));
        }
        assert_eq!(base.join("file:///b"), None);
    }
}
