//! The examples that end each `--help`.

use clap::Command;

/// Pairs of lines: what an example is for, and then the example.
const EXAMPLES: &str = include_str!("help.txt");
const FIRST_STEPS: [&str; 3] = ["stagehost demo", "stagehost init", "stagehost serve"];

pub fn with_examples(program: Command) -> Command {
    let lines: Vec<_> = EXAMPLES.lines().collect();
    let (all, _) = lines.as_chunks();
    let first_steps = section(FIRST_STEPS.iter().filter_map(|path| of(path, all).next()));
    program.after_help(first_steps).mut_subcommands(|command| add(command, "stagehost", all))
}

/// A command that has subcommands shows the first example of each.
fn add(command: Command, parent: &str, all: &[[&str; 2]]) -> Command {
    let path = format!("{parent} {}", command.get_name());
    let first_of = |inner: &Command| of(&format!("{path} {}", inner.get_name()), all).next();
    let examples = match command.has_subcommands() {
        true => section(command.get_subcommands().filter_map(first_of)),
        false => section(of(&path, all)),
    };
    command.after_help(examples).mut_subcommands(|inner| add(inner, &path, all))
}

fn of<'a>(path: &str, all: &[[&'a str; 2]]) -> impl Iterator<Item = [&'a str; 2]> {
    let is_its_own = move |line: &str| line.strip_prefix(path).is_some_and(|it| it.is_empty() || it.starts_with(' '));
    all.iter().copied().filter(move |[_, line]| is_its_own(line))
}

fn section<'a>(examples: impl Iterator<Item = [&'a str; 2]>) -> String {
    examples.flatten().fold("Examples:".to_owned(), |text, line| text + "\n  " + line)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::Cli;

    #[test]
    fn every_example_parses() {
        for pair in Vec::from_iter(EXAMPLES.lines()).chunks(2) {
            assert!(pair[0].starts_with("# ") && pair[1].starts_with("stagehost "), "{pair:?}");
            let words = shlex::split(pair[1]).unwrap().into_iter().take_while(|word| word != "<" && word != ">");
            let matches = Cli::command().try_get_matches_from(words);
            assert!(matches.is_ok(), "{}\n{}", pair[1], matches.unwrap_err());
        }
    }

    #[test]
    fn every_command_has_an_example_and_explains_each_argument() {
        let mut commands = vec![with_examples(Cli::command())];
        commands[0].clone().debug_assert();
        while let Some(command) = commands.pop() {
            let name = command.get_name();
            assert!(command.get_after_help().unwrap().to_string().contains("\n  stagehost "), "{name}");
            for argument in command.get_arguments().filter(|argument| !argument.is_hide_set()) {
                assert!(argument.get_help().is_some(), "{name} {}", argument.get_id());
            }
            commands.extend(command.get_subcommands().filter(|inner| !inner.is_hide_set()).cloned());
        }
    }
}
