//! Why a file or a value cannot be read, in the terms of whoever wrote it.

use granit_parser::ScanError;

#[derive(Clone, Copy, Debug)]
pub enum Unusable {
    Template,
    Vault,
    Tag,
}

impl Unusable {
    pub fn at(self, line: usize) -> Malformed {
        let (problem, fix) = self.explain();
        Malformed { line, text: format!("this is {problem}"), fix }
    }

    /// The problem and its remedy.
    pub fn explain(self) -> (&'static str, &'static str) {
        match self {
            Self::Template => (
                "an unrendered template, such as `{{ variable }}`",
                "Pass it through the Ansible module, which renders it, or tag it `!unsafe` if it is plain text.",
            ),
            Self::Vault => (
                "encrypted with Ansible Vault (`!vault`)",
                "Pass it through the Ansible module, which decrypts it, or use `{env: NAME}` or `{file: PATH}`.",
            ),
            Self::Tag => (
                "marked with a YAML tag that has no meaning here",
                "Remove the tag, or quote the value.",
            ),
        }
    }
}

/// Why a file cannot be read at all.
pub struct Malformed {
    pub line: usize,
    pub text: String,
    pub fix: &'static str,
}

impl Malformed {
    /// Explains a syntax error. The parser often notices a mistake one line late, so the line above
    /// is checked too.
    pub fn syntax(source: &str, error: &ScanError) -> Self {
        let line = error.marker().line();
        let nearby: Vec<_> = source.lines().take(line).skip(line.saturating_sub(2)).collect();
        let fix = if nearby.last().is_some_and(|text| is_template(text)) {
            return Unusable::Template.at(line);
        } else if nearby.iter().any(|text| text.contains('\u{a0}')) {
            "There is a no-break space (U+00A0) here or just above; make it a plain one."
        } else if nearby.iter().any(|text| text.starts_with("```")) {
            "Remove the Markdown fence around the text."
        } else if nearby.last().is_some_and(|text| [" *", "[*"].iter().any(|it| text.contains(it)))
        {
            "A value that starts with * is an alias. Put a pattern in quotes, as in \"*\"."
        } else {
            "Check the indentation (spaces, not tabs) and the quotes here and just above."
        };
        Self { line, text: format!("not valid YAML: {}", error.info()), fix }
    }
}

/// Whether Jinja would substitute something in `text`.
pub fn is_template(text: &str) -> bool {
    [("{{", "}}"), ("{%", "%}")]
        .iter()
        .any(|(open, close)| text.split_once(open).is_some_and(|(_, rest)| rest.contains(close)))
}
