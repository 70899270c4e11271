fn main() -> std::process::ExitCode {
    billod::app::run()
}
