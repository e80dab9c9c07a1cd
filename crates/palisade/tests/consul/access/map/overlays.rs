//! What a plan and guardrails add to the page.

use palisade_testkit::browser::Browser;
use palisade_testkit::map_page::{arrows, click_every_arrow};

use super::*;

const GUARDRAILS: &str = "
guardrails:
  - name: the edge never reaches the ledger
    never: {from: edge, to: ledger, chains: true}
";

fn grant(source: &str, destination: &str) -> String {
    format!(
        "resource \"consul_service_intention\" \"{source}_{destination}\" {{\n\
         source_name = \"{source}\"\ndestination_name = \"{destination}\"\naction = \"allow\"\n}}\n"
    )
}

#[test]
fn a_plan_and_the_breach_that_it_brings_are_marked() {
    let consul = Consul::modern();
    let project = consul.project();
    project.config(&(grant("web", "ledger") + &grant("batch", "stock"))).apply();
    project.config(&(grant("web", "ledger") + &grant("edge", "web")));
    project.run(&["plan", "-out=plan"]).expect_success();
    project.write("plan.json", &project.run(&["show", "-json", "plan"]).stdout);
    let flags =
        "map consul --format html --plan plan.json --trust-environment --guardrails rules.yaml";
    let page = project.write("rules.yaml", GUARDRAILS).palisade(&Vec::from_iter(flags.split(' ')));
    let mut browser = Browser::start();
    browser.open(&page.expect_success().stdout);

    assert_eq!(browser.texts("#tabs a")[3..], ["Plan (2)", "Breaches (1)"]);
    let mut names = arrows(&mut browser);
    names.sort();
    let expected = [
        "batch → stock: denied, the plan closes it",
        "edge → web: allowed, breach, the plan opens it",
        "web → ledger: allowed, breach",
    ];
    assert_eq!(names, expected);
    click_every_arrow(&mut browser);

    browser.click("#tabs a", "Plan");
    browser.click("#view a", "batch => stock");
    assert!(
        browser.texts("#details p").contains(&"From consul_service_intention.batch_stock.".into())
    );
    browser.click("#tabs a", "Breaches");
    browser.click("#view a", "edge => web => ledger");
    assert_eq!(browser.texts(".node .label"), ["edge", "web", "ledger"]);
}
