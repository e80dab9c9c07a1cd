//! What to tell someone who wrote a rule that Consul does not have.

use crate::closest;
use crate::rule::Resource;

/// Suggests what an unknown rule was meant to be. `scopes` are the blocks that may open here.
///
/// The `_prefix` suffix is left out of the comparison. It makes up most of a word, so `acl_prefix`
/// would otherwise look like `key_prefix`.
pub fn for_unknown_rule(word: &str, scopes: &[&'static str]) -> String {
    let word = word.to_lowercase();
    let stem = without_prefix_mark(&word);
    let singles = Resource::SINGLE.map(Resource::name);
    let labelled = Resource::LABELLED.map(Resource::name);
    match closest(stem, singles.iter().chain(&labelled).chain(scopes)) {
        Some(single) if singles.contains(single) => {
            format!("Did you mean `{single}`? It takes only a level: `{single} = \"read\"`.")
        }
        Some(name) if stem != word => format!("Did you mean `{name}_prefix`?"),
        Some(name) => format!("Did you mean `{name}`?"),
        None if word.starts_with("intention") => "Set `intentions` inside a `service` rule.".into(),
        None => "Remove it, unless your version of Consul documents it.".into(),
    }
}

fn without_prefix_mark(word: &str) -> &str {
    match word.rsplit_once(['_', '-']) {
        Some((stem, mark)) if closest(mark, ["prefix"]).is_some() => stem,
        _ => word.strip_suffix("prefix").unwrap_or(word),
    }
}
