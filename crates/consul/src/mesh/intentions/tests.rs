//! What each edit does to the entry that it finds.

use palisade_model::Json;
use serde_json::json;

use super::change::{self, Author, Change, Expected, Wanted};
use super::destination::Destination;
use super::queue::Edit;
use super::{LegacyIds, SourceId};
use crate::conflict::Conflict;
use crate::mesh::attempts::Attempt;
use crate::mesh::entry::{EntryKey, INTENTIONS};
use crate::mesh::managed::whole::{Basis, Rewrite, Unmanaged};
use crate::{OnExisting, Scope};

/// An entry from words such as `till:allow`. `till:l7` has permissions, and `+meta` gives the entry
/// `Meta`.
fn entry(words: &str) -> Destination {
    let sources = words.split_whitespace().filter_map(|word| word.split_once(':'));
    let sources: Vec<_> = sources.map(|(name, action)| id(name).with(grant(action))).collect();
    let meta = words.contains("+meta").then(|| json!({"owner": "accounts"}));
    Destination::from(json!({"Name": "db", "Sources": sources, "Meta": meta}))
}

fn id(name: &str) -> SourceId {
    SourceId::parse(name).unwrap()
}

fn grant(action: &str) -> Json {
    match action {
        "l7" => json!({"Permissions": [{"Action": "allow", "HTTP": {"PathPrefix": "/"}}]}),
        _ => json!({"Action": action}),
    }
}

fn author(drop_legacy_ids: Option<bool>) -> Author {
    Author { type_name: "thing", import_id: "db".into(), legacy_ids: LegacyIds { drop_legacy_ids } }
}

fn edit(changes: Vec<Change>, author: Author) -> Edit {
    change::edit(changes, &EntryKey::new(INTENTIONS, "db", &Scope::default()), author)
}

/// The entry after the edit, or the kind of refusal. A refusal must leave the entry as it was.
fn outcome(edit: &Edit, mut live: Destination, attempt: Attempt) -> String {
    let before = live.to_entry();
    if let Err(error) = edit.apply(&mut live, attempt) {
        assert_eq!(live.to_entry(), before);
        return match error.downcast().unwrap() {
            Conflict::Exists(_) => "exists",
            Conflict::Changed(_) => "changed",
            Conflict::LegacyIds { .. } => "ids",
        }
        .into();
    }
    let word = |(id, source): (&SourceId, &Json)| {
        format!("{id}:{}", source["Action"].as_str().unwrap_or("l7"))
    };
    let mut words: Vec<_> = live.sources.iter().map(word).collect();
    words.sort();
    words.extend(live.has_settings().then(|| "+meta".into()));
    words.join(" ")
}

#[test]
fn a_source_is_changed_only_if_it_is_as_the_plan_saw_it() {
    let create = Change::create(id("a"), grant("allow"));
    let update = Change::update(id("a"), grant("allow"), grant("l7"));
    let delete = Change {
        source: id("a"),
        expected: Expected::Grant(grant("allow")),
        wanted: Wanted::Absent,
    };
    let rows = [
        (&create, "b:deny +meta", Attempt::Fresh, "a:allow b:deny +meta"),
        (&create, "a:allow", Attempt::Fresh, "exists"),
        (&create, "a:allow", Attempt::Unsure, "a:allow"),
        (&create, "a:deny", Attempt::Unsure, "exists"),
        (&update, "a:allow b:deny", Attempt::Fresh, "a:l7 b:deny"),
        (&update, "a:l7", Attempt::Unsure, "a:l7"),
        (&update, "a:deny", Attempt::Fresh, "changed"),
        (&update, "b:deny", Attempt::Fresh, "changed"),
        (&delete, "a:allow +meta", Attempt::Fresh, "+meta"),
        (&delete, "a:deny", Attempt::Fresh, "changed"),
        (&delete, "b:allow", Attempt::Fresh, "b:allow"),
    ];
    for (change, live, attempt, expected) in rows {
        let edit = edit(vec![change.clone()], author(None));
        assert_eq!(outcome(&edit, entry(live), attempt), expected, "on {live}");
    }
}

#[test]
fn an_unclaimed_source_stays_in_force_until_a_create_takes_it() {
    let mut live = entry("a:deny");
    let abandon = edit(vec![Change::abandon(id("a"), grant("deny"))], author(None));
    abandon.apply(&mut live, Attempt::Fresh).unwrap();
    assert_eq!(live.source(&id("a")).unwrap()["Action"], "deny");
    let create = edit(vec![Change::create(id("a"), grant("deny"))], author(None));
    create.apply(&mut live, Attempt::Fresh).unwrap();
    assert_eq!(outcome(&create, live, Attempt::Fresh), "exists");
}

#[test]
fn a_write_that_costs_others_their_ids_needs_leave() {
    let mut live = entry("old:allow");
    live.sources[0]["LegacyID"] = "an-id".into();
    let rows = [
        (Change::create(id("a"), grant("deny")), None, "a:deny old:allow"),
        (Change::create(id("a"), grant("l7")), None, "ids"),
        (Change::create(id("peer:us/a"), grant("allow")), Some(false), "ids"),
        (Change::create(id("a"), grant("l7")), Some(true), "a:l7 old:allow"),
        (Change::update(id("old"), grant("allow"), grant("l7")), None, "old:l7"),
    ];
    for (change, leave, expected) in rows {
        assert_eq!(
            outcome(&edit(vec![change], author(leave)), live.clone(), Attempt::Fresh),
            expected
        );
    }
}

#[test]
fn a_whole_entry_overwrites_only_what_it_was_told_to_or_its_plan_showed() {
    use Unmanaged::{Drift, Keep, Remove};
    let new = || Basis::Nothing(OnExisting::Fail);
    let forced = || Basis::Nothing(OnExisting::Overwrite);
    let seen =
        |words| Basis::State { seen: entry(words).into(), written: [id("a"), id("b")].into() };
    let rows = [
        (Drift, new(), "a:allow", "a:allow", "a:allow"),
        (Drift, new(), "a:allow", "a:deny", "exists"),
        (Drift, new(), "a:allow", "x:allow", "exists"),
        (Drift, new(), "a:allow", "+meta", "exists"),
        (Drift, new(), "a:allow b:allow", "a:allow", "exists"),
        (Drift, forced(), "a:allow", "x:allow +meta", "a:allow"),
        (Remove, new(), "a:allow", "x:allow", "a:allow"),
        (Keep, new(), "a:allow +meta", "x:deny", "a:allow x:deny +meta"),
        (Keep, new(), "a:allow", "a:allow", "exists"),
        (Keep, forced(), "a:allow", "a:deny x:deny", "a:allow x:deny"),
        (Drift, Basis::Replacement, "a:allow", "x:deny", "a:allow x:deny"),
        (Drift, seen("a:allow x:deny"), "a:allow", "a:allow x:deny", "a:allow"),
        (Drift, seen("a:allow"), "a:allow b:allow", "a:deny", "changed"),
        (Drift, seen("a:allow"), "a:allow b:allow", "", "changed"),
        (Drift, seen("a:allow"), "a:deny", "a:allow +meta", "changed"),
        (Remove, seen("a:allow"), "a:deny", "a:allow x:deny", "changed"),
        (Keep, seen("a:allow b:allow"), "a:deny", "a:allow b:allow x:deny", "a:deny x:deny"),
        (Keep, seen("a:allow b:allow"), "a:allow", "a:allow b:deny", "changed"),
        (Keep, seen("a:allow x:deny"), "a:allow", "a:allow x:deny", "a:allow x:deny"),
    ];
    for (row, (policy, basis, wanted, live, expected)) in rows.into_iter().enumerate() {
        let rewrite = Rewrite {
            name: "db".into(),
            wanted: entry(wanted),
            basis,
            policy,
            author: author(None),
        };
        assert_eq!(
            outcome(&rewrite.into_edit(), entry(live), Attempt::Fresh),
            expected,
            "row {row}"
        );
    }
}
