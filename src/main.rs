fn main() -> std::process::ExitCode {
    machine_auditor::run(std::env::args_os())
}
