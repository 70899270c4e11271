//! A small HTTP server that replies as a test tells it to, rightly or wrongly.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::io::{self, BufRead, BufReader, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::path::Path;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

/// Dropping it closes its port and its connections.
pub struct Server {
    address: SocketAddr,
    tally: Arc<Tally>,
    listening: Option<JoinHandle<()>>,
}

#[derive(Default)]
struct Tally {
    requests: Mutex<Vec<Request>>,
    bytes: AtomicU64,
    at_once: AtomicUsize,
    most_at_once: AtomicUsize,
    is_stopped: AtomicBool,
}

#[derive(Clone, Debug)]
pub struct Request {
    pub target: String,
    /// From 0, in order of arrival.
    pub number: usize,
    pub time: Instant,
    headers: Vec<(String, String)>,
}

#[derive(Clone, Default)]
pub struct Reply {
    status: u16,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    delay: Duration,
    manner: Manner,
}

#[derive(Clone, Copy, Default, PartialEq)]
enum Manner {
    #[default]
    Proper,
    CutAt(usize),
    /// With this pause before each time that the body is sent again.
    Endless(Duration),
    Reset,
    Silence,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(own, _)| own.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self { status, ..Self::default() }
    }

    pub fn ok(body: impl AsRef<[u8]>) -> Self {
        Self::status(200).with_body(body)
    }

    /// As a good server would send it, with ranges and an ETag.
    pub fn file(request: &Request, bytes: &[u8]) -> Self {
        Self::versioned(request, bytes.len(), bytes, |range| bytes[range].to_vec())
    }

    pub fn from_folder(request: &Request, folder: &Path) -> Self {
        let name = request.target.split('?').next().unwrap().trim_start_matches('/');
        let Ok(mut file) = std::fs::File::open(folder.join(name)) else { return Self::status(404) };
        let metadata = file.metadata().unwrap();
        Self::versioned(request, metadata.len() as usize, (metadata.len(), metadata.modified().unwrap()), |range| {
            let mut bytes = vec![0; range.len()];
            io::Seek::seek(&mut file, io::SeekFrom::Start(range.start as u64)).unwrap();
            io::Read::read_exact(&mut file, &mut bytes).unwrap();
            bytes
        })
    }

    fn versioned(
        request: &Request,
        len: usize,
        version: impl Hash,
        read: impl FnOnce(std::ops::Range<usize>) -> Vec<u8>,
    ) -> Self {
        let mut hasher = DefaultHasher::new();
        version.hash(&mut hasher);
        let etag = format!("\"{:x}\"", hasher.finish());
        let range = request.header("range").and_then(|range| range.strip_prefix("bytes=")?.split_once('-'));
        let range = range
            .map(|(first, last)| first.parse().unwrap()..last.parse().map_or(len, |last: usize| len.min(last + 1)));
        let reply = match range {
            _ if request.header("if-none-match") == Some(&etag) => Self::status(304),
            None => Self::ok(read(0..len)),
            Some(range) if range.is_empty() => Self::status(416),
            Some(range) => {
                let field = format!("bytes {}-{}/{len}", range.start, range.end - 1);
                Self::status(206).header("Content-Range", field).with_body(read(range))
            }
        };
        reply.header("ETag", etag).header("Accept-Ranges", "bytes")
    }

    /// Closes the connection with no reply.
    pub fn reset() -> Self {
        Self { manner: Manner::Reset, ..Self::default() }
    }

    /// Keeps the connection open, and never replies.
    pub fn silence() -> Self {
        Self { manner: Manner::Silence, ..Self::default() }
    }

    pub fn with_body(self, body: impl AsRef<[u8]>) -> Self {
        Self { body: body.as_ref().into(), ..self }
    }

    /// In place of any of that name.
    pub fn header(self, name: &str, value: impl ToString) -> Self {
        let mut reply = self.without(name);
        reply.headers.push((name.into(), value.to_string()));
        reply
    }

    pub fn without(mut self, header: &str) -> Self {
        self.headers.retain(|(name, _)| !name.eq_ignore_ascii_case(header));
        self
    }

    pub fn after(self, delay: Duration) -> Self {
        Self { delay, ..self }
    }

    /// States the whole length, and closes the connection after this much of the body.
    pub fn cut_at(self, bytes: usize) -> Self {
        Self { manner: Manner::CutAt(bytes), ..self }
    }

    /// States no length, and sends its body again and again.
    pub fn endless(self) -> Self {
        let body = if self.body.is_empty() { vec![0; 1 << 16] } else { self.body };
        Self { manner: Manner::Endless(Duration::ZERO), body, ..self }
    }

    /// Endless, a byte at a time.
    pub fn dripping(self, pause: Duration) -> Self {
        Self { manner: Manner::Endless(pause), body: vec![0], ..self }
    }

    /// Tells whether the connection may take another request.
    fn send(&self, mut stream: &TcpStream, tally: &Tally) -> io::Result<bool> {
        if matches!(self.manner, Manner::Reset | Manner::Silence) {
            return Ok(self.manner == Manner::Silence);
        }
        let mut head = format!("HTTP/1.1 {} Scripted\r\n", self.status);
        head.extend(self.headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
        if !matches!(self.manner, Manner::Endless(_)) {
            head += &format!("Content-Length: {}\r\n", self.body.len());
        }
        stream.write_all((head + "\r\n").as_bytes())?;
        let len = if let Manner::CutAt(len) = self.manner { len.min(self.body.len()) } else { self.body.len() };
        loop {
            tally.bytes.fetch_add(len as u64, SeqCst);
            stream.write_all(&self.body[..len])?;
            let Manner::Endless(pause) = self.manner else { return Ok(self.manner == Manner::Proper) };
            thread::sleep(pause);
        }
    }
}

impl Server {
    pub fn start(script: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let (listener, tally) = (TcpListener::bind("127.0.0.1:0").unwrap(), Arc::new(Tally::default()));
        let (address, shared, script) = (listener.local_addr().unwrap(), tally.clone(), Arc::new(script));
        let listening = thread::spawn(move || {
            let mut streams = Vec::new();
            for stream in listener.incoming().flatten().take_while(|_| !shared.is_stopped.load(SeqCst)) {
                let (stream, tally, script) = (Arc::new(stream), shared.clone(), script.clone());
                streams.push(Arc::downgrade(&stream));
                thread::spawn(move || converse(&stream, &*script, &tally));
            }
            streams.iter().filter_map(|stream| stream.upgrade()).for_each(|stream| _ = stream.shutdown(Shutdown::Both));
        });
        Self { address, tally, listening: Some(listening) }
    }

    pub fn of_folder(folder: &Path, delay: Duration) -> Self {
        let folder = folder.to_owned();
        Self::start(move |request| Reply::from_folder(request, &folder).after(delay))
    }

    pub fn url(&self, name: &str) -> String {
        format!("http://{}/{name}", self.address)
    }

    pub fn requests(&self) -> Vec<Request> {
        self.tally.requests.lock().unwrap().clone()
    }

    /// Of bodies.
    pub fn bytes_served(&self) -> u64 {
        self.tally.bytes.load(SeqCst)
    }

    /// The most requests that have been waiting for their replies at one time.
    pub fn most_at_once(&self) -> usize {
        self.tally.most_at_once.load(SeqCst)
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.tally.is_stopped.store(true, SeqCst);
        _ = TcpStream::connect(self.address);
        _ = self.listening.take().map(JoinHandle::join);
    }
}

fn converse(stream: &TcpStream, script: &dyn Fn(&Request) -> Reply, tally: &Tally) -> Option<()> {
    stream.set_nodelay(true).ok()?;
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    loop {
        let target = lines.next()?.split(' ').nth(1)?.to_owned();
        let header = |line: String| line.split_once(':').map(|(name, value)| (name.into(), value.trim().into()));
        let headers = lines.by_ref().map_while(header).collect();
        let mut requests = tally.requests.lock().unwrap();
        let request = Request { target, number: requests.len(), time: Instant::now(), headers };
        requests.push(request.clone());
        drop(requests);

        tally.most_at_once.fetch_max(tally.at_once.fetch_add(1, SeqCst) + 1, SeqCst);
        let reply = script(&request);
        thread::sleep(reply.delay);
        tally.at_once.fetch_sub(1, SeqCst);
        if !reply.send(stream, tally).ok()? {
            return None;
        }
    }
}
