//! A map as one HTML page.

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};
use serde::Serialize;

use super::Map;
use super::layout::{Layout, arrange};

const STYLE: &str = include_str!("style.css");
const BODY: &str = include_str!("body.html");
const SCRIPTS: [&str; 4] = [
    include_str!("model.js"),
    include_str!("graph.js"),
    include_str!("matrix.js"),
    include_str!("app.js"),
];

#[derive(Serialize)]
struct Data<'a> {
    #[serde(flatten)]
    map: &'a Map,
    layout: Option<Layout>,
}

impl Map {
    /// Its policy lets the page load nothing, and run no script but its own.
    pub fn page(&self) -> Result<String> {
        let data = serde_json::to_string(&Data { map: self, layout: arrange(self) })?
            .replace('<', "\\u003c");
        // A browser hashes the script with plain line feeds, whatever a checkout has made of them.
        let script = SCRIPTS.concat().replace('\r', "");
        let hash = BASE64_STANDARD.encode(digest(&SHA256, script.as_bytes()));
        Ok(format!(
            r#"<!doctype html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-{hash}'">
<title>Access map</title>
<style>{STYLE}</style>
</head>
<body>
{BODY}<script type="application/json" id="data">{data}</script>
<script type="module">{script}</script>
</body>
</html>
"#
        ))
    }
}
