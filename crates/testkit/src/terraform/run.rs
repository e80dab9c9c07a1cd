//! What one Terraform command printed.

use std::process::{Child, Output};

/// What a plan does to one resource.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Create,
    Update,
    Replace,
    Delete,
    /// An import that changes nothing. One that does is an update.
    Import,
    /// A move that changes nothing.
    Move,
}

/// How both CLIs head a resource in a plan, after its address.
const HEADINGS: [(&str, Action); 8] = [
    (" will be created", Action::Create),
    (" will be updated in-place", Action::Update),
    (" is tainted, so ", Action::Replace),
    (" must be replaced", Action::Replace),
    (" will be replaced", Action::Replace),
    (" will be destroyed", Action::Delete),
    (" will be imported", Action::Import),
    (" has moved to ", Action::Move),
];

/// A finished command.
#[derive(Debug)]
pub struct Run {
    pub code: Option<i32>,
    pub stdout: String,
    pub stderr: String,
}

impl Run {
    pub fn succeeded(&self) -> bool {
        self.code == Some(0)
    }

    /// All output with each run of white space as one space, which undoes line wrapping.
    pub fn text(&self) -> String {
        let words = self.stdout.split_whitespace().chain(self.stderr.split_whitespace());
        words.collect::<Vec<_>>().join(" ")
    }

    /// The changes in the plan that a `plan`, `apply` or `destroy` printed, in its order.
    pub fn changes(&self) -> Vec<(&str, Action)> {
        let headings = self.stdout.lines().filter_map(|line| line.strip_prefix("  # "));
        headings
            .filter_map(|heading| {
                let mut known = HEADINGS.iter();
                known.find_map(|(words, action)| Some((heading.split_once(words)?.0, *action)))
            })
            .collect()
    }

    /// What the plan does to one resource.
    pub fn action(&self, address: &str) -> Option<Action> {
        self.changes()
            .into_iter()
            .find(|(changed, _)| *changed == address)
            .map(|(_, action)| action)
    }

    #[track_caller]
    pub fn assert_changes(&self, expected: &[(&str, Action)]) -> &Self {
        assert_eq!(self.changes(), expected, "{self}");
        self
    }

    /// Asserts that [`Run::text`] contains `words`.
    #[track_caller]
    pub fn assert_says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "the output lacks {words:?}:\n{self}");
        self
    }

    #[track_caller]
    pub fn assert_never_says(&self, words: &str) -> &Self {
        assert!(!self.text().contains(words), "the output has {words:?}:\n{self}");
        self
    }

    #[track_caller]
    pub fn expect_success(self) -> Self {
        assert!(self.succeeded(), "the command failed:\n{self}");
        self
    }

    /// Asserts a failure that the provider reported, as opposed to its crash.
    #[track_caller]
    pub fn expect_failure(self) -> Self {
        assert_eq!(self.code, Some(1), "the command did not fail:\n{self}");
        self.assert_never_says("Plugin did not respond").assert_never_says("panicked");
        self
    }
}

impl From<Output> for Run {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code(),
            stdout: String::from_utf8_lossy(&output.stdout).into_owned(),
            stderr: String::from_utf8_lossy(&output.stderr).into_owned(),
        }
    }
}

impl std::fmt::Display for Run {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{}{}", self.stdout, self.stderr)
    }
}

/// A command in progress. It is killed when dropped.
pub struct Running {
    pub(super) child: Child,
    /// Files, since a full pipe would stall a command that nobody reads from yet.
    pub(super) output: [tempfile::NamedTempFile; 2],
}

impl Running {
    /// Presses Ctrl-C: signals the command's whole process group, providers included.
    #[cfg(unix)]
    pub fn interrupt(&self) {
        self.signal("INT");
    }

    /// Sends `INT`, `TERM`, `HUP` or `KILL` to the command's whole process group.
    #[cfg(unix)]
    pub fn signal(&self, name: &str) {
        use rustix::process::{Pid, Signal, kill_process_group};
        let signal = match name {
            "INT" => Signal::INT,
            "TERM" => Signal::TERM,
            "HUP" => Signal::HUP,
            "KILL" => Signal::KILL,
            _ => panic!("{name} is no signal that tests send"),
        };
        kill_process_group(Pid::from_child(&self.child), signal).unwrap();
    }

    /// For a signal from another thread, while this one waits.
    #[cfg(unix)]
    pub fn group(&self) -> ProcessGroup {
        ProcessGroup(rustix::process::Pid::from_child(&self.child))
    }

    pub fn wait(mut self) -> Run {
        let status = self.child.wait().unwrap();
        let [stdout, stderr] = self.output.each_ref().map(|file| std::fs::read(file).unwrap());
        Output { status, stdout, stderr }.into()
    }
}

/// A command and its providers.
#[cfg(unix)]
#[derive(Clone, Copy)]
pub struct ProcessGroup(rustix::process::Pid);

#[cfg(unix)]
impl ProcessGroup {
    /// Sends SIGTERM, as a cancelled job does. The command may have ended just before.
    pub fn terminate(self) {
        let _ = rustix::process::kill_process_group(self.0, rustix::process::Signal::TERM);
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
