//! The `loopmill` command. `docs/commands.md` describes it.

fn main() -> std::process::ExitCode {
    loopmill::command_line()
}
