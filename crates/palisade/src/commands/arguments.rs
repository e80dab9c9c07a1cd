//! Reading the command line, with flags spelt as Consul and Terraform spell theirs.

use std::ffi::OsString;

use clap::{Command, Parser};

/// The commands under `acl` that exit with 1 on any error. For `plan`, 2 means "there are changes".
const ACL_FILE_COMMANDS: [&str; 4] = ["check", "plan", "apply", "export"];

/// Prints help or a usage error and exits, if the arguments call for that.
pub fn parse<T: Parser>(mut arguments: Vec<OsString>) -> T {
    let command = add_missing_dashes(T::command(), &mut arguments);
    T::try_parse_from(arguments).unwrap_or_else(|error| {
        let is_about_acl_files =
            matches!(command.as_slice(), [acl, name] if acl == "acl" && ACL_FILE_COMMANDS.contains(&name.as_str()));
        if is_about_acl_files && error.use_stderr() {
            drop(error.print());
            std::process::exit(1);
        }
        error.exit()
    })
}

/// Gives a second dash to each argument such as `-http-addr=…`, and returns the command's names.
///
/// A misspelt flag gets one too, and so is refused. Left alone, anything that starts with `-h`
/// would print the help and exit with 0, which a pipeline takes for a gate that passed.
fn add_missing_dashes(mut root: Command, arguments: &mut [OsString]) -> Vec<String> {
    root.build();
    let (mut command, mut names) = (&root, Vec::new());
    for argument in arguments.iter_mut().skip(1).take_while(|argument| *argument != "--") {
        if let Some(subcommand) = command.find_subcommand(&argument) {
            command = subcommand;
            names.push(subcommand.get_name().to_owned());
        } else if lacks_a_dash(command, &argument.to_string_lossy()) {
            *argument = OsString::from_iter(["-".as_ref(), argument.as_os_str()]);
        }
    }
    names
}

fn lacks_a_dash(command: &Command, argument: &str) -> bool {
    let Some(flag) = argument.strip_prefix('-').filter(|flag| !flag.starts_with('-')) else {
        return false;
    };
    let name = flag.split_once('=').map_or(flag, |(name, _)| name);
    command.get_arguments().any(|it| it.get_long() == Some(name)) || !are_short_flags(command, flag)
}

/// Such as `vr` for `-v -r`, or `mnote` for `-m note`.
fn are_short_flags(command: &Command, letters: &str) -> bool {
    for letter in letters.chars() {
        match command.get_arguments().find(|it| it.get_short() == Some(letter)) {
            Some(flag) if flag.get_action().takes_values() => return true,
            Some(_) => {}
            None => return false,
        }
    }
    true
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;
    use crate::commands::Cli;

    #[test]
    fn a_word_after_one_dash_is_a_long_flag() {
        for (typed, read) in [
            ("verify -http-addr a g.yaml", "verify --http-addr a g.yaml"),
            ("-v reach consul -http-addr=a b c", "-v reach consul --http-addr=a b c"),
            ("review - -http-adr=a -hv", "review - --http-adr=a -hv"),
            ("acl plan -prune -- -prune", "acl plan --prune -- -prune"),
            ("status -vr -h", "status -vr -h"),
            ("provision -mnote -message=note", "provision -mnote --message=note"),
        ] {
            let line = format!("palisade {typed}");
            let mut arguments: Vec<OsString> = line.split(' ').map(Into::into).collect();
            add_missing_dashes(Cli::command(), &mut arguments);
            assert_eq!(arguments[1..].join(" ".as_ref()), read);
        }
    }
}
