//! The HCL spelling. Unlike in HCL 2, line breaks mean nothing and commas are optional.

use super::token::{Spelling, Token, Tokens};
use super::{Item, Value, deeper};
use crate::RuleProblem;

pub fn parse(text: &str, findings: &mut Vec<RuleProblem>) -> Result<Vec<Item>, RuleProblem> {
    Parser { tokens: Tokens::new(text, Spelling::Hcl)?, findings }.items(None, 0)
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    findings: &'a mut Vec<RuleProblem>,
}

impl Parser<'_> {
    /// Reads to the end of the block opened on line `opened`, or else of the text.
    fn items(&mut self, opened: Option<usize>, depth: usize) -> Result<Vec<Item>, RuleProblem> {
        let mut items = Vec::new();
        loop {
            match (self.tokens.next()?, opened) {
                (Token::End, None) | (Token::Mark('}'), Some(_)) => return Ok(items),
                (Token::End, Some(line)) => {
                    return Err(RuleProblem::refused(
                        line,
                        "this block never ends",
                        "Close it with `}`.",
                    ));
                }
                (Token::Word(name) | Token::Quoted(name), _) => {
                    items.extend(self.item(name, depth)?)
                }
                (other, _) => return Err(self.tokens.unexpected(&other, "a name")),
            }
            self.tokens.eat(',')?;
        }
    }

    fn item(&mut self, name: String, depth: usize) -> Result<Option<Item>, RuleProblem> {
        let line = self.tokens.line;
        let mut labels = Vec::new();
        let start = loop {
            match self.tokens.next()? {
                Token::Word(label) | Token::Quoted(label) => labels.push(label),
                Token::Mark('=') if labels.is_empty() => break self.tokens.next()?,
                brace @ Token::Mark('{') => break brace,
                other if labels.is_empty() => {
                    return Err(self.tokens.unexpected(&other, "`=` or `{`"));
                }
                other => return Err(self.tokens.unexpected(&other, "`{`")),
            }
        };
        // Consul drops the item when the text ends here, or when a stray `}` precedes the block's own.
        if start == Token::End
            || (start == Token::Mark('}') && depth > 0 && self.tokens.is_next('}')?)
        {
            let problem = format!("`{name}` has no value, so Consul ignores it");
            self.findings.push(RuleProblem::ignored(line, problem, "Add a level after the `=`."));
            return Ok(None);
        }
        Ok(Some(Item { name, labels, value: self.value(start, depth)?, line }))
    }

    fn value(&mut self, start: Token, depth: usize) -> Result<Value, RuleProblem> {
        let line = self.tokens.line;
        match start {
            Token::Quoted(text) | Token::Heredoc(text) => Ok(Value::Text(text)),
            Token::Bare(text) => Ok(Value::Bare(text)),
            Token::Mark('{') => self.items(Some(line), deeper(depth, line)?).map(Value::Block),
            Token::Mark('[') => self.list(deeper(depth, line)?).map(Value::List),
            other => Err(self.tokens.unexpected(&other, "a value in double quotes")),
        }
    }

    fn list(&mut self, depth: usize) -> Result<Vec<Value>, RuleProblem> {
        let mut values = Vec::new();
        let mut separated = true;
        loop {
            match self.tokens.next()? {
                Token::Mark(']') => return Ok(values),
                Token::Mark(',') => separated = true,
                start if separated => {
                    separated = start == Token::Mark('[');
                    values.push(self.value(start, depth)?);
                }
                other => return Err(self.tokens.unexpected(&other, "`,` or `]`")),
            }
        }
    }
}
