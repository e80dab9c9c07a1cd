//! Quoted strings and their escapes.

use std::str::Chars;

use super::token::Spelling;
use crate::RuleProblem;

/// Reads the string that `source` starts with. Returns its value and its length in `source`.
pub fn read(source: &str, spelling: Spelling, line: usize) -> Result<(String, usize), RuleProblem> {
    let mut rest = source.chars();
    rest.next();
    // Bytes, because `\x` and octal escapes can spell a character piece by piece.
    let mut value = Vec::new();
    loop {
        match rest.next() {
            None | Some('\n') => {
                return Err(RuleProblem::refused(
                    line,
                    "this string never ends",
                    "Close it with `\"`.",
                ));
            }
            Some('"') => {
                return Ok((
                    String::from_utf8_lossy(&value).into_owned(),
                    source.len() - rest.as_str().len(),
                ));
            }
            Some('\\') => escape(&mut rest, &mut value).ok_or_else(|| {
                RuleProblem::refused(
                    line,
                    "an unknown escape in a string",
                    "Write a backslash as `\\\\`.",
                )
            })?,
            Some('$') if spelling == Spelling::Hcl && rest.as_str().starts_with('{') => {
                value.push(b'$');
                interpolation(&mut rest, &mut value).ok_or_else(|| {
                    RuleProblem::refused(
                        line,
                        "`${` is never closed",
                        "Close it with `}`, or write `$\\u007b`.",
                    )
                })?;
            }
            Some(character) => push(&mut value, character),
        }
    }
}

/// Consul substitutes nothing, but keeps `${…}` letter for letter, quotes and backslashes included.
fn interpolation(rest: &mut Chars<'_>, value: &mut Vec<u8>) -> Option<()> {
    let mut open = 0_usize;
    loop {
        let character = rest.next()?;
        push(value, character);
        match character {
            '{' => open += 1,
            '}' if open == 1 => return Some(()),
            '}' => open -= 1,
            '\\' => {
                escape(&mut rest.clone(), &mut Vec::new())?;
                push(value, rest.next()?);
            }
            _ => {}
        }
    }
}

fn escape(rest: &mut Chars<'_>, value: &mut Vec<u8>) -> Option<()> {
    if rest.as_str().starts_with(|c: char| c.is_digit(8)) {
        value.push(u8::try_from(digits(rest, 3, 8)?).ok()?);
        return Some(());
    }
    match rest.next()? {
        'x' => value.push(u8::try_from(digits(rest, 2, 16)?).ok()?),
        'u' => {
            push(value, char::from_u32(digits(rest, 4, 16)?).unwrap_or(char::REPLACEMENT_CHARACTER))
        }
        'U' => push(value, char::from_u32(digits(rest, 8, 16)?)?),
        letter => {
            let index = "abfnrtv\\\"".find(letter)?;
            value.push(*b"\x07\x08\x0c\n\r\t\x0b\\\"".get(index)?);
        }
    }
    Some(())
}

fn digits(rest: &mut Chars<'_>, count: usize, radix: u32) -> Option<u32> {
    (0..count).try_fold(0, |number, _| Some(number * radix + rest.next()?.to_digit(radix)?))
}

fn push(value: &mut Vec<u8>, character: char) {
    value.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
}
