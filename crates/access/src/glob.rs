//! Names with wildcards.

/// Whether `name` is `glob`, with any text in place of each `*`.
pub fn glob_matches(glob: &str, name: &str) -> bool {
    let Some((first, others)) = glob.split_once('*') else { return glob == name };
    let (middle, last) = others.rsplit_once('*').unwrap_or(("", others));
    let Some(mut rest) = name.strip_prefix(first).and_then(|it| it.strip_suffix(last)) else {
        return false;
    };
    for part in middle.split('*') {
        let Some((_, following)) = rest.split_once(part) else { return false };
        rest = following;
    }
    true
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_star_is_special() {
        for (glob, name, expected) in [
            ("*", "", true),
            ("dmz-*", "dmz-proxy", true),
            ("dmz-*", "old-dmz-proxy", false),
            ("*-db", "pay-db", true),
            ("a*b*c", "a-c-b-c", true),
            ("ab*ba", "aba", false),
            ("a.?", "abc", false),
        ] {
            assert_eq!(glob_matches(glob, name), expected, "{glob} {name}");
        }
    }
}
