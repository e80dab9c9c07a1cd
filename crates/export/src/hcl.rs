//! HCL text, laid out as `terraform fmt` would.

use std::fmt::Write;

use palisade_model::Value;

const LONGEST_INLINE_LIST: usize = 60;
const HEREDOC_END: &str = "EOT";

/// The inside of a block or an object.
#[derive(Default)]
pub struct Body {
    one_liners: Vec<(String, String)>,
    /// Longer attributes, and blocks.
    paragraphs: Vec<String>,
}

impl Body {
    pub fn attribute(&mut self, name: &str, expression: String) {
        if expression.contains('\n') {
            self.paragraphs.push(format!("{name} = {expression}"));
        } else {
            self.one_liners.push((name.to_owned(), expression));
        }
    }

    pub fn block(&mut self, name: &str, body: &Self) {
        self.paragraphs.push(format!("{name} {}", body.braced()));
    }

    pub fn braced(&self) -> String {
        let width = self.one_liners.iter().map(|(name, _)| name.chars().count()).max().unwrap_or(0);
        let lines: Vec<_> =
            self.one_liners.iter().map(|(name, it)| format!("{name:width$} = {it}")).collect();
        let first = Some(lines.join("\n")).filter(|it| !it.is_empty());
        let parts: Vec<_> = first.iter().chain(&self.paragraphs).map(String::as_str).collect();
        if parts.is_empty() {
            "{}".into()
        } else {
            format!("{{\n{}}}", indented(&parts.join("\n\n")))
        }
    }
}

/// A value as an HCL expression. Each string in it is written by `string`.
pub fn expression(value: &Value, string: &dyn Fn(&str) -> String) -> String {
    match value {
        Value::String(text) => string(text),
        Value::List(items) => {
            let items: Vec<_> = items.iter().map(|item| expression(item, string)).collect();
            let inline = items.join(", ");
            if inline.len() <= LONGEST_INLINE_LIST && !inline.contains('\n') {
                return format!("[{inline}]");
            }
            format!("[\n{}]", indented(&(items.join(",\n") + ",")))
        }
        Value::Map(entries) => {
            let mut body = Body::default();
            for (name, item) in entries {
                body.attribute(&key(name), expression(item, string));
            }
            body.braced()
        }
        _ => value.to_json().to_string(),
    }
}

pub fn quoted(text: &str) -> String {
    let mut quoted = String::from('"');
    for letter in without_templates(text).chars() {
        match letter {
            '"' | '\\' | '\n' | '\r' | '\t' => quoted.extend(letter.escape_default()),
            _ if letter.is_control() => _ = write!(quoted, "\\u{:04x}", u32::from(letter)),
            _ => quoted.push(letter),
        }
    }
    quoted + "\""
}

/// The text as a heredoc, if Terraform would read that back as exactly this text.
pub fn heredoc(text: &str) -> Option<String> {
    let is_plain = |line: &str| line.is_empty() || !matches!(line.trim(), "" | HEREDOC_END);
    let survives = text.ends_with('\n')
        && text.starts_with(|it: char| it.is_ascii_graphic())
        && !text.contains(|it: char| it.is_control() && !matches!(it, '\n' | '\t'))
        && !text.contains(['$', '%'])
        && text.lines().all(is_plain);
    if !survives {
        return None;
    }
    Some(format!("<<-{HEREDOC_END}\n{}{HEREDOC_END}", indented(text)))
}

fn without_templates(text: &str) -> String {
    text.replace("${", "$${").replace("%{", "%%{")
}

fn key(name: &str) -> String {
    let is_bare = name.starts_with(|it: char| it.is_ascii_alphabetic())
        && name.chars().all(|it| it.is_ascii_alphanumeric() || it == '_')
        && !matches!(name, "for" | "null" | "true" | "false");
    if is_bare { name.to_owned() } else { quoted(name) }
}

fn indented(text: &str) -> String {
    text.lines().flat_map(|line| [if line.is_empty() { "" } else { "  " }, line, "\n"]).collect()
}
