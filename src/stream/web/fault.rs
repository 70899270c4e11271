//! What can go wrong with a request, whether to try again, and what to tell the user.

use std::io::{self, ErrorKind};
use std::time::Duration;

use crate::stream::Url;
use crate::stream::file::FileError;

/// None of these holds any part of a URL.
#[derive(Clone, Debug, PartialEq)]
pub enum Fault {
    /// Nobody is waiting any more.
    Abandoned,
    Unreachable(String),
    TimedOut,
    /// A reply that was cut short or makes no sense.
    Broken(String),
    Status(u16),
    /// The server asks to be left alone for longer than anyone would wait.
    Busy(Duration),
    /// HTML in place of data.
    WebPage,
    /// Longer than this many bytes.
    TooLarge(u64),
    NoRanges,
    Changed,
    Tls(String),
    Downgrade,
    BadRedirect,
    /// The variable that names it.
    BadProxy(&'static str),
    Disk(String),
}

impl Fault {
    pub fn disk(error: io::Error) -> Self {
        Self::Disk(error.to_string())
    }

    pub fn broken(cause: &str) -> Self {
        Self::Broken(cause.into())
    }

    /// Whether the same request may well succeed in a moment.
    pub fn is_transient(&self) -> bool {
        matches!(self, Self::Unreachable(_) | Self::TimedOut | Self::Broken(_) | Self::Status(408 | 429 | 500 | 502..=504 | 520..=599))
    }

    /// Whether the server gave no answer about the file, so that a stale copy may be used. A captive portal counts.
    pub fn is_outage(&self) -> bool {
        self.is_transient() || matches!(self, Self::Busy(_) | Self::WebPage | Self::Status(511))
    }

    pub fn explain(self, url: &Url) -> FileError {
        const LATER: &str = "Try again later";
        const CONNECTION: &str = "Check the address, the connection and any proxy";
        let (cause, advice) = match self {
            Self::Abandoned => ("the request was cancelled".into(), "Open it again"),
            Self::Unreachable(cause) => (format!("cannot reach the server: {cause}"), CONNECTION),
            Self::TimedOut => ("the server took too long to answer".into(), CONNECTION),
            Self::Broken(cause) => (format!("the server's reply is broken: {cause}"), LATER),
            Self::Status(status) => {
                let reason = ureq::http::StatusCode::from_u16(status).ok().and_then(|code| code.canonical_reason());
                let advice = match status {
                    401 | 403 => "Check the address, and that its key or password is right and has not expired",
                    407 => "Put the proxy's user and password in its address",
                    511 => "Log in to this network first",
                    408 | 429 | 500.. => LATER,
                    _ => "Check the address",
                };
                (format!("the server answers {status} {}", reason.unwrap_or_default()), advice)
            }
            Self::Busy(wait) => {
                (format!("the server asks for no requests in the next {:.0} s", wait.as_secs_f64().ceil()), LATER)
            }
            Self::WebPage => (
                "the server sent a web page in place of the data, such as one to log in on".into(),
                "Give the address of the file itself, with any key that it needs",
            ),
            Self::TooLarge(limit) => (
                format!("the server sends more than {} MB", limit >> 20),
                "Check the address, or download the file and open that",
            ),
            Self::NoRanges => (
                "the server can't send parts of this file and vouch for them, and it is too large to fetch whole"
                    .into(),
                "Download the file and open that",
            ),
            Self::Changed => ("it has changed on the server since it was opened".into(), "Open it again"),
            Self::Tls(cause) => (
                format!("no secure connection: {cause}"),
                "Check the address and the clock. A private authority's certificate belongs in the system's store",
            ),
            Self::Downgrade => ("the server redirects from https to http, which is not safe".into(), "Ask its owner"),
            Self::BadRedirect => ("the server's redirects lead nowhere".into(), "Check the address"),
            Self::BadProxy(variable) => {
                (format!("{variable} is not a proxy's address"), "Give it as http://HOST:PORT or socks5://HOST:PORT")
            }
            Self::Disk(cause) => (format!("cannot save it: {cause}"), "Check that the cache's folder has room"),
        };
        url.error(cause).advise(advice)
    }
}

impl From<ureq::Error> for Fault {
    fn from(error: ureq::Error) -> Self {
        match error {
            ureq::Error::Io(error) => error.into(),
            ureq::Error::Timeout(_) => Self::TimedOut,
            ureq::Error::HostNotFound => Self::Unreachable("its name is not known".into()),
            ureq::Error::ConnectionFailed => Self::Unreachable("no connection".into()),
            ureq::Error::ConnectProxyFailed(cause) => Self::Unreachable(format!("the proxy refuses ({cause})")),
            ureq::Error::Rustls(error) => error.into(),
            ureq::Error::Tls(cause) => Self::Tls(cause.into()),
            ureq::Error::Http(_) | ureq::Error::BadUri(_) => Self::Status(400),
            // Their own words may quote the URL.
            _ => Self::broken("it is not HTTP"),
        }
    }
}

impl From<rustls::Error> for Fault {
    fn from(error: rustls::Error) -> Self {
        match error {
            rustls::Error::InvalidCertificate(rustls::CertificateError::UnknownIssuer) => {
                Self::Tls("the server's certificate is from no authority that this system trusts".into())
            }
            error => Self::Tls(error.to_string()),
        }
    }
}

impl From<io::Error> for Fault {
    fn from(error: io::Error) -> Self {
        let error = match error.downcast::<ureq::Error>() {
            Ok(inner) => return inner.into(),
            Err(error) => error,
        };
        let error = match error.downcast::<rustls::Error>() {
            Ok(inner) => return inner.into(),
            Err(error) => error,
        };
        match error.kind() {
            ErrorKind::TimedOut | ErrorKind::WouldBlock => Self::TimedOut,
            ErrorKind::UnexpectedEof
            | ErrorKind::ConnectionReset
            | ErrorKind::ConnectionAborted
            | ErrorKind::BrokenPipe => Self::broken("it was cut short"),
            ErrorKind::InvalidInput | ErrorKind::InvalidData => Self::broken("it can't be decoded"),
            _ => Self::Unreachable(error.to_string()),
        }
    }
}
