//! One GET, with its redirects and its retries.

use std::collections::HashMap;
use std::io::{self, Read, Write};
use std::ops::Range;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};
use std::time::{Duration, Instant, SystemTime};

use base64::prelude::{BASE64_STANDARD, Engine};
use percent_encoding::percent_decode_str;
use ureq::tls::{RootCerts, TlsConfig};
use ureq::{Agent, Body, Proxy};

use super::batch::Waiter;
use super::fault::Fault;
use super::headers::{self, Headers, field};
use super::hosts::{Hosts, MOST_IN_FLIGHT, Permit};
use super::proxy::Proxies;
use crate::stream::Url;

/// A timeout counts as two.
pub const TRIES: u32 = 4;
/// A request that the cache can answer takes a server to be down for this many times [`Timing::down`].
const OUTAGE_FACTOR_WITH_FALLBACK: u32 = 20;
/// A body that nobody wants is still read up to this length, so that its connection can be used again.
const MOST_DRAINED_BYTES: u64 = 16 << 10;
const MOST_REDIRECTS: usize = 10;
/// A body that comes more slowly than this has timed out, though it never quite stops.
const LEAST_BYTES_A_SECOND: f64 = 1000.0;
const SNIFFED_BYTES: u64 = 512;
const USER_AGENT: &str = concat!("billod/", env!("CARGO_PKG_VERSION"));

pub struct Client {
    proxies: Proxies,
    roots: RootCerts,
    timing: Timing,
    /// Each has its pool of connections.
    agents: Mutex<HashMap<Option<Proxy>, Agent>>,
    hosts: Hosts,
}

#[derive(Clone, Copy)]
pub struct Timing {
    /// For a connection, for a reply to begin, and between its bytes.
    pub timeout: Duration,
    /// Before the second try. It doubles each time.
    pub backoff: Duration,
    /// How long a server that could not be reached is taken to be down.
    pub down: Duration,
}

/// A reply whose body is still to be read.
pub struct Reply<'a> {
    pub status: u16,
    pub headers: Headers,
    response: ureq::http::Response<Body>,
    waiter: &'a Waiter,
    timeout: Duration,
    _permit: Permit,
}

impl Default for Timing {
    fn default() -> Self {
        Self { timeout: Duration::from_secs(15), backoff: Duration::from_millis(250), down: Duration::from_secs(3) }
    }
}

impl Client {
    /// One for all layers, so that the limits for each server hold across them.
    pub fn shared() -> Arc<Self> {
        static SHARED: LazyLock<Arc<Client>> =
            LazyLock::new(|| Client::new(Proxies::of_system(), RootCerts::PlatformVerifier, Timing::default()).into());
        SHARED.clone()
    }

    pub fn new(proxies: Proxies, roots: RootCerts, timing: Timing) -> Self {
        Self { proxies, roots, timing, agents: Mutex::default(), hosts: Hosts::default() }
    }

    /// Retries transient faults, those of `read` too, with exponential backoff. If the caller has a cached copy to
    /// fall back on, it gives up sooner.
    pub fn fetch<T>(
        &self,
        url: &Url,
        fields: &[(&str, &str)],
        has_fallback: bool,
        waiter: &Waiter,
        read: impl Fn(Reply) -> Result<T, Fault>,
    ) -> Result<T, Fault> {
        let host = self.hosts.of(url);
        let tries = if has_fallback { TRIES / 2 } else { TRIES };
        let mut spent = 0;
        loop {
            host.check_reachable(self.timing.down * if has_fallback { OUTAGE_FACTOR_WITH_FALLBACK } else { 1 })?;
            let fault = match self.follow(url, fields, waiter).and_then(&read) {
                Err(fault) if fault.is_transient() => fault,
                Err(fault) => return Err(fault),
                Ok(made) => {
                    host.note_outage(None);
                    return Ok(made);
                }
            };
            tracing::debug!(%url, ?fault);
            spent += if fault == Fault::TimedOut { 2 } else { 1 };
            if spent >= tries {
                if matches!(fault, Fault::TimedOut | Fault::Unreachable(_)) {
                    host.note_outage(Some(fault.clone()));
                }
                return Err(fault);
            }
            // At random, so that requests that failed together don't come back together.
            waiter.pause((self.timing.backoff * (1 << (spent - 1))).mul_f32(0.75 + fastrand::f32() / 2.0))?;
        }
    }

    fn follow<'a>(&self, url: &Url, fields: &[(&str, &str)], waiter: &'a Waiter) -> Result<Reply<'a>, Fault> {
        let mut url = url.clone();
        let mut is_fickle = false;
        for _ in 0..=MOST_REDIRECTS {
            let permit = self.hosts.of(&url).acquire(waiter)?;
            let asked = SystemTime::now();
            let mut response = self.send(&url, fields)?;
            let status = response.status().as_u16();
            tracing::debug!(%url, ?fields, status);
            if let Some(wait) = headers::retry_after(response.headers()).filter(|_| status >= 300) {
                permit.0.pause_for(wait);
            }
            if status >= 300 && response.body().content_length().is_some_and(|len| len <= MOST_DRAINED_BYTES) {
                _ = response.body_mut().read_to_vec();
            }
            match status {
                301..=303 | 307 | 308 => {
                    let location = response.headers().get("location").ok_or(Fault::BadRedirect)?;
                    let next = url.join(&String::from_utf8_lossy(location.as_bytes())).ok_or(Fault::BadRedirect)?;
                    if url.is_secure && !next.is_secure {
                        return Err(Fault::Downgrade);
                    }
                    is_fickle |= !matches!(status, 301 | 308);
                    url = next;
                }
                200..=299 | 304 | 404 | 410 | 416 => {
                    let mut headers = Headers::new(status, response.headers(), asked);
                    headers.is_fickle |= is_fickle;
                    return Ok(Reply {
                        status,
                        headers,
                        response,
                        waiter,
                        timeout: self.timing.timeout,
                        _permit: permit,
                    });
                }
                _ => return Err(Fault::Status(status)),
            }
        }
        Err(Fault::BadRedirect)
    }

    fn send(&self, url: &Url, fields: &[(&str, &str)]) -> Result<ureq::http::Response<Body>, Fault> {
        let mut request = self.agent(self.proxies.route(url)?).get(url.for_request());
        for &(name, value) in fields {
            request = request.header(name, value);
        }
        if let Some(credentials) = &url.credentials {
            let mut pair = Vec::from_iter(percent_decode_str(credentials));
            if !credentials.contains(':') {
                pair.push(b':');
            }
            request = request.header("authorization", format!("Basic {}", BASE64_STANDARD.encode(pair)));
        }
        Ok(request.call()?)
    }

    fn agent(&self, proxy: Option<Proxy>) -> Agent {
        let mut agents = self.agents.lock().unwrap_or_else(PoisonError::into_inner);
        let agent = agents.entry(proxy.clone()).or_insert_with(|| {
            let timeout = Some(self.timing.timeout);
            #[allow(deprecated, reason = "the other provider adds post-quantum key exchange, and minutes to the build")]
            let tls = TlsConfig::builder()
                .root_certs(self.roots.clone())
                .unversioned_rustls_crypto_provider(rustls::crypto::ring::default_provider().into());
            let config = Agent::config_builder()
                .proxy(proxy)
                .tls_config(tls.build())
                .user_agent(USER_AGENT)
                // Ranges count the bytes as they are sent.
                .accept_encoding("identity")
                .http_status_as_error(false)
                .max_redirects(0)
                .max_idle_connections(4 * MOST_IN_FLIGHT)
                .max_idle_connections_per_host(MOST_IN_FLIGHT)
                .timeout_resolve(timeout)
                .timeout_connect(timeout)
                .timeout_send_request(timeout)
                .timeout_recv_response(timeout)
                .timeout_per_read(timeout);
            config.build().into()
        });
        agent.clone()
    }
}

impl Reply<'_> {
    /// The part of the file that a 206 holds.
    pub fn range(&self) -> Result<Range<u64>, Fault> {
        let (range, _) = headers::content_range(self.response.headers()).ok_or(Fault::broken("it names no range"))?;
        Ok(range)
    }

    /// As stated, if it is.
    pub fn body_length(&self) -> Option<u64> {
        self.response.body().content_length()
    }

    /// Storage services send a file as it was stored, whatever is asked for.
    pub fn coding(&self) -> Option<String> {
        let coding = field(self.response.headers(), "content-encoding")?.to_lowercase();
        (!coding.is_empty() && coding != "identity").then_some(coding)
    }

    pub fn bytes(&mut self, limit: u64) -> Result<Vec<u8>, Fault> {
        let mut bytes = Vec::new();
        self.copy_to(&mut bytes, limit, true, |_| ())?;
        Ok(bytes)
    }

    /// Refuses a web page, and more than `limit` bytes. Without `decodes`, a content coding stays on.
    pub fn copy_to(
        &mut self,
        out: &mut dyn Write,
        limit: u64,
        decodes: bool,
        progress: impl Fn(f32),
    ) -> Result<(), Fault> {
        let (stated, coding) = (self.body_length(), self.coding().filter(|_| decodes));
        let is_called_html = field(self.response.headers(), "content-type").is_some_and(|kind| kind.contains("html"));
        let body =
            MinimumRate { body: self.response.body_mut().as_reader(), deadline: Instant::now() + 2 * self.timeout };
        let mut body: Box<dyn Read> = match coding.as_deref() {
            None => Box::new(body),
            Some("gzip" | "x-gzip") => Box::new(flate2::read::MultiGzDecoder::new(body)),
            Some(_) => return Err(Fault::broken("it is compressed in a way that was not asked for")),
        };
        let mut start = Vec::new();
        body.by_ref().take(SNIFFED_BYTES).read_to_end(&mut start)?;
        if self.status == 200 && is_web_page(&start, is_called_html) {
            return Err(Fault::WebPage);
        }
        let (mut body, mut buffer, mut copied) = (start.chain(body), vec![0; 1 << 16], 0);
        loop {
            self.waiter.check()?;
            let count = body.read(&mut buffer)?;
            copied += count as u64;
            if copied.max(stated.unwrap_or(0)) > limit {
                return Err(Fault::TooLarge(limit));
            }
            if count == 0 {
                return Ok(());
            }
            out.write_all(&buffer[..count]).map_err(Fault::disk)?;
            progress(stated.map_or(0.0, |stated| (copied as f32 / stated as f32).min(1.0)));
        }
    }
}

/// Times out if the body falls behind [`LEAST_BYTES_A_SECOND`]: each byte moves the deadline on.
struct MinimumRate<R> {
    body: R,
    deadline: Instant,
}

impl<R: Read> Read for MinimumRate<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.body.read(buffer)?;
        self.deadline += Duration::from_secs_f64(count as f64 / LEAST_BYTES_A_SECOND);
        if count > 0 && Instant::now() > self.deadline { Err(io::ErrorKind::TimedOut.into()) } else { Ok(count) }
    }
}

/// A server that doesn't know a file's type may call anything HTML, so its word alone is not enough.
fn is_web_page(start: &[u8], is_called_html: bool) -> bool {
    let start = crate::stream::file::text(start).trim_start().to_lowercase();
    // A KML or GPX file may quote a page in a description.
    let unquoted = start.split("<![cdata[").next().unwrap_or_default();
    let is_markup =
        start.starts_with('<') && (is_called_html && !start.starts_with("<?xml") || unquoted.contains("<html"));
    is_markup || start.starts_with("<!doctype html")
}
