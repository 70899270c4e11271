//! Films: MP4 and WebM through ffmpeg, and GIF without it.

use std::ffi::OsString;
use std::io::{self, Read, Seek, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use super::{Bands, PictureHeader, without_alpha};
use crate::stream::file::{self, FileError};

/// Colours as players assume them, with the even sides that their subsampling needs. They are labelled twice: newer
/// ffmpegs take the frames' word for them, and older ones the options'.
const FILTER: &str = "crop=trunc(iw/2)*2:trunc(ih/2)*2:0:0,scale=out_color_matrix=bt709,format=yuv420p,\
                      setparams=range=tv:colorspace=bt709:color_primaries=bt709:color_trc=bt709";
const COLOURS: &str = "-color_range tv -colorspace bt709 -color_primaries bt709 -color_trc bt709";
/// No codec is named, so that an ffmpeg without x264 takes the best that it has. Each heeds one of the two qualities.
const MP4: &str = "-crf 18 -q:v 2 -movflags +faststart -f mp4";
const WEBM: &str = "-crf 28 -b:v 0 -cpu-used 4 -row-mt 1 -f webm";
/// Of every so many pixels, one helps to choose a GIF's palette.
const PALETTE_SAMPLING: i32 = 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FilmFormat {
    Mp4,
    Webm,
    Gif,
}

impl FilmFormat {
    pub const EXTENSIONS: [&str; 3] = ["mp4", "webm", "gif"];

    pub fn of(path: &Path) -> Option<Self> {
        let place = Self::EXTENSIONS.iter().position(|&known| known == file::extension(path))?;
        Some([Self::Mp4, Self::Webm, Self::Gif][place])
    }

    /// A GIF counts in hundredths of a second.
    pub fn usual_rate(self) -> f64 {
        if self == Self::Gif { 25.0 } else { 30.0 }
    }

    /// So that no frame is drawn in vain.
    pub fn check_encoder(self, path: &Path) -> Result<(), FileError> {
        if self == Self::Gif {
            return Ok(());
        }
        let found = ffmpeg().arg("-version").stdin(Stdio::null()).stderr(Stdio::null()).status();
        found.map(drop).map_err(|error| {
            let cause = match error.kind() {
                io::ErrorKind::NotFound => "is not installed".into(),
                _ => format!("did not start: {error}"),
            };
            FileError::new(path, format!("this format needs the program ffmpeg, which {cause}"))
                .advise("Install ffmpeg, or end the name in .gif, or in .png for numbered frames")
        })
    }
}

pub struct Film<'a> {
    pub format: FilmFormat,
    pub frame: &'a PictureHeader,
    pub frames: u32,
    /// Frames a second.
    pub rate: f64,
}

impl Film<'_> {
    pub fn write(&self, path: &Path, bands: Bands) -> Result<(), FileError> {
        match self.format {
            FilmFormat::Gif => file::write_atomically(path, |out| self.write_gif(out, bands)),
            FilmFormat::Mp4 => file::replace_with(path, |draft| self.run_ffmpeg(MP4, draft, bands)),
            FilmFormat::Webm => file::replace_with(path, |draft| self.run_ffmpeg(WEBM, draft, bands)),
        }
    }

    fn write_gif(&self, out: impl Write, bands: Bands) -> io::Result<()> {
        let [width, height] = self.frame.size.to_array().map(|side| side as u16);
        let mut encoder = gif::Encoder::new(out, width, height, &[]).map_err(io::Error::other)?;
        encoder.set_repeat(gif::Repeat::Infinite).map_err(io::Error::other)?;
        let hundredths = |frame: u32| (f64::from(frame) * 100.0 / self.rate).round();
        for number in 0..self.frames {
            let mut pixels = Vec::new();
            self.frame.each_band(bands, |band| pixels.write_all(&without_alpha(&band)))?;
            let mut frame = gif::Frame::from_rgb_speed(width, height, &pixels, PALETTE_SAMPLING);
            // Browsers slow a shorter delay down to a tenth of a second.
            frame.delay = ((hundredths(number + 1) - hundredths(number)) as u16).max(2);
            encoder.write_frame(&frame).map_err(io::Error::other)?;
        }
        encoder.into_inner().map(drop).map_err(io::Error::other)
    }

    /// ffmpeg never sees the user's name for the film: only the draft's whole path, marked as a file's.
    fn run_ffmpeg(&self, codec: &str, draft: &Path, bands: Bands) -> io::Result<()> {
        let mut output = OsString::from("file:");
        output.push(draft);
        let [width, height] = self.frame.size.to_array();
        let input = format!("-f rawvideo -pix_fmt rgb24 -s {width}x{height} -framerate {} -i pipe:0", self.rate);
        // A file can't fill up and stall it, as a pipe could.
        let mut log = tempfile::tempfile()?;
        let mut child = ffmpeg()
            .args(["-v error -y", &input, "-vf", FILTER, COLOURS, codec].iter().flat_map(|words| words.split(' ')))
            .arg(output)
            .stdin(Stdio::piped())
            .stderr(log.try_clone()?)
            .spawn()?;
        let fed = child.stdin.take().map_or(Ok(()), |mut pipe| {
            (0..self.frames).try_for_each(|_| self.frame.each_band(bands, |band| pipe.write_all(&without_alpha(&band))))
        });
        let status = child.wait()?;
        if status.success() {
            return fed;
        }
        let mut message = Vec::new();
        log.rewind()?;
        log.take(2000).read_to_end(&mut message)?;
        let message = String::from_utf8_lossy(&message);
        Err(io::Error::other(format!("ffmpeg failed ({status}): {}", message.lines().next().unwrap_or("no message"))))
    }
}

fn ffmpeg() -> Command {
    let mut command = Command::new("ffmpeg");
    command.stdout(Stdio::null());
    command
}
