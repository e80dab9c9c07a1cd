//! Envoy's regular expressions are RE2's, which differ in a few places from the library's.

use palisade_access::Pattern;

/// Translates an RE2 expression into the library's syntax. What the library does not support is
/// passed through, so that parsing fails.
pub(in crate::access) fn translate(expression: &str) -> String {
    let (mut out, mut rest) = (String::new(), expression);
    // Within a class: where in `out` its members begin.
    let mut class_start = None;
    while let Some(letter) = rest.chars().next() {
        rest = &rest[letter.len_utf8()..];
        match (letter, class_start) {
            ('\\', _) => rest = escape(rest, &mut out),
            ('[', None) => {
                let negated = rest.strip_prefix('^');
                out.push_str(if negated.is_some() { "[^" } else { "[" });
                (rest, class_start) = (negated.unwrap_or(rest), Some(out.len()));
            }
            ('[', Some(_)) if let Some((name, after)) = named_class(rest) => {
                out.push_str(&format!("[:{name}:]"));
                rest = after;
            }
            (']', Some(start)) if out.len() > start => {
                out.push(']');
                class_start = None;
            }
            // The library has nested classes, and the operators `&&`, `~~` and `--`.
            ('[' | ']' | '&' | '~', Some(_)) => out.extend(['\\', letter]),
            ('-', Some(start))
                if out.len() == start || out.ends_with('-') && !out.ends_with(r"\-") =>
            {
                out.push_str(r"\-");
            }
            ('-', Some(_)) if rest.starts_with(']') => out.push_str(r"\-"),
            ('{', None) if !is_repetition(rest) => out.push_str(r"\{"),
            _ => out.push(letter),
        }
    }
    out
}

/// Translates the escape at the start of `text`, whose backslash has been read. Returns the text
/// after it.
fn escape<'a>(text: &'a str, out: &mut String) -> &'a str {
    let mut letters = text.chars();
    let (letter, rest) = (letters.next(), letters.as_str());
    // RE2's classes and word boundaries are those of ASCII.
    match letter {
        Some('d') => out.push_str("[0-9]"),
        Some('D') => out.push_str("[^0-9]"),
        Some('w') => out.push_str("[0-9A-Za-z_]"),
        Some('W') => out.push_str("[^0-9A-Za-z_]"),
        Some('s') => out.push_str(r"[\t\n\f\r ]"),
        Some('S') => out.push_str(r"[^\t\n\f\r ]"),
        Some(boundary @ ('b' | 'B')) => out.push_str(&format!(r"(?-u:\{boundary})")),
        Some(literal @ ('<' | '>')) => out.push(literal),
        Some('Q') => {
            let (literal, after) = rest.split_once(r"\E").unwrap_or((rest, ""));
            out.push_str(&Pattern::escape(literal));
            return after;
        }
        Some(kind @ ('x' | 'p' | 'P')) if rest.starts_with('{') => {
            let (braced, after) = rest.split_at(rest.find('}').map_or(rest.len(), |end| end + 1));
            out.push_str(&format!(r"\{kind}{braced}"));
            return after;
        }
        other => out.extend(['\\'].into_iter().chain(other)),
    }
    rest
}

/// Reads `:alpha:]` after an opening bracket. Returns the class's name, and the text after it.
fn named_class(text: &str) -> Option<(&str, &str)> {
    let (name, after) = text.strip_prefix(':')?.split_once(":]")?;
    name.chars().all(|it| it.is_ascii_lowercase() || it == '^').then_some((name, after))
}

/// Whether a brace opens a repetition such as `{2,3}`. RE2 takes any other brace literally.
fn is_repetition(after_brace: &str) -> bool {
    let bounds = after_brace.trim_start_matches(|it: char| it.is_ascii_digit());
    let rest = bounds
        .strip_prefix(',')
        .map_or(bounds, |it| it.trim_start_matches(|it: char| it.is_ascii_digit()));
    bounds.len() < after_brace.len() && rest.starts_with('}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_expression_means_what_it_does_in_re2() {
        for (expression, text, expected) in [
            (r"/\d+", "/42", true),
            (r"/\d+", "/٤٢", false),
            (r"/[\w-]+\b", "/a-b", true),
            (r"/\Qa.b\E+", "/a.bb", true),
            (r"/\Qa.b\E", "/axb", false),
            (r"/users/{id}", "/users/{id}", true),
            (r"/a{2,3}", "/aaa", true),
            (r"/a{,3}", "/a{,3}", true),
            (r"/[a&&b]", "/&", true),
            (r"/[][]", "/[", true),
            (r"/[+--]", "/,", true),
            (r"/[[:digit:]x]\<\x{41}", "/7<A", true),
            (r"(?i)^/Admin$", "/aDMIN", true),
        ] {
            let pattern = Pattern::parse(&translate(expression)).expect(expression);
            assert_eq!(pattern.matches(text), Ok(expected), "{expression} on {text}");
        }
    }
}
