//! The page on the command line is the `--help` of each command.

use std::fs;
use std::process::Command;

use palisade_testkit::{Run, repository, tools};

use super::is_writing;

const INTRODUCTION: &str = "<!-- Written by `cargo xtask docs`. -->\n\n# The command line\n\n\
    This is what `--help` prints for each command. A long flag may have one dash or two. Verdicts, the signs of a plan, errors and warnings have colour, but only on a terminal, and `NO_COLOR` \
    turns it off. Progress goes to standard error, and only on a terminal.\n";
const CONNECTION: &str = "Connection:\n";

fn help(words: &[String]) -> String {
    let output = Command::new(tools::palisade()).args(words).arg("--help").output().unwrap();
    let text = Run::from(output).expect_success().stdout.replace("palisade.exe", "palisade");
    text.lines().map(|line| format!("{}\n", line.trim_end())).collect()
}

fn subcommands(help: &str) -> Vec<String> {
    let list = help.split_once("Commands:\n").map_or("", |(_, rest)| rest);
    let lines = list.lines().take_while(|line| !line.is_empty());
    let names = lines.filter_map(|line| line.split_whitespace().next());
    names.filter(|name| *name != "help").map(String::from).collect()
}

/// The flags that say which Consul to ask: the heading, and all that is indented below it.
fn connection_flags(help: &str) -> Option<String> {
    let (_, rest) = help.split_once(CONNECTION)?;
    let lines = rest.split_inclusive('\n').take_while(|line| line.starts_with([' ', '\n']));
    Some(CONNECTION.to_owned() + String::from_iter(lines).trim_end() + "\n")
}

fn describe(words: &[String], connection: &str, page: &mut String) {
    let text = help(words);
    let shortened = text.replace(connection, "Connection: see the last section of this page.\n");
    let title = ["palisade".to_owned()].iter().chain(words).cloned().collect::<Vec<_>>().join(" ");
    *page += &format!("\n## {title}\n\n```text\n{shortened}```\n");
    for name in subcommands(&text) {
        describe(&[words, &[name]].concat(), connection, page);
    }
}

#[test]
fn the_page_is_current() {
    let connection = connection_flags(&help(&["review".into()])).unwrap();
    let mut page = INTRODUCTION.to_owned();
    describe(&[], &connection, &mut page);
    page += &format!("\n## Connecting to Consul\n\n```text\n{connection}```\n");

    let file = repository().join("docs/commands.md");
    if is_writing() {
        fs::write(&file, &page).unwrap();
    }
    let stored = fs::read_to_string(file).unwrap().replace("\r\n", "\n");
    assert!(stored == page, "run `cargo xtask docs`; docs/commands.md is stale");
}
