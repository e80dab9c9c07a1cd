//! Files of the repository and of the build.

use std::path::{Path, PathBuf};
use std::{env, fs};

/// The root of the checkout.
pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).ancestors().nth(2).expect("crates/testkit has a root")
}

/// The text of `examples/<folder>/main.tf`, such as `example("resources/consul_node")`.
#[track_caller]
pub fn example(folder: &str) -> String {
    let path = repository().join("examples").join(folder).join("main.tf");
    fs::read_to_string(&path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

/// `target/debug` or `target/release`, wherever Cargo put the running program.
pub(crate) fn profile_dir() -> PathBuf {
    let mut dir = env::current_exe().expect("the running program has a path");
    dir.pop();
    if dir.ends_with("deps") {
        dir.pop();
    }
    dir
}
