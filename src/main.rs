fn main() -> std::process::ExitCode {
    augspec::internal::command(std::env::args_os()).into()
}
