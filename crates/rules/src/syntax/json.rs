//! The JSON spelling. A JSON library will not do: Consul keeps repeated keys, allows a trailing
//! comma, and takes a missing comma for the end of the object, dropping what follows.

use super::token::{Spelling, Token, Tokens};
use super::{Item, Value, deeper};
use crate::{MAX_BYTES, RuleProblem};

pub fn parse(text: &str, findings: &mut Vec<RuleProblem>) -> Result<Vec<Item>, RuleProblem> {
    let tokens = Tokens::new(text, Spelling::Json)?;
    let mut parser = Parser { tokens, findings, label_bytes_left: 4 * MAX_BYTES };
    if !parser.tokens.eat('{')? {
        let found = parser.tokens.next()?;
        return Err(parser.tokens.unexpected(&found, "`{`"));
    }
    let members = parser.members(1)?;
    if parser.findings.is_empty() && parser.tokens.next() != Ok(Token::End) {
        let problem = "Consul ignores everything after the first JSON object";
        parser.findings.push(RuleProblem::ignored(
            parser.tokens.line,
            problem,
            "Put all rules in one object.",
        ));
    }
    parser.as_blocks(members)
}

struct Parser<'a> {
    tokens: Tokens<'a>,
    findings: &'a mut Vec<RuleProblem>,
    /// A budget. Unfolding copies a name into each member below it, which could otherwise grow
    /// without bound.
    label_bytes_left: usize,
}

impl Parser<'_> {
    fn members(&mut self, depth: usize) -> Result<Vec<Item>, RuleProblem> {
        let mut members = Vec::new();
        let is_complete = loop {
            let name = match self.tokens.next()? {
                Token::Quoted(name) => name,
                end @ (Token::Mark('}') | Token::End) => break end != Token::End,
                other => return Err(self.tokens.unexpected(&other, "a name in double quotes")),
            };
            match self.member(name, depth) {
                Ok(Some(member)) => members.push(member),
                Err(refusal) if !self.tokens.at_closing_brace => return Err(refusal),
                _ => break false,
            }
            match self.tokens.next()? {
                Token::Mark(',') => {}
                stray @ Token::Word(_) => return Err(self.tokens.unexpected(&stray, "`,` or `}`")),
                stray @ Token::Mark(mark) if !"{}[]:.".contains(mark) => {
                    return Err(self.tokens.unexpected(&stray, "`,` or `}`"));
                }
                other => break other == Token::Mark('}'),
            }
        };
        if !is_complete && self.findings.is_empty() {
            let problem =
                "this is not valid JSON, and Consul ignores or misplaces the rules that follow";
            let fix = "Look for a missing `,` or `}` just before.";
            self.findings.push(RuleProblem::ignored(self.tokens.line, problem, fix));
        }
        Ok(members)
    }

    /// `None` if the text ends before the value.
    fn member(&mut self, name: String, depth: usize) -> Result<Option<Item>, RuleProblem> {
        let line = self.tokens.line;
        let mut labels = Vec::new();
        let start = loop {
            match self.tokens.next()? {
                Token::Quoted(label) => labels.push(label),
                Token::Mark(':') => break self.tokens.next()?,
                Token::End => break Token::End,
                other => return Err(self.tokens.unexpected(&other, "`:`")),
            }
        };
        if start == Token::End {
            return Ok(None);
        }
        Ok(Some(Item { name, labels, value: self.value(start, depth)?, line }))
    }

    fn value(&mut self, start: Token, depth: usize) -> Result<Value, RuleProblem> {
        let line = self.tokens.line;
        match start {
            Token::Quoted(text) => Ok(Value::Text(text)),
            Token::Word(word) if word == "null" => Ok(Value::Text(String::new())),
            Token::Bare(text) => Ok(Value::Bare(text)),
            Token::Mark('{') => self.members(deeper(depth, line)?).map(Value::Block),
            Token::Mark('[') => {
                let (mut values, depth) = (Vec::new(), deeper(depth, line)?);
                loop {
                    match self.tokens.next()? {
                        Token::Mark(']') => return Ok(Value::List(values)),
                        // Consul has no nested lists: the first `]` closes them all.
                        Token::Mark(',' | '[') => {}
                        start => values.push(self.value(start, depth)?),
                    }
                }
            }
            other => Err(self.tokens.unexpected(&other, "a JSON value")),
        }
    }

    fn as_blocks(&mut self, members: Vec<Item>) -> Result<Vec<Item>, RuleProblem> {
        let mut items = Vec::new();
        for member in members {
            self.unfold(member, &mut items)?;
        }
        Ok(items)
    }

    /// Turns `"key": {"a": {…}}` into `key "a" {…}`, and a list of objects into repeated blocks.
    fn unfold(&mut self, item: Item, items: &mut Vec<Item>) -> Result<(), RuleProblem> {
        let Item { name, labels, value, line } = item;
        let size = name.len() + labels.iter().map(String::len).sum::<usize>();
        self.label_bytes_left = self.label_bytes_left.checked_sub(size).ok_or_else(|| {
            RuleProblem::refused(
                line,
                "the names in these rules are too long",
                "Split them into several policies.",
            )
        })?;
        let is_block = |value: &Value| matches!(value, Value::Block(_));
        match value {
            Value::List(values) if !values.is_empty() && values.iter().all(is_block) => {
                for value in values {
                    self.unfold(
                        Item { name: name.clone(), labels: labels.clone(), value, line },
                        items,
                    )?;
                }
            }
            Value::Block(members)
                if !members.is_empty() && members.iter().all(|m| is_block(&m.value)) =>
            {
                for member in members {
                    let labels =
                        labels.iter().cloned().chain([member.name]).chain(member.labels).collect();
                    self.unfold(Item { name: name.clone(), labels, ..member }, items)?;
                }
            }
            Value::Block(members) => {
                items.push(Item {
                    name,
                    labels,
                    value: Value::Block(self.as_blocks(members)?),
                    line,
                });
            }
            value => items.push(Item { name, labels, value, line }),
        }
        Ok(())
    }
}
