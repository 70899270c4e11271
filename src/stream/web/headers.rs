//! What a reply says of its version and of how long it may be kept, by RFC 9110 and RFC 9111.

use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use ureq::http::HeaderMap;

/// The longest heuristic freshness (RFC 9111, section 4.2.2).
const LONGEST_GUESS_SECONDS: u64 = 86_400;

/// Times are in seconds since 1970.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Headers {
    etag: Option<String>,
    last_modified: Option<String>,
    /// In lower case.
    cache_control: Option<String>,
    expires: Option<u64>,
    /// By the server's clock.
    date: u64,
    /// When its age was zero, by this computer's clock.
    born: u64,
    /// Whether the same request may get another reply at any time: it varies, or came by a temporary redirect.
    pub is_fickle: bool,
    /// Whether only the end of the connection marks the end of the body, so that a part can't be told from all.
    is_unframed: bool,
    /// Of the whole file, if known.
    pub length: Option<u64>,
}

pub fn field<'a>(fields: &'a HeaderMap, name: &str) -> Option<&'a str> {
    Some(fields.get(name)?.to_str().ok()?.trim())
}

fn seconds(time: SystemTime) -> u64 {
    time.duration_since(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs()
}

fn parse_date(text: &str) -> Option<u64> {
    httpdate::parse_http_date(text).ok().map(seconds)
}

fn date_of(fields: &HeaderMap) -> u64 {
    field(fields, "date").and_then(parse_date).unwrap_or_else(|| seconds(SystemTime::now()))
}

/// It is a number of seconds or a date (RFC 9110, section 10.2.3).
pub fn retry_after(fields: &HeaderMap) -> Option<Duration> {
    let text = field(fields, "retry-after")?;
    let wait = text.parse().ok().or_else(|| Some(parse_date(text)?.saturating_sub(date_of(fields))))?;
    Some(Duration::from_secs(wait.min(u32::MAX.into())))
}

/// The bytes that a partial reply holds, and the file's length if the server knows it (RFC 9110, section 14.4).
pub fn content_range(fields: &HeaderMap) -> Option<(std::ops::Range<u64>, Option<u64>)> {
    let (unit, rest) = field(fields, "content-range")?.split_once(' ')?;
    let (range, length) = rest.split_once('/')?;
    let (first, last) = range.split_once('-')?;
    let (range, length) = (first.parse().ok()?..last.parse::<u64>().ok()?.checked_add(1)?, length.parse().ok());
    let is_valid = unit.eq_ignore_ascii_case("bytes") && !range.is_empty() && range.end <= length.unwrap_or(u64::MAX);
    is_valid.then_some((range, length))
}

impl Headers {
    /// Of a reply to a request that was sent at `asked`.
    pub fn new(status: u16, fields: &HeaderMap, asked: SystemTime) -> Self {
        let list = |name: &str| {
            let lines = Vec::from_iter(fields.get_all(name).iter().filter_map(|line| line.to_str().ok()));
            (!lines.is_empty()).then(|| lines.join(",").to_lowercase())
        };
        let date = date_of(fields);
        let age = list("age").and_then(|ages| ages.split(',').next()?.trim().parse().ok()).unwrap_or(0);
        Self {
            etag: field(fields, "etag").map(str::to_owned),
            last_modified: field(fields, "last-modified").map(str::to_owned),
            cache_control: list("cache-control"),
            // What is no date, such as "0", is in the past (RFC 9111, section 5.3).
            expires: field(fields, "expires").map(|text| parse_date(text).unwrap_or(0)),
            date,
            // The greater of the apparent and the corrected age (RFC 9111, section 4.2.3).
            born: date.min(seconds(asked).saturating_sub(age)),
            is_fickle: list("vary").is_some_and(|names| names.contains('*')),
            is_unframed: status == 200 && list("content-length").or(list("transfer-encoding")).is_none(),
            length: content_range(fields).and_then(|(_, length)| length),
        }
    }

    /// Its value, which is empty if it has none.
    fn directive(&self, wanted: &str) -> Option<&str> {
        self.cache_control.as_ref()?.split(',').find_map(|directive| {
            let (name, value) = directive.split_once('=').unwrap_or((directive, ""));
            (name.trim() == wanted).then(|| value.trim().trim_matches('"'))
        })
    }

    pub fn may_be_kept(&self) -> bool {
        self.directive("no-store").is_none() && !self.is_unframed
    }

    /// Whether it may be used without asking (RFC 9111, section 4.2).
    pub fn is_fresh(&self) -> bool {
        let stated = self.directive("max-age").map(|seconds| seconds.parse().unwrap_or(0));
        let until_expiry = self.expires.map(|expires| expires.saturating_sub(self.date));
        let guessed = self.unchanged_for().map(|seconds| (seconds / 10).min(LONGEST_GUESS_SECONDS));
        let lifetime = stated.or(until_expiry).or(guessed).unwrap_or(0);
        let age = seconds(SystemTime::now()).saturating_sub(self.born);
        age < lifetime && self.directive("no-cache").is_none() && !self.is_fickle
    }

    /// Whether it may be used when the server can't be asked (RFC 9111, section 4.2.4).
    pub fn serves_offline(&self) -> bool {
        self.is_fresh() || self.directive("no-cache").or(self.directive("must-revalidate")).is_none()
    }

    fn unchanged_for(&self) -> Option<u64> {
        self.date.checked_sub(parse_date(self.last_modified.as_ref()?)?)
    }

    /// The field that asks for a reply only if this one is out of date.
    pub fn condition(&self) -> Option<(&'static str, &str)> {
        let by_date = self.strong_date().map(|date| ("if-modified-since", date));
        self.etag.as_deref().map(|etag| ("if-none-match", etag)).or(by_date)
    }

    /// A file can change twice within the second that a date names (RFC 9110, section 8.8.2.2).
    fn strong_date(&self) -> Option<&str> {
        self.last_modified.as_deref().filter(|_| self.unchanged_for() >= Some(1))
    }

    /// The same for any two parts that may be joined (RFC 9111, section 3.4). `None` without a strong validator.
    pub fn version(&self) -> Option<String> {
        let strong_etag = self.etag.as_deref().filter(|etag| !etag.starts_with("W/"));
        Some(format!("{} {}", strong_etag.or(self.strong_date())?, self.length?))
    }

    /// Whether a 304 is about the reply that is `kept` (RFC 9111, section 4.3.4). A weak ETag may stay the same when
    /// the bytes change, so then the date must agree too.
    pub fn agrees_with(&self, kept: &Self) -> bool {
        let dates_agree = self.last_modified.is_none() || self.last_modified == kept.last_modified;
        let Some((new, old)) = self.etag.as_ref().zip(kept.etag.as_ref()) else { return dates_agree };
        new.trim_start_matches("W/") == old.trim_start_matches("W/") && (dates_agree || !old.starts_with("W/"))
    }

    /// With what a 304 has said (RFC 9111, section 3.2).
    pub fn renewed_by(self, newer: Self) -> Self {
        Self {
            cache_control: newer.cache_control.or(self.cache_control),
            expires: newer.expires.or(self.expires),
            date: newer.date,
            born: newer.born,
            is_fickle: newer.is_fickle,
            ..self
        }
    }
}

/// For fuzzing: runs every parser on header fields that are given a line each.
#[cfg(any(fuzzing, test))]
pub fn exercise_reply(bytes: &[u8]) {
    let text = String::from_utf8_lossy(bytes);
    let lines = text.lines().filter_map(|line| line.split_once(':'));
    let fields = lines.filter_map(|(name, value)| name.parse::<ureq::http::HeaderName>().ok().zip(value.parse().ok()));
    let fields: HeaderMap = fields.take(100).collect();
    let headers = Headers::new(206, &fields, SystemTime::now());
    assert!(headers.agrees_with(&headers) && content_range(&fields).is_none_or(|(range, _)| !range.is_empty()));
    _ = (retry_after(&fields), headers.may_be_kept(), headers.serves_offline(), headers.condition(), headers.version());
    let url = crate::stream::Url::parse("https://example.org/a/b.tif").expect("it is one");
    _ = field(&fields, "location").and_then(|location| url.join(location)).map(|next| next.file_name());
}

#[cfg(test)]
mod tests {
    use super::*;

    /// `{N}` stands for the date N seconds from now.
    fn fields(lines: &str) -> HeaderMap {
        let field = |line: &str| {
            let (name, value) = line.split_once(": ").unwrap();
            let date = value.strip_prefix('{').map(|offset| {
                let time =
                    seconds(SystemTime::now()).saturating_add_signed(offset.trim_end_matches('}').parse().unwrap());
                httpdate::fmt_http_date(SystemTime::UNIX_EPOCH + Duration::from_secs(time))
            });
            (name.parse().unwrap(), date.as_deref().unwrap_or(value).parse().unwrap())
        };
        lines.split("; ").map(field).collect()
    }

    fn headers(lines: &str) -> Headers {
        Headers::new(206, &fields(lines), SystemTime::now())
    }

    #[test]
    fn freshness_follows_the_standard() {
        for (lines, is_fresh, serves_offline) in [
            ("etag: \"a\"", false, true),
            ("cache-control: public, Max-Age=\"100\"", true, true),
            ("cache-control: max-age=100; age: 100", false, true),
            ("cache-control: max-age=100; date: {-200}", false, true),
            ("cache-control: max-age=soon; expires: {100}", false, true),
            ("cache-control: s-maxage=100", false, true),
            ("cache-control: max-age=100; vary: *", false, true),
            ("cache-control: max-age=100; cache-control: no-cache", false, false),
            ("cache-control: max-age=100, must-revalidate", true, true),
            ("cache-control: max-age=0, must-revalidate", false, false),
            ("expires: {100}", true, true),
            ("expires: 0; last-modified: {-9000}", false, true),
            ("last-modified: {-1000}; age: 50", true, true),
            ("last-modified: {-1000}; age: 110", false, true),
            ("last-modified: {-90000000}; age: 86400", false, true),
        ] {
            assert_eq!(
                (headers(lines).is_fresh(), headers(lines).serves_offline()),
                (is_fresh, serves_offline),
                "{lines}"
            );
        }
    }

    #[test]
    fn only_a_strong_validator_and_a_length_make_a_version() {
        let version = |lines: &str| headers(&format!("content-range: bytes 0-9/50; {lines}")).version().is_some();
        let cases = ["etag: \"a\"", "last-modified: {-5}", "etag: W/\"a\"", "date: {0}; last-modified: {0}", "age: 1"];
        assert_eq!(cases.map(version), [true, true, false, false, false]);
        let range = |text: &str| content_range(&fields(&format!("content-range: {text}")));
        assert_eq!(["bytes 5-9/10", "bytes 0-0/*"].map(range), [Some((5..10, Some(10))), Some((0..1, None))]);
        assert_eq!(["bytes 5-10/10", "bytes 5-4/10", "bytes */10", "rows 0-1/5"].map(range), [None, None, None, None]);
        let wait = |lines| retry_after(&fields(lines)).map(|wait| (wait.as_secs() + 2) / 10);
        assert_eq!(
            ["retry-after: 120", "date: {-60}; retry-after: {0}", "retry-after: x"].map(wait),
            [Some(12), Some(6), None]
        );
    }
}
