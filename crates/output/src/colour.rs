//! Colour, for the words that a reader looks for first: verdicts, signs and labels.

pub use anstyle::AnsiColor;

/// `word` in bold colour. Printing drops the colour where no terminal shows it.
pub fn highlight(colour: AnsiColor, word: &str) -> String {
    let style = colour.on_default().bold();
    format!("{style}{word}{style:#}")
}

/// `text`, with colour on each of `marks` that is the first word of a line.
pub fn highlight_marks(text: &str, marks: &[(&str, AnsiColor)]) -> String {
    let mut coloured = String::with_capacity(text.len());
    for line in text.split_inclusive('\n') {
        let words = line.trim_start_matches(' ');
        let is_first = |mark: &str| words.strip_prefix(mark).is_some_and(|it| it.starts_with(' '));
        match marks.iter().find(|(mark, _)| is_first(mark)) {
            Some(&(mark, colour)) => coloured += &line.replacen(mark, &highlight(colour, mark), 1),
            None => coloured += line,
        }
    }
    coloured
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_first_word_is_a_mark() {
        let coloured = highlight_marks("  - a - b\n-c\nd - e", &[("-", AnsiColor::Red)]);
        assert_eq!(coloured, "  \x1b[1m\x1b[31m-\x1b[0m a - b\n-c\nd - e");
    }
}
