//! What the page says is so.

use palisade_testkit::browser::Browser;
use palisade_testkit::map_page::{arrows, click_every_arrow, overflowing_labels};

use super::*;

pub fn search(browser: &mut Browser, text: &str) {
    browser.run("document.getElementById('search').select()");
    browser.type_text(text);
}

pub fn open_service(browser: &mut Browser, name: &str) {
    search(browser, name);
    browser.press("Enter");
}

/// Random allows and denies among `names`, many with a reverse one.
pub fn fill_randomly(consul: &Consul, names: &[String], count: usize) {
    let mut random = Rng::with_seed(3);
    let mut entries = BTreeMap::<_, BTreeMap<_, _>>::new();
    for (number, from) in names.iter().cycle().take(count).enumerate() {
        let to = random.choice(names).unwrap();
        entries.entry(to).or_default().insert(from, if number % 5 == 0 { "deny" } else { "allow" });
        if number % 4 == 0 {
            entries.entry(from).or_default().insert(to, "deny");
        }
    }
    for (destination, sources) in entries {
        let sources = sources.iter().map(|(name, action)| json!({"Name": name, "Action": action}));
        put_sources(consul, destination, sources.collect());
    }
}

#[test]
fn every_arrow_gives_its_own_reason_and_every_name_fits() {
    let consul = Consul::modern();
    let long = "a-service-whose-name-is-far-too-long-for-its-box-in-region";
    let mut names: Vec<_> = (0..21).map(|number| format!("service-{number}")).collect();
    names.extend([
        format!("{long}-east"),
        format!("{long}-west"),
        "決済サービス".repeat(5),
        "*".into(),
    ]);
    fill_randomly(&consul, &names, 44);
    let mut browser = Browser::start();
    browser.open(&draw(&consul, "html"));

    let count = consul.get("/v1/connect/intentions").as_array().unwrap().len();
    assert!(click_every_arrow(&mut browser) >= count && count > 50);
    assert_eq!(overflowing_labels(&mut browser), json!([]));
    let labels = browser.texts(".node .label");
    for end in ["-east", "-west"] {
        assert!(labels.iter().any(|it| it.ends_with(end) && it.contains('…')), "{labels:?}");
    }
    assert_eq!(labels.iter().filter(|it| *it == "any service").count(), 2);
    open_service(&mut browser, "service-1");
    assert!(click_every_arrow(&mut browser) > 2);
}

#[test]
fn reasons_and_findings_lead_to_their_paths_and_names_stay_text() {
    let consul = shop();
    let markup = "<img src=x onerror=\"document.title='run'\">é";
    let description = "</script><script>document.title='run'</script>";
    let sources = json!([{"Name": markup, "Action": "allow", "Description": description}]);
    put_sources(&consul, "cache", sources);
    let page = draw(&consul, "html");
    assert!(!page.contains("hush"));
    let mut browser = Browser::start();
    browser.open(&page);

    browser.click(".edge[aria-label^='<img'] circle", "");
    assert!(browser.texts("#details p").contains(&description.into()));
    assert_eq!(browser.run("return document.title"), "Consul intentions in dc1");

    browser.click(".edge[aria-label^='web → api'] circle", "");
    assert_eq!(browser.texts("#details h2 a"), ["web", "api"]);
    let rule = "The first permission that matches wins. Any other request is denied by the default policy.";
    assert!(browser.texts("#details p").contains(&rule.into()));

    search(&mut browser, "nothing");
    browser.click("#tabs a", "Findings");
    assert!(browser.texts("#view .notice")[0].contains("“nothing” hides"));
    browser.click("#view a", "Show all");
    browser.click("#view a", "no effect at db, where * => db (deny)");
    assert_eq!(browser.texts("#details h2"), ["metrics → db"]);
    assert_eq!(browser.texts(".edge[aria-current=true] title"), ["metrics → db: not known"]);
}

#[test]
fn a_service_shows_its_own_paths_and_what_the_default_gives() {
    let consul = Consul::modern();
    let only_web = json!([{"Name": "web", "Action": "allow"}, {"Name": "*", "Action": "deny"}]);
    for name in ["pay-db", "stock"] {
        put_sources(&consul, name, only_web.clone());
    }
    for name in ["legacy-pay-db", "audit", "vault"] {
        put_sources(&consul, name, json!([{"Name": "*", "Action": "deny"}]));
    }
    put_sources(&consul, "status", json!([{"Name": "audit", "Action": "deny"}]));
    let mut browser = Browser::start();
    browser.open(&draw(&consul, "html"));
    open_service(&mut browser, "pay-db");
    assert_eq!(browser.texts("#details h2"), ["pay-db"]);
    open_service(&mut browser, "web");
    assert_eq!(browser.texts("#details h3"), ["Callers (0)", "Calls (2)"]);
    assert_eq!(arrows(&mut browser), ["web → pay-db: allowed", "web → stock: allowed"]);

    let under_allow = ["map", "consul", "--format", "html", "--default-policy", "allow"];
    browser.open(&consul.project().palisade(&under_allow).expect_success().stdout);
    assert!(browser.texts("#summary")[0].contains("The default policy is allow"));
    open_service(&mut browser, "web");
    assert_eq!(browser.texts("#details h3"), ["Callers (everyone)", "Calls (everyone but 3)"]);
    open_service(&mut browser, "status");
    assert_eq!(browser.texts("#details h3")[0], "Callers (everyone but 1)");
    assert!(click_every_arrow(&mut browser) > 1);

    browser.click("#tabs a", "Matrix");
    assert!(browser.texts("tbody th").contains(&"vault".into()));
}

#[test]
fn the_matrix_agrees_with_the_server_with_and_without_a_search() {
    let consul = start_with_default("deny");
    let intentions = random_intentions(&mut Rng::with_seed(5), 9);
    for ((source, destination), action) in &intentions {
        create(&consul, source, destination, action);
    }
    for name in SERVICES {
        let service = json!({"Node": "n", "Address": "192.0.2.1", "Service": {"Service": name}});
        consul.put("/v1/catalog/register", &service);
    }
    let mut browser = Browser::start();
    browser.open(&draw(&consul, "html"));
    browser.click("#tabs a", "Matrix");
    let cells = "return [...document.querySelectorAll('.cell')].map((it) => it.title)";
    let whole = browser.run(cells);
    for ((source, destination), is_allowed) in verdicts(&consul) {
        let has = |cells: &Value, word| {
            cells.as_array().unwrap().contains(&format!("{source} → {destination}: {word}").into())
        };
        if may_be_disputed(&intentions, source, destination) && has(&whole, "not known") {
            continue;
        }
        assert!(
            has(&whole, if is_allowed { "allowed" } else { "denied" }),
            "{source} {destination}"
        );
        if is_allowed {
            search(&mut browser, destination);
            assert!(has(&browser.run(cells), "allowed"), "{source} {destination}");
        }
    }
}
