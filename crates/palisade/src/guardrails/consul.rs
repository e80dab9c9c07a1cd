//! The keys of a guardrail on Consul's intentions.

use anyhow::{Result, ensure};
use palisade_access::Requests;
use palisade_access::guardrails::{Demand, Role};
use palisade_acl::yaml::Fields;
use palisade_consul::access::{Mark, Member, PathTest, with_methods};

use super::file::{Vocabulary, unknown_form, words_of};
use super::groups::Form;

type MakeTest = fn(String) -> PathTest;

const PATH_KEYS: [(&str, MakeTest); 3] =
    [("path", PathTest::Exact), ("path_prefix", PathTest::Prefix), ("path_regex", PathTest::Regex)];

pub struct Consul(Requests);

impl Vocabulary for Consul {
    type Member = Member;
    const HAS_CALLS: bool = true;

    fn read(fields: &mut Fields, demand: Option<Demand>) -> Self {
        let methods = words_of(fields, "method");
        let is_method = |word: &String| {
            word.starts_with(char::is_alphabetic)
                && word.chars().all(|it| it.is_ascii_alphabetic() || it == '-')
        };
        if !methods.iter().all(is_method) {
            fields.error(
                "method",
                "`method` is not an HTTP method",
                "Write such as POST, or [GET, HEAD].",
            );
        }
        let forbids = matches!(demand, Some(Demand::Never | Demand::Only));
        let counts_respellings = forbids && fields.flag("literal_path") != Some(true);
        let mut paths = Vec::new();
        for (key, test) in PATH_KEYS {
            for text in words_of(fields, key) {
                let is_plain_path = text.starts_with('/') && !text.contains(['?', '#', '*', ' ']);
                if key != "path_regex" && !is_plain_path {
                    let fix = "Start it with /, and leave out any query. For a pattern, use `path_regex`.";
                    fields.error(key, format!("`{key}` is not a plain path"), fix);
                }
                let test = test(text);
                match test.literally() {
                    Some(requests) => paths.push(requests),
                    None => fields.error(
                        key,
                        format!("`{key}` is not a regular expression"),
                        "Write it as for RE2.",
                    ),
                }
                if counts_respellings {
                    paths.push(test.respelt());
                }
            }
        }
        let paths = if paths.is_empty() { Requests::all() } else { Requests::union_of(paths) };
        Self(if methods.is_empty() { paths } else { with_methods(&methods).and(&paths) })
    }

    fn requests(&self) -> Requests {
        self.0.clone()
    }

    fn member(&self, form: &Form, role: Role) -> Result<Member> {
        match form {
            Form::Plain(name) => {
                ensure!(
                    !name.contains('='),
                    "labels are Illumio's; give the guardrail `system: illumio`"
                );
                ensure!(
                    !name.contains([',', ' ']),
                    "put several services in a list, as in `[web, api]`"
                );
                Member::parse(name)
            }
            Form::Keyed { key, value } if key == "service" => Member::parse(value),
            Form::Keyed { key, value } if key == "tag" => {
                ensure!(!value.contains('*'), "a tag cannot have a *; list the tags");
                Ok(Member::Marked([Mark::Tag(value.clone())].into()))
            }
            Form::Keyed { key, value } if key == "without" && value == "mtls" => {
                ensure!(role == Role::Caller, "only a caller can be without mTLS");
                Ok(Member::WithoutMtls)
            }
            Form::Pairs { key, pairs } if key == "meta" => {
                let is_single = pairs.windows(2).all(|it| it[0].0 != it[1].0);
                ensure!(
                    is_single && !pairs.iter().any(|it| it.1.contains('*')),
                    "give each value a member of its own, without a *"
                );
                Ok(Member::Marked(
                    pairs.iter().cloned().map(|(key, value)| Mark::Meta { key, value }).collect(),
                ))
            }
            _ => Err(unknown_form(
                form,
                &["service", "tag", "meta", "without"],
                "a name, `{tag: TAG}`, `{meta: {KEY: VALUE}}` or `{without: mtls}`, or give the guardrail its `system`",
            )),
        }
    }
}
