//! What traffic adds to the page.

use palisade_testkit::browser::Browser;
use palisade_testkit::map_page::{arrows, click_every_arrow};

use super::*;

#[test]
fn used_and_unused_grants_and_refused_calls_are_marked() {
    let consul = Consul::modern();
    for (source, destination) in [("web", "db"), ("web", "stock"), ("cron", "db")] {
        create(&consul, source, destination, "allow");
    }
    let calls = json!([{"from": "web", "to": "db", "count": 12}, {"from": "web", "to": "cron"}]);
    let source = json!({"system": "consul", "kind": "metrics", "name": "meter", "all_calls_from": ["web"], "calls": calls});
    let project = consul.project();
    project.write("traffic.json", &json!({"version": 1, "sources": [source]}).to_string());
    let page =
        project.palisade(&["map", "consul", "--format", "html", "--traffic", "traffic.json"]);
    let mut browser = Browser::start();
    browser.open(&page.expect_success().stdout);

    let mut names = arrows(&mut browser);
    names.sort();
    let expected = [
        "cron → db: allowed",
        "web → cron: denied, seen, and refused",
        "web → db: allowed, used",
        "web → stock: allowed, unused",
    ];
    assert_eq!(names, expected);
    click_every_arrow(&mut browser);
    browser.click("#tabs a", "Traffic");
    browser.click("#view a", "web => db");
    let line = "12 calls. This policy allows it. From meter (time span not known).";
    assert!(browser.texts("#details p").contains(&line.into()));
}
