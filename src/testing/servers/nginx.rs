//! A real nginx that serves a folder, plainly and over TLS with a certificate from an authority of its own.

use std::fs;
use std::io::{Read, Write};
use std::os::unix::net::UnixStream;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

const CERTIFICATES: &str = "
    key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 2 -config /dev/null'
    openssl req -x509 $key -subj /CN=authority -addext basicConstraints=critical,CA:true -keyout authority.key -out authority.pem
    openssl req -x509 $key -subj /CN=server -addext subjectAltName=IP:127.0.0.1 -keyout server.key -out server.pem \
        -CA authority.pem -CAkey authority.key";

/// Dropping it stops it.
pub struct Nginx {
    process: Child,
    home: tempfile::TempDir,
    /// The plain one, and the one for TLS.
    ports: [u16; 2],
}

/// A line of the log.
#[derive(Clone, Debug, PartialEq)]
pub struct Served {
    pub target: String,
    pub status: u16,
    /// Of the body.
    pub bytes: u64,
}

impl Nginx {
    pub fn serving(folder: &Path) -> Self {
        Self::with(folder, "")
    }

    /// `directives` go in its `server` block, where `$plain` is its `http` origin.
    pub fn with(folder: &Path, directives: &str) -> Self {
        // Another test may take a port between its being found free and being used.
        let mut complaints = String::new();
        for _ in 0..5 {
            let mut nginx = Self::start(folder, directives);
            let started = Instant::now();
            while nginx.process.try_wait().unwrap().is_none() && started.elapsed() < Duration::from_secs(60) {
                // It writes this once it has its ports.
                if nginx.home.path().join("pid").exists() {
                    return nginx;
                }
                std::thread::sleep(Duration::from_millis(5));
            }
            complaints = fs::read_to_string(nginx.home.path().join("errors")).unwrap();
        }
        panic!("nginx did not start: {complaints}");
    }

    fn start(folder: &Path, directives: &str) -> Self {
        let home = tempfile::tempdir().unwrap();
        let made = Command::new("sh").args(["-ec", CERTIFICATES]).current_dir(&home).output().unwrap();
        assert!(made.status.success(), "{}", String::from_utf8_lossy(&made.stderr));
        let listeners = [(); 2].map(|()| std::net::TcpListener::bind("127.0.0.1:0").unwrap());
        let ports @ [plain, secure] = listeners.map(|listener| listener.local_addr().unwrap().port());
        let (root, here) = (folder.display(), home.path().display());
        let config = format!(
            "daemon off; master_process off; pid pid; events {{}}
            http {{
                client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
                default_type application/octet-stream;
                log_format brief '$status $body_bytes_sent $request_uri';
                server {{
                    listen 127.0.0.1:{plain}; listen 127.0.0.1:{secure} ssl;
                    ssl_certificate server.pem; ssl_certificate_key server.key; ssl_protocols TLSv1.2 TLSv1.3;
                    root \"{root}\"; access_log log brief; set $plain http://127.0.0.1:{plain};
                    {directives}
                }}
                server {{ listen unix:{here}/idle; access_log off; return 204; }}
            }}"
        );
        fs::write(home.path().join("nginx.conf"), config).unwrap();
        // Debian keeps it off an ordinary user's path.
        let program = if Path::new("/usr/sbin/nginx").exists() { "/usr/sbin/nginx" } else { "nginx" };
        let mut command = Command::new(program);
        command.arg("-p").arg(home.path()).args(["-c", "nginx.conf", "-e", "stderr"]).stdin(Stdio::null());
        command.stderr(fs::File::create(home.path().join("errors")).unwrap());
        Self { process: command.spawn().expect("nginx: see scripts/install-packages"), home, ports }
    }

    pub fn url(&self, name: &str) -> String {
        format!("http://127.0.0.1:{}/{name}", self.ports[0])
    }

    pub fn tls_url(&self, name: &str) -> String {
        format!("https://127.0.0.1:{}/{name}", self.ports[1])
    }

    /// The certificate to trust, such as by `SSL_CERT_FILE`.
    pub fn authority(&self) -> PathBuf {
        self.home.path().join("authority.pem")
    }

    pub fn served(&self) -> Vec<Served> {
        // It logs a reply just after sending it, and does one thing at a time.
        let mut idle = UnixStream::connect(self.home.path().join("idle")).unwrap();
        idle.write_all(b"GET / HTTP/1.0\r\n\r\n").unwrap();
        idle.read_to_end(&mut Vec::new()).unwrap();
        let parse = |line: &str| {
            let [status, bytes, target] = Vec::from_iter(line.splitn(3, ' '))[..] else { panic!("{line}") };
            Served { target: target.into(), status: status.parse().unwrap(), bytes: bytes.parse().unwrap() }
        };
        fs::read_to_string(self.home.path().join("log")).unwrap().lines().map(parse).collect()
    }

    pub fn bytes_served(&self) -> u64 {
        self.served().iter().map(|served| served.bytes).sum()
    }
}

impl Drop for Nginx {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
