//! Compares our schema with an upstream provider's.

use serde_json::Value;

/// Asserts that every configuration and state of `upstream` fits `ours`.
///
/// Each is the output of `providers schema -json` for one provider, or that provider's part of it.
#[track_caller]
pub fn assert_schema_superset(ours: &Value, upstream: &Value) {
    let gaps = gaps(only_provider(ours), only_provider(upstream));
    assert!(gaps.is_empty(), "{} gaps in the schema:\n{}", gaps.len(), gaps.join("\n"));
}

pub(crate) fn only_provider(schema: &Value) -> &Value {
    entries(&schema["provider_schemas"]).next().map_or(schema, |(_, provider)| provider)
}

fn gaps(ours: &Value, upstream: &Value) -> Vec<String> {
    assert!(upstream["resource_schemas"].is_object(), "not a provider's schema: {upstream}");
    let mut gaps = Vec::new();
    compare_blocks(
        "provider",
        &ours["provider"]["block"],
        &upstream["provider"]["block"],
        &mut gaps,
    );
    for (section, prefix) in [("resource_schemas", ""), ("data_source_schemas", "data.")] {
        for (name, theirs) in entries(&upstream[section]) {
            let (path, ours) = (format!("{prefix}{name}"), &ours[section][name]);
            if ours.is_null() {
                gaps.push(format!("{path}: missing"));
                continue;
            }
            if ours["version"] != theirs["version"] {
                gaps.push(format!("{path}: the version must be {}", theirs["version"]));
            }
            compare_blocks(&path, &ours["block"], &theirs["block"], &mut gaps);
        }
    }
    gaps
}

fn compare_blocks(path: &str, ours: &Value, theirs: &Value, gaps: &mut Vec<String>) {
    for (name, attribute) in entries(&theirs["attributes"]) {
        let gap = attribute_gap(name, &ours["attributes"][name], attribute);
        gaps.extend(gap.map(|gap| format!("{path}.{name}: {gap}")));
    }
    for (name, block) in entries(&theirs["block_types"]) {
        let (path, ours) = (format!("{path}.{name}"), &ours["block_types"][name]);
        match nesting_gap(ours, block) {
            Some(gap) => gaps.push(format!("{path}: {gap}")),
            None => compare_blocks(&path, &ours["block"], &block["block"], gaps),
        }
    }
    for section in ["attributes", "block_types"] {
        for (name, added) in entries(&ours[section]) {
            let required = added["required"] == true || added["min_items"].as_u64() > Some(0);
            if required && theirs[section][name].is_null() {
                gaps.push(format!("{path}.{name}: new, so it must be optional"));
            }
        }
    }
}

fn attribute_gap(name: &str, ours: &Value, theirs: &Value) -> Option<String> {
    let settable =
        |attribute: &Value| attribute["required"] == true || attribute["optional"] == true;
    // The Go SDKs declare every `id` optional, though setting it has no effect.
    let implicit_id = name == "id" && theirs["computed"] == true;
    let type_fits = if settable(theirs) {
        ours["type"] == theirs["type"]
    } else {
        output_type_covers(&ours["type"], &theirs["type"])
    };
    Some(if ours.is_null() {
        "missing".into()
    } else if !type_fits {
        format!("the type is {}, upstream's is {}", ours["type"], theirs["type"])
    } else if settable(theirs) && !settable(ours) && !implicit_id {
        "cannot be set".into()
    } else if ours["required"] == true && theirs["required"] != true {
        "must not be required".into()
    } else if theirs["computed"] == true && ours["computed"] != true {
        "must be computed".into()
    } else if theirs["sensitive"] == true && ours["sensitive"] != true {
        "must be sensitive".into()
    } else if !settable(theirs) && ours["sensitive"] == true && theirs["sensitive"] != true {
        "must not be sensitive: that breaks outputs".into()
    } else {
        return None;
    })
}

/// An object that users only read may gain attributes.
fn output_type_covers(ours: &Value, theirs: &Value) -> bool {
    if !theirs.is_array() || ours[0] != theirs[0] {
        return ours == theirs;
    }
    if theirs[0] == "object" {
        return entries(&theirs[1]).all(|(name, field)| output_type_covers(&ours[1][name], field));
    }
    output_type_covers(&ours[1], &theirs[1])
}

fn nesting_gap(ours: &Value, theirs: &Value) -> Option<String> {
    let fewest = |block: &Value| block["min_items"].as_u64().unwrap_or(0);
    let most = |block: &Value| block["max_items"].as_u64().unwrap_or(u64::MAX);
    if ours.is_null() {
        Some("missing".into())
    } else if ours["nesting_mode"] != theirs["nesting_mode"] {
        Some(format!("the nesting must be {}", theirs["nesting_mode"]))
    } else if fewest(ours) > fewest(theirs) || most(ours) < most(theirs) {
        Some("refuses a number of blocks that upstream takes".into())
    } else {
        None
    }
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flatten()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn what_would_break_a_user_is_a_gap() {
        let provider =
            |attributes| json!({"resource_schemas": {"t": {"block": {"attributes": attributes}}}});
        let upstream = provider(json!({
            "gone": {"type": "string", "optional": true},
            "looser": {"type": "string", "required": true},
            "stricter": {"type": "string", "optional": true},
            "wider": {"type": ["list", ["object", {"a": "string"}]], "computed": true},
        }));
        let ours = provider(json!({
            "added": {"type": "string", "required": true},
            "looser": {"type": "string", "optional": true},
            "stricter": {"type": "string", "required": true},
            "wider": {"type": ["list", ["object", {"a": "string", "b": "bool"}]], "computed": true},
        }));
        assert_eq!(
            gaps(&ours, &upstream),
            [
                "t.gone: missing",
                "t.stricter: must not be required",
                "t.added: new, so it must be optional"
            ]
        );
    }
}
