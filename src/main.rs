fn main() -> std::process::ExitCode {
    agent_processes::cli::main()
}
