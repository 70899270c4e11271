//! A virtual X display with billod's window on it, worked as a user would.

use std::io::{BufRead, BufReader};
use std::process::{Child, ChildStdout, Command, Stdio};
use std::sync::mpsc::{Receiver, channel};
use std::time::{Duration, Instant};

use x11rb::connection::Connection;
use x11rb::protocol::Event;
use x11rb::protocol::xproto::{self, ConnectionExt as _};
use x11rb::wrapper::ConnectionExt as _;

use crate::Home;

/// Generous, since it is only ever reached by a failure.
const PATIENCE: Duration = Duration::from_secs(90);
const WAYLAND_SOCKET: &str = "wayland";

struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub struct Desktop {
    viewer: Process,
    compositor: Option<Process>,
    _server: Process,
    display: String,
    window: u32,
    printed: Receiver<String>,
    pub home: Home,
}

/// A control or some text, as the window's log lists them.
#[derive(Clone, Debug, PartialEq, serde::Deserialize)]
pub struct Control {
    pub name: String,
    /// The pixel at its middle.
    pub at: [i32; 2],
    pub on: Option<bool>,
    pub is_text: bool,
}

pub fn wait_for<T>(what: &str, mut attempt: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(found) = attempt() {
            return found;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(100));
    }
}

fn lines(output: ChildStdout) -> Receiver<String> {
    let (sender, receiver) = channel();
    std::thread::spawn(move || {
        BufReader::new(output).lines().map_while(Result::ok).try_for_each(|line| sender.send(line))
    });
    receiver
}

fn start_weston(home: &Home, display: &str) -> Process {
    let mut weston = home.program("weston");
    // Not with `--use-pixman`, which crashes Weston 10 at this scale.
    weston.args(
        "--backend=x11-backend.so --shell=kiosk-shell.so --no-config --scale=2 --width=450 --height=350".split(' '),
    );
    weston.arg(format!("--socket={WAYLAND_SOCKET}")).env("XDG_RUNTIME_DIR", home.path("")).env("DISPLAY", display);
    let weston = Process(weston.stdout(Stdio::null()).stderr(Stdio::null()).spawn().expect("weston: run scripts/test"));
    wait_for("Weston", || home.path(WAYLAND_SOCKET).exists().then_some(()));
    weston
}

impl Desktop {
    /// Starts billod, without waiting for its window.
    pub fn launch(home: Home, arguments: &str, backend: &str) -> Self {
        Self::launch_with(home, arguments, |viewer| _ = viewer.env("WGPU_BACKEND", backend))
    }

    /// `adjust` has the last word on billod's environment.
    pub fn launch_with(home: Home, arguments: &str, adjust: impl FnOnce(&mut Command)) -> Self {
        Self::start(home, arguments, false, adjust)
    }

    /// On Wayland at scale 2. Weston fills the X display, and billod fills Weston.
    pub fn launch_under_weston(home: Home, arguments: &str, adjust: impl FnOnce(&mut Command)) -> Self {
        Self::start(home, arguments, true, adjust)
    }

    fn start(home: Home, arguments: &str, is_wayland: bool, adjust: impl FnOnce(&mut Command)) -> Self {
        let mut server = Command::new("Xvfb");
        server.args(["-displayfd", "1", "-screen", "0", "900x700x24", "-nolisten", "tcp", "-noreset"]);
        let mut server =
            Process(server.stdout(Stdio::piped()).stderr(Stdio::null()).spawn().expect("Xvfb: run scripts/test"));
        let display = format!(":{}", lines(server.0.stdout.take().unwrap()).recv_timeout(PATIENCE).unwrap());
        let mut viewer = home.billod(arguments);
        let compositor = is_wayland.then(|| start_weston(&home, &display));
        if is_wayland {
            viewer.env("WAYLAND_DISPLAY", home.path(WAYLAND_SOCKET)).env("XDG_RUNTIME_DIR", home.path(""));
        } else {
            viewer.env("DISPLAY", &display);
        }
        viewer.env("WGPU_BACKEND", "vulkan").stdin(Stdio::null());
        viewer.env("BILLOD_LOG", "debug").env("WINIT_X11_SCALE_FACTOR", "1");
        // The only file dialog is one that a test puts in the home folder.
        viewer.env("DBUS_SESSION_BUS_ADDRESS", "disabled:").env("PATH", home.path(""));
        adjust(&mut viewer);
        let mut viewer = Process(
            viewer.stdout(Stdio::piped()).stderr(std::fs::File::create(home.path("errors")).unwrap()).spawn().unwrap(),
        );
        Self {
            printed: lines(viewer.0.stdout.take().unwrap()),
            viewer,
            compositor,
            _server: server,
            display,
            window: 0,
            home,
        }
    }

    /// Returns once the files are open and a settled picture has been drawn.
    pub fn open(home: Home, arguments: &str, backend: &str) -> Self {
        Self::launch(home, arguments, backend).settled()
    }

    /// Once its window is there and has drawn a settled picture.
    pub fn settled(mut self) -> Self {
        let which = if self.compositor.is_some() { "--class Weston" } else { "--name billod" };
        let search = format!("search --onlyvisible {which}");
        self.window = wait_for("the window", || self.xdotool(&search).trim().parse().ok());
        self.xdotool("windowfocus --sync WINDOW mousemove --window WINDOW 400 250");
        if self.compositor.is_some() {
            wait_for("billod to have the keyboard", || self.answers("ctrl+c").then_some(()));
        }
        self.screenshot();
        self
    }

    /// Quits, and gives back the home folder.
    pub fn quit(mut self) -> Home {
        self.xdotool("key ctrl+q");
        assert_eq!(self.exit_status(), Some(0), "{}", self.errors());
        self.home
    }

    /// Another program on this display.
    pub fn program(&self, name: &str) -> Command {
        let mut command = Command::new(name);
        command.env("DISPLAY", &self.display);
        command
    }

    pub fn connect(&self) -> (x11rb::rust_connection::RustConnection, u32) {
        (x11rb::connect(Some(&self.display)).unwrap().0, self.window)
    }

    /// What each frame so far has had on screen.
    fn frames(&self) -> Vec<String> {
        let log = String::from_utf8_lossy(&self.home.read("errors")).into_owned();
        let lines = log.split_inclusive('\n').filter(|line| line.ends_with('\n'));
        lines.filter_map(|line| Some(line.split_once("on screen: ")?.1.to_owned())).collect()
    }

    pub fn frames_drawn(&self) -> usize {
        self.frames().len()
    }

    pub fn controls(&self) -> Vec<Control> {
        self.frames().last().map(|frame| serde_json::from_str(frame).unwrap()).unwrap_or_default()
    }

    /// Waits until it has come and stands still. A control counts before a label of the same name.
    pub fn control(&self, name: &str) -> Control {
        let mut last = None;
        wait_for(name, || {
            let found = self
                .controls()
                .into_iter()
                .filter(|control| control.name == name)
                .min_by_key(|control| control.is_text);
            found.clone().filter(|_| std::mem::replace(&mut last, found.clone()) == found)
        })
    }

    pub fn click(&self, name: &str) {
        let [x, y] = self.control(name).at;
        let before = self.frames_drawn();
        self.xdotool(&format!("mousemove --window WINDOW {x} {y} click 1"));
        wait_for("the click to be drawn", || (self.frames_drawn() > before).then_some(()));
    }

    /// From a drop-down list. On a busy machine the list may still move after it has seemed still, so it is clicked
    /// again if it has not opened.
    pub fn choose(&self, list: &str, item: &str) {
        let appears = |_| {
            std::thread::sleep(Duration::from_millis(100));
            self.controls().iter().any(|control| control.name == item)
        };
        wait_for(item, || {
            self.click(list);
            (0..50).any(appears).then_some(())
        });
        self.click(item);
    }

    pub fn shows(&self, words: &str) -> bool {
        self.controls().iter().any(|control| control.name.contains(words))
    }

    pub fn sees(&self, words: &str) {
        wait_for(words, || self.shows(words).then_some(()));
    }

    pub fn loses(&self, words: &str) {
        wait_for(&format!("`{words}` to go"), || (!self.shows(words)).then_some(()));
    }

    /// In place of what the box with the keyboard holds, and then Enter.
    pub fn enter(&self, text: &str) {
        self.xdotool("key ctrl+a");
        assert!(
            self.program("xdotool").env("LC_ALL", "C.UTF-8").args(["type", "--", text]).status().unwrap().success()
        );
        self.xdotool("key Return");
    }

    /// Presses a key that asks for a path, and gives one.
    pub fn give_path(&self, key: &str, path: &str) {
        self.xdotool(&format!("key {key}"));
        self.control("Path");
        self.enter(path);
    }

    pub fn is_titled(&self, name: &str) {
        let title = format!("{name} — billod");
        wait_for(&title, || (self.xdotool("getwindowname WINDOW").trim() == title).then_some(()));
    }

    pub fn xdotool(&self, commands: &str) -> String {
        let commands = commands.replace("WINDOW", &self.window.to_string());
        // Its `--sync` polls, so it gets a deadline too.
        let mut xdotool = Command::new("timeout");
        xdotool.arg(PATIENCE.as_secs().to_string()).arg("xdotool").args(commands.split(' '));
        let output = xdotool.env("DISPLAY", &self.display).env("LC_ALL", "C.UTF-8").output().unwrap();
        match output.status.code() {
            Some(124) => panic!("gave up waiting for xdotool {commands}"),
            Some(127) => panic!("xdotool: run scripts/test"),
            _ => String::from_utf8(output.stdout).unwrap(),
        }
    }

    /// Presses a key, and returns the line that billod prints for it.
    pub fn ask(&self, key: &str) -> String {
        self.xdotool(&format!("key {key}"));
        self.next_line()
    }

    /// Whether billod soon prints anything for these keys. All that it has printed is thrown away.
    pub fn answers(&self, keys: &str) -> bool {
        self.xdotool(&format!("key {keys}"));
        std::iter::from_fn(|| self.printed.recv_timeout(Duration::from_millis(500)).ok()).count() > 0
    }

    pub fn next_line(&self) -> String {
        self.printed.recv_timeout(PATIENCE).unwrap_or_else(|_| panic!("nothing was printed: {}", self.errors()))
    }

    /// The view as a command line.
    pub fn view(&self) -> String {
        self.ask("ctrl+c")
    }

    pub fn point(&self, option: &str) -> glam::DVec3 {
        let view = self.view();
        let text = view.split(' ').skip_while(|word| *word != option).nth(1).unwrap();
        glam::DVec3::from_slice(&text.split(',').map(|number| number.parse().unwrap()).collect::<Vec<_>>())
    }

    pub fn screenshot(&self) -> image::RgbImage {
        self.xdotool("key F12");
        self.home.picture(&std::iter::repeat_with(|| self.next_line()).find(|line| line.ends_with(".png")).unwrap())
    }

    /// What the X server shows in the window, panel and all.
    pub fn pixels(&self) -> Vec<u8> {
        let (x, _) = x11rb::connect(Some(&self.display)).unwrap();
        let size = x.get_geometry(self.window).unwrap().reply().unwrap();
        x.get_image(xproto::ImageFormat::Z_PIXMAP, self.window, 0, 0, size.width, size.height, !0)
            .unwrap()
            .reply()
            .unwrap()
            .data
    }

    /// Without the log, whose lines begin with the date.
    pub fn errors(&self) -> String {
        let all = String::from_utf8_lossy(&self.home.read("errors")).into_owned();
        all.split_inclusive('\n').filter(|line| !line.starts_with(|first: char| first.is_ascii_digit())).collect()
    }

    /// Fields of the process's `stat`, from its state on.
    fn stat(&self, field: usize) -> u64 {
        let stat = std::fs::read_to_string(format!("/proc/{}/stat", self.viewer.0.id())).unwrap();
        stat.rsplit(") ").next().unwrap().split(' ').nth(field).unwrap().parse().unwrap()
    }

    pub fn cpu_ticks(&self) -> u64 {
        self.stat(11) + self.stat(12)
    }

    pub fn resident_pages(&self) -> u64 {
        self.stat(21)
    }

    pub fn exit_status(&mut self) -> Option<i32> {
        wait_for("billod to end", || self.viewer.0.try_wait().unwrap()).code()
    }

    /// Plays the source's part in the XDND protocol.
    pub fn drop_file(&self, name: &str) {
        let (x, screen) = x11rb::connect(Some(&self.display)).unwrap();
        let atom = |name: &str| x.intern_atom(false, name.as_bytes()).unwrap().reply().unwrap().atom;
        let source = x.generate_id().unwrap();
        let root = x.setup().roots[screen].root;
        x.create_window(0, source, root, 0, 0, 1, 1, 0, xproto::WindowClass::INPUT_ONLY, 0, &Default::default())
            .unwrap();
        x.set_selection_owner(source, atom("XdndSelection"), x11rb::CURRENT_TIME).unwrap();
        let send = |kind: &str, data: [u32; 5]| {
            x.send_event(
                false,
                self.window,
                xproto::EventMask::NO_EVENT,
                xproto::ClientMessageEvent::new(32, self.window, atom(kind), data),
            )
            .unwrap();
        };
        send("XdndEnter", [source, 5 << 24, atom("text/uri-list"), 0, 0]);
        send("XdndPosition", [source, 0, 400 << 16 | 250, 0, atom("XdndActionCopy")]);
        let finished = atom("XdndFinished");
        wait_for("the drop to be taken", || {
            x.flush().unwrap();
            match x.poll_for_event().unwrap()? {
                Event::SelectionRequest(xproto::SelectionRequestEvent {
                    requestor,
                    selection,
                    target,
                    property,
                    time,
                    ..
                }) => {
                    let list = format!("file://{}\r\n", self.home.path(name).display());
                    x.change_property8(xproto::PropMode::REPLACE, requestor, property, target, list.as_bytes())
                        .unwrap();
                    let response_type = xproto::SELECTION_NOTIFY_EVENT;
                    let notice = xproto::SelectionNotifyEvent {
                        response_type,
                        sequence: 0,
                        time,
                        requestor,
                        selection,
                        target,
                        property,
                    };
                    x.send_event(false, requestor, xproto::EventMask::NO_EVENT, notice).unwrap();
                    send("XdndDrop", [source, 0, 0, 0, 0]);
                    None
                }
                Event::ClientMessage(message) => (message.type_ == finished).then_some(()),
                _ => None,
            }
        });
    }
}
