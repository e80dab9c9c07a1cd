//! The pages that are written by hand.

use std::collections::BTreeMap;
use std::fs;
use std::path::Path;

use palisade_testkit::repository;

use super::stored;

/// By its path from the root.
fn pages() -> BTreeMap<String, String> {
    let mut pages = BTreeMap::new();
    stored(&repository().join("docs"), "docs/", &mut pages);
    for name in ["README.md", "CHANGELOG.md", "CONTRIBUTING.md", "SECURITY.md"] {
        pages.insert(name.into(), read(&repository().join(name)));
    }
    pages
}

fn read(file: &Path) -> String {
    fs::read_to_string(file).unwrap().replace("\r\n", "\n")
}

/// As GitHub makes them.
fn anchors(page: &str) -> Vec<String> {
    let headings = page.lines().filter_map(|line| line.strip_prefix('#'));
    let is_kept = |letter: &char| letter.is_alphanumeric() || " -_".contains(*letter);
    let anchor = |heading: &str| {
        let words: String =
            heading.trim_start_matches('#').trim().chars().filter(is_kept).collect();
        words.to_lowercase().replace(' ', "-")
    };
    headings.map(anchor).collect()
}

#[test]
fn every_link_leads_somewhere() {
    let mut broken = Vec::new();
    for (name, text) in pages() {
        let own = repository().join(&name);
        let targets = text.split("](").skip(1).filter_map(|rest| Some(rest.split_once(')')?.0));
        for target in targets.filter(|it| !it.contains("://") && !it.contains([' ', '\n'])) {
            let (path, anchor) = target.split_once('#').unwrap_or((target, ""));
            let file = if path.is_empty() { own.clone() } else { own.with_file_name(path) };
            if !file.exists()
                || !(anchor.is_empty() || anchors(&read(&file)).contains(&anchor.into()))
            {
                broken.push(format!("{name}: {target}"));
            }
        }
    }
    assert_eq!(broken, [""; 0]);
}

/// So each is compiled, and is run by its type's lifecycle test.
#[test]
fn the_code_of_add_a_resource_is_the_products_own() {
    let page = read(&repository().join("docs/add-a-resource.md"));
    let blocks: Vec<_> =
        page.split("```rust\n").skip(1).map(|it| it.split_once("```").unwrap().0).collect();
    assert!(blocks.len() >= 2);
    for block in blocks {
        let (source, code) = block.strip_prefix("// ").unwrap().split_once('\n').unwrap();
        let file = read(&repository().join(source));
        for piece in code.split("    // ...\n") {
            assert!(file.contains(piece.trim()), "{source} no longer has:\n{piece}");
        }
    }
}
