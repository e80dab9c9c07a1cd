use palisade_access::guardrails::Demand;
use palisade_acl::yaml::{Content, Node, Problems, documents};
use serde_json::Value as Json;

use super::*;

const GUIDE: &str = include_str!("../../../../docs/guides/guardrails.md");

fn parse(text: &str) -> (Vec<(palisade_acl::yaml::Place, Node)>, Problems) {
    let (folder, mut problems) = (tempfile::tempdir().unwrap(), Problems::default());
    let path = folder.path().join("rules.yaml");
    std::fs::write(&path, text).unwrap();
    (documents(&[path], &mut problems).unwrap(), problems)
}

fn read(text: &str) -> Result<Guardrails> {
    let (documents, problems) = parse(text);
    Guardrails::read(&documents, problems, jiff::civil::date(2027, 1, 31))
}

#[test]
fn each_mistake_is_reported_with_its_line() {
    for (rule, line, words) in [
        ("nevr: {from: a, to: b}", 4, "Did you mean `never`?"),
        ("never: {from: a, too: b}", 4, "Did you mean `to`?"),
        ("never: {from: *, to: b}", 4, "Put a pattern in quotes"),
        ("never: {from: a}", 4, "`to` is missing"),
        ("never: {from: [], to: b}", 4, "`from` is empty"),
        ("never: {from: a, to: b}\n    only: {from: a, to: b}", 5, "exactly one"),
        ("never: {from: a, to: b, path_prefix: admin}", 4, "Start it with /"),
        ("never: {from: a, to: b, path_regex: '('}", 4, "not a regular expression"),
        ("never: {from: a, to: b, method: 'GET,POST'}", 4, "not an HTTP method"),
        ("never: {from: a, to: b, port: 22}", 4, "`port` is not a field"),
        ("only: {from: a, to: b, chains: true}", 4, "`chains` is not a field"),
        ("never: {from: {tags: x}, to: b}", 4, "Did you mean `tag`?"),
        ("never: {from: env=dev, to: b}", 4, "system: illumio"),
        ("system: illumio\n    never: {from: pci, to: b}", 1, "cannot stand in `from`"),
        ("system: illumio\n    never: {from: 10.0.0.0/33, to: b}", 5, "Write addresses as"),
        ("system: illumio\n    never: {from: a, to: b, port: 70000}", 5, "not a port"),
        (
            "system: illumio\n    never: {from: a, to: b, port: 1, protocol: icmp}",
            5,
            "only with tcp or udp",
        ),
        ("system: ilumio\n    never: {from: a, to: b}", 4, "Did you mean `illumio`?"),
        ("system: acl\n    only: {from: a, to: {kye: x}}", 5, "did you mean `key`?"),
        (
            "never: {from: a, to: b}\n    exceptions: [{from: a, until: 2027-02-01}]",
            5,
            "`reason` is missing",
        ),
        (
            "never: {from: a, to: b}\n    exceptions: [{from: a, reason: r, until: soon}]",
            5,
            "not a date",
        ),
        (
            "never: {from: a, to: b}\n    exceptions: [{from: , to: b, reason: r, until: 2027-02-01}]",
            5,
            "`from` has no value",
        ),
        (
            "never: {from: a, to: b}\n    exceptions: [{reason: r, until: 2027-02-01}]",
            5,
            "names nothing",
        ),
        ("never: {from: a, to: b}\n  - {name: it, never: {from: a, to: b}}", 5, "the same name"),
    ] {
        let text =
            format!("groups: {{pci: {{tag: pci}}}}\nguardrails:\n  - name: it\n    {rule}\n");
        let error = read(&text).err().expect(rule).to_string();
        let is_told = |it: &str| it.contains(&format!("rules.yaml:{line}: ")) && it.contains(words);
        assert!(error.lines().any(is_told), "{rule}: {error}");
    }
    assert!(read("groups: {a: b}").is_err_and(|it| it.to_string().contains("no guardrail")));
}

#[test]
fn groups_nest_and_an_exception_counts_through_its_last_day() {
    let text = "
groups: {db: [db, replicas], replicas: ['db-*', db]}
guardrails:
  - name: it
    never: {from: dbb, to: db, chains: true}
    exceptions:
      - {from: a, reason: r, until: 2027-01-30}
      - {via: b, reason: r, until: 2027-01-31}";
    let guardrails = read(text).unwrap();
    let [it] = guardrails.consul.as_slice() else { panic!("there is not one guardrail") };
    assert_eq!(Vec::from_iter(it.to.iter().map(|it| it.text.as_str())), ["db", "db-*"]);
    assert_eq!(
        (it.demand, it.from[0].similar_group.as_deref()),
        (Demand::NeverByChain, Some("db"))
    );
    assert_eq!(Vec::from_iter(it.exceptions.iter().map(|it| it.until.as_str())), ["2027-01-31"]);
    assert!(
        guardrails
            .warnings
            .concat()
            .contains("rules.yaml:7: warning: this exception ended on 2027-01-30")
    );
}

fn to_json(node: &Node) -> Json {
    match &node.content {
        Content::Scalar(text, _) => text.parse().unwrap_or_else(|_| Json::from(&**text)),
        Content::List(items) => items.iter().map(to_json).collect(),
        Content::Map(entries) => {
            entries.iter().map(|it| (it.key.to_string(), to_json(&it.value))).collect()
        }
        _ => Json::Null,
    }
}

#[test]
fn the_guides_examples_are_read_and_fit_the_schema() {
    let (mut compiler, mut schemas) = (boon::Compiler::new(), boon::Schemas::new());
    compiler.add_resource("urn:guardrails", SCHEMA.parse().unwrap()).unwrap();
    let schema = compiler.compile("urn:guardrails", &mut schemas).unwrap();
    let fits = |text: &str| {
        schemas.validate(&to_json(&parse(text).0[0].1), schema).map_err(|it| format!("{it:#}"))
    };
    let examples: Vec<_> =
        GUIDE.split("```yaml\n").skip(1).filter_map(|it| it.split("```").next()).collect();
    assert!(examples.len() >= 4);
    for example in examples {
        assert_eq!(read(example).map(|it| it.warnings).unwrap(), [""; 0]);
        assert_eq!(fits(example), Ok(()));
        for (right, wrong) in [("from:", "form:"), ("guardrails:", "guardrail:")] {
            assert!(fits(&example.replace(right, wrong)).is_err(), "{wrong} fits in {example}");
        }
    }
}
