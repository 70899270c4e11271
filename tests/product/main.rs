//! The program as users meet it: its commands, and its real window.

mod commands;
#[cfg(target_os = "linux")]
mod desktop;
#[cfg(target_os = "linux")]
mod driver;
mod faults;
#[cfg(target_os = "linux")]
mod files;
#[cfg(target_os = "linux")]
mod lessons;
mod manual;
mod meshes;
#[cfg(target_os = "linux")]
mod other_desktops;
#[cfg(target_os = "linux")]
mod panels;
mod pictures;
#[cfg(target_os = "linux")]
mod pointer;
mod publishing;
#[cfg(target_os = "linux")]
mod remote;
#[path = "../../src/testing/servers/mod.rs"]
mod servers;
mod validation;
#[cfg(target_os = "linux")]
mod window;

use std::path::{Path, PathBuf};
use std::process::{Command, Output};

/// A folder to work in, which stands for the user's home too.
struct Home(tempfile::TempDir);

impl Home {
    fn new() -> Self {
        Self(tempfile::tempdir().unwrap())
    }

    /// With `hills.asc`: 60 × 50 samples, 10 m apart.
    fn with_hills() -> Self {
        let home = Self::new();
        home.write("hills.asc", hills(1.0));
        home
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn write(&self, name: &str, contents: impl AsRef<[u8]>) {
        std::fs::create_dir_all(self.path(name).parent().unwrap()).unwrap();
        std::fs::write(self.path(name), contents).unwrap();
    }

    fn copy_files(&self, folder: &Path) {
        for file in std::fs::read_dir(folder).unwrap().map(Result::unwrap) {
            std::fs::copy(file.path(), self.0.path().join(file.file_name())).unwrap();
        }
    }

    fn read(&self, name: &str) -> Vec<u8> {
        std::fs::read(self.path(name)).unwrap()
    }

    /// How many unfinished outputs lie in a folder.
    fn drafts(&self, folder: &str) -> usize {
        let files = std::fs::read_dir(self.path(folder)).into_iter().flatten().flatten();
        files.filter(|file| file.file_name().to_string_lossy().starts_with(".billod-")).count()
    }

    fn picture(&self, name: &str) -> image::RgbImage {
        image::open(self.path(name)).unwrap().into_rgb8()
    }

    fn program(&self, program: impl AsRef<Path>) -> Command {
        let mut command = Command::new(program.as_ref());
        command.current_dir(&self.0).env("HOME", self.0.path()).env_remove("DISPLAY").env_remove("WAYLAND_DISPLAY");
        command.env("XDG_CONFIG_HOME", self.path("config")).env("XDG_CACHE_HOME", self.path("cache"));
        command.env("XDG_STATE_HOME", self.path("state"));
        // Where a test may put a driver of its own.
        command.env("LD_LIBRARY_PATH", self.0.path());
        // Shared, so that the software driver compiles each shader once for all the tests.
        command.env("MESA_SHADER_CACHE_DIR", env!("CARGO_TARGET_TMPDIR"));
        command
    }

    /// `arguments` are split at spaces.
    fn billod(&self, arguments: &str) -> Command {
        let mut command = self.program(env!("CARGO_BIN_EXE_billod"));
        command.args(arguments.split_whitespace());
        command
    }

    /// Its standard output.
    fn succeeds(&self, arguments: &str) -> String {
        let Output { status, stdout, stderr } = self.billod(arguments).output().unwrap();
        assert!(status.success(), "billod {arguments}: {}", String::from_utf8_lossy(&stderr));
        String::from_utf8(stdout).unwrap()
    }

    fn json(&self, arguments: &str) -> serde_json::Value {
        serde_json::from_str(&self.succeeds(arguments)).unwrap()
    }

    /// The `--stats` of a small render, whose picture is `out.png`.
    fn stats(&self, arguments: &str) -> serde_json::Value {
        self.succeeds(&format!("render -o out.png --stats out.json --size 200x150 {arguments}"));
        serde_json::from_slice(&self.read("out.json")).unwrap()
    }
}

fn hills(relief: f32) -> String {
    let height = |x: u16, z: u16| 100.0 + relief * 40.0 * (f32::from(x) * 0.2).sin() * (f32::from(z) * 0.15).cos();
    let row = |z| (0..60).map(|x| format!("{:.2} ", height(x, z))).collect::<String>() + "\n";
    "ncols 60\nnrows 50\nxllcenter 500000\nyllcenter 4000000\ncellsize 10\n".to_owned()
        + &(0..50).map(row).collect::<String>()
}

fn asset(name: &str) -> Vec<u8> {
    std::fs::read(Path::new(env!("CARGO_MANIFEST_DIR")).join("assets").join(name)).unwrap()
}

fn gdal(home: &Home, command: &str) {
    let mut words = command.split_whitespace();
    let output = home.program(words.next().unwrap()).args(words).output().expect("GDAL: run scripts/test");
    assert!(output.status.success(), "{command}: {}", String::from_utf8_lossy(&output.stderr));
}

/// Asserts the exit status, an empty standard output, and one message that holds `words`.
fn assert_fails(command: &mut Command, status: i32, words: &str) {
    let output = command.output().unwrap();
    let message = String::from_utf8_lossy(&output.stderr);
    assert!(
        output.status.code() == Some(status) && output.stdout.is_empty(),
        "{command:?} gave {}: {message}",
        output.status
    );
    assert!(message.contains(words) && message.matches("error:").count() == 1, "{command:?}: {message}");
}
