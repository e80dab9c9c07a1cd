//! Drives a page in real headless Chromium, with real pointer and key events.

use std::env;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdin, ChildStdout, Command, Stdio};

use serde_json::{Value, json};
use tempfile::TempDir;

const FLAGS: [&str; 9] = [
    "--headless",
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--host-resolver-rules=MAP * ~NOTFOUND",
    "--remote-debugging-pipe",
];

/// Any call fails if the page has thrown an error, or has asked for another file.
pub struct Browser {
    process: Child,
    commands: ChildStdin,
    answers: BufReader<ChildStdout>,
    session: Value,
    last_id: u64,
    has_loaded: bool,
    folder: TempDir,
}

impl Browser {
    pub fn start() -> Self {
        let folder = tempfile::tempdir().unwrap();
        // Chromium takes commands on descriptor 3 and answers on 4, which only a shell can set up.
        let mut command = Command::new("sh");
        command.args(["-c", r#"exec "$0" "$@" 3<&0 4>&1 >/dev/null 2>&1"#]).arg(chromium());
        command.args(FLAGS).arg(format!("--user-data-dir={}", folder.path().display()));
        // Chromium does not start as root with its sandbox.
        #[cfg(unix)]
        command.args(rustix::process::geteuid().is_root().then_some("--no-sandbox"));
        let mut process = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
        let mut browser = Self {
            commands: process.stdin.take().unwrap(),
            answers: BufReader::new(process.stdout.take().unwrap()),
            process,
            session: Value::Null,
            last_id: 0,
            has_loaded: false,
            folder,
        };
        let target = browser.call("Target.createTarget", json!({"url": "about:blank"}));
        let attach = json!({"targetId": target["targetId"], "flatten": true});
        browser.session = browser.call("Target.attachToTarget", attach)["sessionId"].take();
        for domain in ["Page", "Runtime", "Network", "Log"] {
            browser.call(&format!("{domain}.enable"), json!({}));
        }
        browser.call("Emulation.setFocusEmulationEnabled", json!({"enabled": true}));
        browser.resize(1400, 850);
        browser
    }

    /// Opens it from a file, as a user does.
    pub fn open(&mut self, page: &str) {
        let file = self.folder.path().join(format!("page-{}.html", self.last_id));
        std::fs::write(&file, page).unwrap();
        self.load(
            "Page.navigate",
            json!({"url": url::Url::from_file_path(file).unwrap().as_str()}),
        );
    }

    pub fn reload(&mut self) {
        self.load("Page.reload", json!({}));
    }

    pub fn back(&mut self) {
        self.run(
            "await new Promise((done) => { addEventListener('popstate', done); history.back(); })",
        );
    }

    /// Runs the body of an async function in the page, and gives what it returns.
    #[track_caller]
    pub fn run(&mut self, script: &str) -> Value {
        let expression = format!("(async () => {{ {script} }})()");
        let arguments =
            json!({"expression": expression, "awaitPromise": true, "returnByValue": true});
        let mut answer = self.call("Runtime.evaluate", arguments);
        assert!(answer["exceptionDetails"].is_null(), "{script}: {}", answer["result"]);
        answer["result"]["value"].take()
    }

    /// The text of each element that matches.
    pub fn texts(&mut self, selector: &str) -> Vec<String> {
        let all = format!("document.querySelectorAll({})", json!(selector));
        serde_json::from_value(self.run(&format!("return [...{all}].map((it) => it.textContent)")))
            .unwrap()
    }

    /// Clicks the middle of the first element that matches and whose text or name holds `text`.
    #[track_caller]
    pub fn click(&mut self, selector: &str, text: &str) {
        let point = self.run(&format!(
            "const element = [...document.querySelectorAll({})]
               .find((it) => `${{it.textContent}} ${{it.getAttribute('aria-label')}}`.includes({}));
             element.scrollIntoView({{ block: 'nearest', inline: 'nearest' }});
             const {{ x, y, width, height }} = element.getBoundingClientRect();
             return [x + width / 2, y + height / 2];",
            json!(selector),
            json!(text)
        ));
        self.click_at(serde_json::from_value(point).unwrap());
    }

    pub fn click_at(&mut self, point: [f64; 2]) {
        self.drag(point, point);
    }

    pub fn drag(&mut self, from: [f64; 2], to: [f64; 2]) {
        let mut events = vec![("mousePressed", from), ("mouseReleased", to)];
        if from != to {
            events.insert(1, ("mouseMoved", to));
        }
        for (kind, [x, y]) in events {
            let (x, y) = (x.round(), y.round());
            let event = json!({"type": kind, "x": x, "y": y, "button": "left", "clickCount": 1});
            self.call("Input.dispatchMouseEvent", event);
        }
    }

    pub fn type_text(&mut self, text: &str) {
        self.call("Input.insertText", json!({"text": text}));
    }

    /// `key` is a character, `Tab`, `Enter` or the name of an arrow key.
    pub fn press(&mut self, key: &str) {
        let (code, text) = match key {
            "Tab" => (9, ""),
            "Enter" => (13, "\r"),
            _ => (0, ""),
        };
        for kind in ["keyDown", "keyUp"] {
            let event =
                json!({"type": kind, "key": key, "windowsVirtualKeyCode": code, "text": text});
            self.call("Input.dispatchKeyEvent", event);
        }
    }

    pub fn resize(&mut self, width: u32, height: u32) {
        let size =
            json!({"width": width, "height": height, "deviceScaleFactor": 1, "mobile": false});
        self.call("Emulation.setDeviceMetricsOverride", size);
    }

    /// `light` or `dark`.
    pub fn prefer_colours(&mut self, scheme: &str) {
        let features = json!({"features": [{"name": "prefers-color-scheme", "value": scheme}]});
        self.call("Emulation.setEmulatedMedia", features);
    }

    fn load(&mut self, method: &str, arguments: Value) {
        self.has_loaded = false;
        self.call(method, arguments);
        while !self.has_loaded {
            self.next_message();
        }
    }

    #[track_caller]
    fn call(&mut self, method: &str, arguments: Value) -> Value {
        self.last_id += 1;
        let mut command = json!({"id": self.last_id, "method": method, "params": arguments});
        if !self.session.is_null() {
            command["sessionId"] = self.session.clone();
        }
        write!(self.commands, "{command}\0").unwrap();
        loop {
            let mut message = self.next_message();
            if message["id"] == self.last_id {
                assert!(message["error"].is_null(), "{method}: {message}");
                return message["result"].take();
            }
        }
    }

    fn next_message(&mut self) -> Value {
        let mut bytes = Vec::new();
        self.answers.read_until(0, &mut bytes).unwrap();
        assert_eq!(bytes.pop(), Some(0), "Chromium has ended");
        let message: Value = serde_json::from_slice(&bytes).unwrap();
        let details = &message["params"];
        match message["method"].as_str() {
            Some("Page.loadEventFired") => self.has_loaded = true,
            Some("Runtime.exceptionThrown") => panic!("the page failed: {details}"),
            Some("Log.entryAdded") => assert_ne!(details["entry"]["level"], "error", "{details}"),
            Some("Network.requestWillBeSent") => {
                assert_eq!(details["type"], "Document", "{details}")
            }
            _ => {}
        }
        message
    }
}

impl Drop for Browser {
    fn drop(&mut self) {
        _ = write!(self.commands, "{}\0", json!({"id": 0, "method": "Browser.close"}));
        _ = std::io::copy(&mut self.answers, &mut std::io::sink());
        _ = self.process.wait();
    }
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
