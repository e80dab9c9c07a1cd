//! Finding one's way through the page.

use palisade_testkit::browser::Browser;
use palisade_testkit::map_page::{arrows, click_every_arrow, faint_texts};

use super::truth::{fill_randomly, open_service};
use super::*;

#[test]
fn five_thousand_services_open_group_by_group() {
    let consul = Consul::modern();
    for team in 0..20 {
        let callers = (0..249).map(|number| format!("team{team}-app{}-{number}", number % 10));
        let mut sources: Vec<_> =
            callers.map(|it| json!({"Name": it, "Action": "allow"})).collect();
        sources.push(json!({"Name": format!("team{}-db", (team + 1) % 20), "Action": "allow"}));
        put_sources(&consul, &format!("team{team}-db"), sources.into());
    }
    let page = draw(&consul, "html");
    assert!(page.len() < 2 << 20, "{}", page.len());
    let mut browser = Browser::start();
    browser.open(&page);
    assert!(browser.texts("#summary")[0].starts_with("5,000 services, 5,000 paths."));
    assert_eq!(browser.texts(".node .caption"), ["250 services"; 20]);
    assert_eq!(click_every_arrow(&mut browser), 20);

    browser.click(".node", "team7-*");
    browser.click(".node", "team7-app3-*");
    browser.reload();
    assert_eq!(browser.texts("[aria-label='Open group'] a"), ["All", "team7-*", "team7-app3-*"]);
    assert_eq!(arrows(&mut browser).len(), 25);
    browser.click(".node", "team7-app3-13");
    browser.click("#toolbar a", "all");
    assert_eq!(browser.texts("#details h3"), ["Can be reached from (0)", "Can reach (20)"]);
    browser.back();
    browser.back();
    assert_eq!(arrows(&mut browser).len(), 25);

    browser.run("location.hash = 'view=matrix'; await new Promise((done) => addEventListener('hashchange', done))");
    let headers_stay = "const matrix = document.getElementById('matrix');
        matrix.scrollTo(9999, 9999);
        const { left, top } = matrix.getBoundingClientRect();
        const corner = (selector) => [...matrix.querySelectorAll(selector)].at(-1).getBoundingClientRect();
        return [matrix.scrollTop > 0, corner('thead th').top - top < 2, corner('tbody th').left - left < 2];";
    assert_eq!(browser.run(headers_stay), json!([true, true, true]));
}

#[test]
fn it_zooms_filters_and_works_by_keyboard_in_both_themes_and_a_narrow_window() {
    let consul = shop();
    fill_randomly(&consul, &["a", "b", "c", "d"].map(String::from), 6);
    let mut browser = Browser::start();
    browser.open(&draw(&consul, "html"));
    let transform = "return document.querySelector('#canvas > g').getAttribute('transform')";
    let fitted = browser.run(transform);
    browser.click("#toolbar button", "Zoom in");
    let zoomed = browser.run(transform);
    browser.drag([600.0, 400.0], [660.0, 430.0]);
    assert!(fitted != zoomed && zoomed != browser.run(transform));
    assert_eq!(browser.run("return location.hash"), "");
    browser.click("#toolbar button", "Fit");
    assert_eq!(browser.run(transform), fitted);

    browser.click("#toolbar button", "allowed");
    browser.click("#toolbar button", "denied");
    assert_eq!(
        arrows(&mut browser),
        ["web → api: allowed in part (L7)", "metrics → db: not known"]
    );
    browser.back();
    browser.back();

    browser.reload();
    let mut stops = Vec::new();
    for _ in 0..5 {
        browser.press("Tab");
        stops.push(browser.run("return document.activeElement.closest('[data-region], input').id"));
    }
    assert_eq!(stops, ["tabs", "search", "names", "toolbar", "view"]);
    browser.press("End");
    browser.press("Enter");
    let last = arrows(&mut browser).pop().unwrap();
    assert!(last.starts_with(&browser.texts("#details h2")[0]), "{last}");
    let unnamed = "return [...document.querySelectorAll('a, button, input')]
        .filter((it) => !it.getAttribute('aria-label') && !it.textContent.trim()).length";

    browser.resize(380, 700);
    open_service(&mut browser, "db");
    for view in ["Graph", "Matrix", "Findings"] {
        browser.click("#tabs a", view);
        assert_eq!(browser.run("return document.documentElement.scrollWidth <= innerWidth"), true);
        assert_eq!(browser.run(unnamed), 0);
        for scheme in ["dark", "light"] {
            browser.prefer_colours(scheme);
            assert_eq!(faint_texts(&mut browser), json!([]), "{view}, {scheme}");
        }
    }
}
