fn main() -> std::process::ExitCode {
    cloudlane::run()
}
