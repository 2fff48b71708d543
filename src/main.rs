fn main() -> std::process::ExitCode {
    let no_python = "this program has no Python; install the Python package, and use `python -m augspec`";
    augspec::internal::command(std::env::args_os(), augspec::Builder::default(), &|_, _| Err(no_python.to_string()))
        .into()
}
