//! Drives a page in real headless Chromium.

use std::env;
use std::path::PathBuf;
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::Value;

use crate::{Reply, Server};

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--dump-dom",
];

/// Opens `page` and runs `script`, the body of a function of the page's `document`. Gives what it
/// returns, and fails if the page asks for any other file.
#[track_caller]
pub fn drive(page: &str, script: &str) -> Value {
    // A frame of the same origin lets the script in, whatever the page's own policy is.
    let driver = format!(
        r#"<!doctype html><meta charset="utf-8"><link rel="icon" href="data:,">
        <script>
          function report(frame) {{
            let result;
            try {{ result = ((document) => {{ {script} }})(frame.contentDocument); }}
            catch (error) {{ result = {{ error: String(error) }}; }}
            document.title = "RESULT " + encodeURIComponent(JSON.stringify(result)) + " END";
          }}
        </script>
        <iframe src="/page" width="1300" height="800" onload="report(this)"></iframe>"#
    );
    let (page, strays) = (page.to_owned(), Arc::new(Mutex::new(Vec::new())));
    let seen = strays.clone();
    let server = Server::start(move |request| {
        let html = |text: &str| Reply::bytes(200, text).with_header("Content-Type", "text/html");
        match request.path.as_str() {
            "/" => html(&driver),
            "/page" => html(&page),
            _ => {
                seen.lock().unwrap().push(request.line());
                Reply::empty(404)
            }
        }
    });
    let profile = tempfile::tempdir().unwrap();
    let mut command = Command::new(chromium());
    command.args(FLAGS).arg(format!("--user-data-dir={}", profile.path().display()));
    // Chromium does not start as root with its sandbox.
    #[cfg(unix)]
    command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
    let output = command.arg(server.url()).output().expect("Chromium can be run");

    let dom = String::from_utf8_lossy(&output.stdout);
    let result = dom.split_once("<title>RESULT ").and_then(|(_, rest)| rest.split_once(" END"));
    let (result, _) =
        result.unwrap_or_else(|| panic!("no result:\n{}", String::from_utf8_lossy(&output.stderr)));
    assert_eq!(*strays.lock().unwrap(), [""; 0], "the page is not self-contained");
    serde_json::from_str(&percent_encoding::percent_decode_str(result).decode_utf8_lossy()).unwrap()
}

fn chromium() -> PathBuf {
    let folders: Vec<_> = env::split_paths(&env::var_os("PATH").unwrap_or_default()).collect();
    let candidates = ["google-chrome", "chromium"]
        .iter()
        .flat_map(|name| folders.iter().map(move |it| it.join(name)));
    let chosen = env::var_os("PALISADE_TEST_CHROMIUM").map(PathBuf::from);
    chosen
        .or_else(|| candidates.into_iter().find(|it| it.is_file()))
        .expect("install Chromium, or set PALISADE_TEST_CHROMIUM")
}
