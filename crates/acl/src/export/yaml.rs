//! Writes YAML that [`crate::files`] reads back letter for letter, and that Ansible does not render.

use palisade_model::Json;

use crate::files::is_template;

pub enum Yaml {
    Text(String),
    /// A number, a boolean or null.
    Bare(String),
    List(Vec<Yaml>),
    Map(Vec<(String, Yaml)>),
}

impl From<&Json> for Yaml {
    fn from(json: &Json) -> Self {
        match json {
            Json::String(text) => Self::Text(text.clone()),
            Json::Array(items) => Self::List(items.iter().map(Self::from).collect()),
            Json::Object(members) => {
                Self::Map(members.iter().map(|(key, it)| (key.clone(), it.into())).collect())
            }
            other => Self::Bare(other.to_string()),
        }
    }
}

/// `key: value`, at the top of a document.
pub fn section(key: &str, value: &Yaml) -> String {
    let mut out = format!("{key}:");
    write(&mut out, value, "  ");
    out
}

/// Continues a line that ends in `:` or `-`. Further lines start with `indent`.
fn write(out: &mut String, value: &Yaml, indent: &str) {
    let deeper = format!("{indent}  ");
    match value {
        Yaml::Bare(text) => out.extend([" ", text, "\n"]),
        Yaml::Text(text) if fits_a_block(text) => {
            let is_indented = text.starts_with([' ', '\t', '\n']);
            out.extend([
                " ",
                tag(text),
                "|",
                if is_indented { "2" } else { "" },
                if text.ends_with('\n') { "\n" } else { "-\n" },
            ]);
            out.extend(
                text.lines()
                    .flat_map(|line| [if line.is_empty() { "" } else { indent }, line, "\n"]),
            );
        }
        Yaml::Text(text) => out.extend([" ", &inline(text), "\n"]),
        Yaml::List(items) if items.is_empty() => out.push_str(" []\n"),
        Yaml::Map(entries) if entries.is_empty() => out.push_str(" {}\n"),
        Yaml::List(items) => {
            out.push('\n');
            for item in items {
                out.extend([indent, "-"]);
                write(out, item, &deeper);
            }
        }
        Yaml::Map(entries) => {
            let first = if out.ends_with('-') { " ".to_owned() } else { format!("\n{indent}") };
            for (index, (key, value)) in entries.iter().enumerate() {
                out.extend([if index == 0 { &first } else { indent }, &inline(key), ":"]);
                write(out, value, &deeper);
            }
        }
    }
}

fn fits_a_block(text: &str) -> bool {
    let body = text.strip_suffix('\n').unwrap_or(text);
    let ends_in_content = body.chars().next_back().is_some_and(|last| !last.is_whitespace());
    text.contains('\n')
        && ends_in_content
        && text.chars().all(|c| matches!(c, '\n' | '\t') || is_printable(c))
}

fn inline(text: &str) -> String {
    let is_keyword = ["true", "false", "yes", "no", "on", "off", "null", "y", "n"]
        .iter()
        .any(|it| it.eq_ignore_ascii_case(text));
    let is_word = text.starts_with(|c: char| c.is_ascii_alphabetic())
        && text.chars().all(|c| c.is_ascii_alphanumeric() || "_-./".contains(c));
    if is_word && !is_keyword {
        return text.to_owned();
    }
    let escape = |c: char| match c {
        '"' | '\\' => format!("\\{c}"),
        '\n' => "\\n".into(),
        _ if is_printable(c) => c.into(),
        _ => format!("\\u{:04x}", u32::from(c)),
    };
    format!("{}\"{}\"", tag(text), text.chars().map(escape).collect::<String>())
}

fn tag(text: &str) -> &'static str {
    if is_template(text) { "!unsafe " } else { "" }
}

fn is_printable(c: char) -> bool {
    !c.is_control() && !matches!(c, '\u{2028}' | '\u{2029}' | '\u{feff}' | '\u{fffe}' | '\u{ffff}')
}
