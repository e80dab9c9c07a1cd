//! Text for people: counts, and text from a server or a file made unable to drive a terminal.

/// Such as `1 token` or `2 tokens`, for a noun whose plural ends in `s`.
pub fn counted(count: usize, noun: &str) -> String {
    counted_as(count, noun, &format!("{noun}s"))
}

/// Like [`counted`], with the plural spelt out.
pub fn counted_as(count: usize, one: &str, many: &str) -> String {
    format!("{count} {}", if count == 1 { one } else { many })
}

/// `text` with each control character, except line feeds and tabs, escaped in the form `\u001b`.
/// JSON uses the same escape, so JSON text keeps its meaning.
pub fn plain(text: &str) -> String {
    escape(text, |letter| is_control(letter) && !matches!(letter, '\n' | '\t'))
}

/// [`plain`], for a name within a line, which must not start a line of its own.
pub fn plain_line(text: &str) -> String {
    escape(text, is_control)
}

fn is_control(letter: char) -> bool {
    let reorders_text = matches!(letter, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    letter.is_control() || reorders_text
}

fn escape(text: &str, is_unsafe: impl Fn(char) -> bool) -> String {
    let mut escaped = String::with_capacity(text.len());
    for letter in text.chars() {
        if is_unsafe(letter) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(letter)));
        } else {
            escaped.push(letter);
        }
    }
    escaped
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn control_characters_are_spelt_out() {
        let text = "caf\u{e9}\x1b[2J\r\u{9b}\u{202e}\n";
        assert_eq!(plain(text), "caf\u{e9}\\u001b[2J\\u000d\\u009b\\u202e\n");
        assert_eq!(plain_line("a\nb"), "a\\u000ab");
    }
}
