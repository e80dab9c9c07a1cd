//! A map as one HTML page.

mod packing;

use anyhow::Result;
use base64::prelude::{BASE64_STANDARD, Engine};
use ring::digest::{SHA256, digest};

use super::Map;

const STYLE: &str = include_str!("style.css");
const BODY: &str = include_str!("body.html");
/// These are joined into one module, so each may use what the earlier ones define.
const SCRIPTS: &[&str] = &[
    include_str!("estate.js"),
    include_str!("verdicts.js"),
    include_str!("address.js"),
    include_str!("keyboard.js"),
    include_str!("elements.js"),
    include_str!("labels.js"),
    include_str!("search.js"),
    include_str!("groups.js"),
    include_str!("scenes.js"),
    include_str!("geometry.js"),
    include_str!("layout.js"),
    include_str!("camera.js"),
    include_str!("graph.js"),
    include_str!("matrix.js"),
    include_str!("lists.js"),
    include_str!("panel.js"),
    include_str!("toolbar.js"),
    include_str!("app.js"),
];

impl Map {
    /// The map as a page. Its content security policy lets it load nothing, and run only its own
    /// script.
    pub fn page(&self) -> Result<String> {
        let data = packing::pack(self).to_string().replace('<', "\\u003c");
        // A browser hashes the script with LF line ends, even if Git checked it out with CRLF.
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
