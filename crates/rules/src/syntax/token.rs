//! Splits a text into tokens.

use super::{RESERVED, string};
use crate::RuleProblem;

#[derive(Debug, PartialEq)]
pub enum Token {
    Word(String),
    Quoted(String),
    Heredoc(String),
    /// A number or a boolean, as written.
    Bare(String),
    Mark(char),
    End,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Spelling {
    Hcl,
    Json,
}

pub struct Tokens<'a> {
    rest: &'a str,
    spelling: Spelling,
    /// The line on which the last token ended.
    pub line: usize,
    /// Whether the last token was `}`. Consul forgives some errors there, and drops the item.
    pub at_closing_brace: bool,
}

impl<'a> Tokens<'a> {
    pub fn new(text: &'a str, spelling: Spelling) -> Result<Self, RuleProblem> {
        let tokens = Self { rest: text, spelling, line: 1, at_closing_brace: false };
        match text.split('\n').position(|line| line.contains(['\0', RESERVED])) {
            Some(index) => {
                Err(RuleProblem::refused(index + 1, "a NUL or U+E123 character", "Remove it."))
            }
            None => Ok(tokens),
        }
    }

    pub fn next(&mut self) -> Result<Token, RuleProblem> {
        self.at_closing_brace = false;
        self.skip_blanks()?;
        self.at_closing_brace = self.rest.starts_with('}');
        let mut characters = self.rest.chars();
        let Some(first) = characters.next() else { return Ok(Token::End) };
        let digit_follows = characters.next().is_some_and(|c| c.is_ascii_digit());
        if first == '"' {
            let (text, length) = string::read(self.rest, self.spelling, self.line)?;
            self.take(length);
            Ok(Token::Quoted(text))
        } else if self.rest.starts_with("<<") && self.spelling == Spelling::Hcl {
            self.heredoc()
        } else if first.is_alphabetic() || first == '_' {
            let word = self.take_while(|c| c.is_alphanumeric() || "_-.".contains(c)).to_owned();
            Ok(if word == "true" || word == "false" {
                Token::Bare(word)
            } else {
                Token::Word(word)
            })
        } else if first.is_ascii_digit() || ("-.".contains(first) && digit_follows) {
            Ok(Token::Bare(self.number()))
        } else {
            self.take(first.len_utf8());
            Ok(Token::Mark(first))
        }
    }

    pub fn is_next(&mut self, mark: char) -> Result<bool, RuleProblem> {
        self.skip_blanks()?;
        Ok(self.rest.starts_with(mark))
    }

    /// Takes the next token if it is `mark`.
    pub fn eat(&mut self, mark: char) -> Result<bool, RuleProblem> {
        let found = self.is_next(mark)?;
        if found {
            self.take(mark.len_utf8());
        }
        Ok(found)
    }

    /// The error for finding `found` where `expected` should be.
    pub fn unexpected(&self, found: &Token, expected: &str) -> RuleProblem {
        let general = format!("Write {expected} here.");
        let (found, fix) = match found {
            Token::Word(word) => (format!("the bare word `{word}`"), general),
            Token::Quoted(_) | Token::Heredoc(_) => ("a string".into(), general),
            Token::Bare(text) => (format!("`{text}`"), general),
            Token::Mark('\u{feff}') => {
                ("a byte order mark".into(), "Save the rules without one.".into())
            }
            Token::Mark(mark @ ('\'' | '‘' | '’' | '“' | '”')) => {
                (format!("`{mark}`"), "Use straight double quotes.".into())
            }
            Token::Mark(mark) if mark.is_ascii_graphic() => (format!("`{mark}`"), general),
            Token::Mark(mark) => (format!("the character U+{:04X}", u32::from(*mark)), general),
            Token::End => ("the end of the rules".into(), general),
        };
        RuleProblem::refused(self.line, format!("expected {expected}, found {found}"), fix)
    }

    fn skip_blanks(&mut self) -> Result<(), RuleProblem> {
        loop {
            self.take_while(|c| " \t\r\n".contains(c));
            if self.spelling == Spelling::Json {
                return Ok(());
            } else if self.rest.starts_with('#') || self.rest.starts_with("//") {
                self.take_while(|c| c != '\n');
            } else if let Some(comment) = self.rest.strip_prefix("/*") {
                let unclosed = || {
                    RuleProblem::refused(
                        self.line,
                        "this comment never ends",
                        "Close it with `*/`.",
                    )
                };
                let length = comment.find("*/").ok_or_else(unclosed)?;
                self.take(length + "/**/".len());
            } else {
                return Ok(());
            }
        }
    }

    fn number(&mut self) -> String {
        let is_digit = |c: char| c.is_ascii_digit();
        let mut number = self.take_any(&["-"]).to_owned();
        if self.rest.starts_with("0x") || self.rest.starts_with("0X") {
            return number + self.take(2) + self.take_while(|c| c.is_ascii_hexdigit());
        }
        number += self.take_while(is_digit);
        for marks in [&["."][..], &["e+", "e-", "E+", "E-", "e", "E"]] {
            let mark = self.take_any(marks);
            if !mark.is_empty() {
                number = number + mark + self.take_while(is_digit);
            }
        }
        number
    }

    fn heredoc(&mut self) -> Result<Token, RuleProblem> {
        let line = self.line;
        self.take_any(&["<<-", "<<"]);
        let marker = self.take_while(|c| c.is_alphanumeric() || c == '_');
        if marker.is_empty() || self.take_any(&["\r\n", "\n"]).is_empty() {
            return Err(RuleProblem::refused(
                line,
                "a malformed heredoc",
                "Write `<<EOF`, then a line break.",
            ));
        }
        let mut text = String::new();
        loop {
            let content = self.take_while(|c| c != '\n').trim_end_matches('\r');
            if self.take_any(&["\n"]).is_empty() {
                let fix = format!("End it with `{marker}` and a line break.");
                return Err(RuleProblem::refused(line, "this heredoc never ends", fix));
            }
            if content.trim_start() == marker {
                return Ok(Token::Heredoc(text));
            }
            text.extend([content, "\n"]);
        }
    }

    fn take_any(&mut self, starts: &[&str]) -> &'a str {
        self.take(
            starts
                .iter()
                .find(|start| self.rest.starts_with(**start))
                .map_or(0, |start| start.len()),
        )
    }

    fn take_while(&mut self, belongs: impl Fn(char) -> bool) -> &'a str {
        self.take(self.rest.find(|c| !belongs(c)).unwrap_or(self.rest.len()))
    }

    fn take(&mut self, length: usize) -> &'a str {
        let (taken, rest) = self.rest.split_at_checked(length).unwrap_or((self.rest, ""));
        self.rest = rest;
        self.line += taken.matches('\n').count();
        taken
    }
}
