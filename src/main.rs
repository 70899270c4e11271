//! The billod viewer and its commands.

fn main() -> std::process::ExitCode {
    // With no desktop session, Mesa's device-ordering layer prints errors that read as billod's own.
    if cfg!(target_os = "linux") && std::env::var_os("XDG_RUNTIME_DIR").is_none() {
        // SAFETY: no other thread has started yet.
        unsafe { std::env::set_var("NODEVICE_SELECT", "1") };
    }
    billod::run()
}
