//! What ends each command's `--help`.

pub const START: &str = "Examples:
  loopmill compare himeno
  loopmill run heat.c --arg n=1024
  loopmill emit heat.c --target c -o libheat";

pub const COMPARE: &str = "Examples:
  loopmill compare himeno
  loopmill compare heat.c --arg n=4096 --device h100 --device u280 --html heat.html
  loopmill compare heat.c --args heat.capture";

pub const RUN: &str = "Examples:
  loopmill run srad
  loopmill run heat.c --arg a=@start.npy --out a=end.png
  loopmill run heat.c --ranks 4
  loopmill run heat.c --target rtl --device u280 --arg n=64 --exact";

pub const EXPLAIN: &str = "Examples:
  loopmill explain nw --device u280
  loopmill explain heat.c --set depth=4 --html heat.html";

pub const EXPLORE: &str = "Examples:
  loopmill explore hotspot --device de5-net --budget area=50%
  loopmill explore heat.c --tune --save heat.plan";

pub const EMIT: &str = "Examples:
  loopmill emit heat.c --target c -o libheat
  loopmill emit heat.c --target capture -o stand-in
  loopmill emit himeno --target vitis-hls --device u280 -o himeno-hls";

pub const SYNTH: &str = "Examples:
  loopmill synth laplace --device ecp5-85f -o board
  loopmill synth hotspot --device u280 --hierarchical";

pub const SUITE: &str = "Examples:
  loopmill suite
  loopmill suite srad nw --target rtl";

pub const PAPERS: &str = "Examples:
  loopmill papers
  loopmill papers zohouri2016 --html papers.html";

pub const DEVICES: &str = "Examples:
  loopmill devices
  loopmill devices u280
  loopmill devices --measure -o this-cpu.toml";

pub const DOCTOR: &str = "Examples:
  loopmill doctor
  loopmill doctor --json";

pub const COMPLETIONS: &str = "Examples:
  loopmill completions bash > ~/.local/share/bash-completion/completions/loopmill
  loopmill completions zsh > ~/.zfunc/_loopmill
  loopmill completions fish > ~/.config/fish/completions/loopmill.fish";

#[cfg(test)]
mod tests {
    use crate::cli::Cli;
    use clap::CommandFactory;

    #[test]
    fn every_command_has_examples_that_parse() {
        let root = Cli::command();
        for command in root.get_subcommands().chain([&root]) {
            let help = command.get_after_help().map(ToString::to_string).unwrap_or_default();
            let examples: Vec<&str> = help.lines().skip(1).collect();
            assert!(!examples.is_empty(), "{} has no examples", command.get_name());
            for example in examples {
                let words = example.split_whitespace().take_while(|&word| word != ">");
                let parsed =
                    Cli::command().try_get_matches_from(words).unwrap_or_else(|why| panic!("{example}: {why}"));
                assert!(command.has_subcommands() || parsed.subcommand_name() == Some(command.get_name()), "{example}");
            }
        }
    }
}
