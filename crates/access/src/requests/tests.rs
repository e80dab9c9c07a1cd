use fastrand::Rng;

use super::*;

fn path() -> Dimension {
    Dimension::text("path", &Pattern::fixed("/[a-z/?]*"))
}

fn prefix(text: &str) -> Requests {
    path().holding_before(b'?', Text::Prefix(text.into()))
}

fn matching(expression: &str) -> Requests {
    path().holding_before(b'?', Text::Matching(Pattern::parse(expression).unwrap()))
}

fn example_path(set: &Requests) -> Option<Value> {
    set.example().unwrap().map(|it| it.get(&path()).unwrap().clone())
}

#[test]
fn a_difference_gives_its_shortest_member() {
    for (wide, narrow, expected) in [
        (prefix("/a"), matching("/a.*"), None),
        (matching("/a.*"), prefix("/a"), None),
        (prefix("/a"), prefix("/a/"), Some("/a")),
        (matching("/(ab)+"), matching("/ab"), Some("/abab")),
        (matching("/a|/b"), prefix("/a").or(&prefix("/b")), None),
        (prefix("/a?"), Requests::none(), None),
        (matching("/a"), path().holding(Text::Exactly("/a".into())), Some("/a?")),
    ] {
        assert_eq!(example_path(&wide.without(&narrow)), expected.map(|it| Value::Text(it.into())));
    }
}

#[test]
fn doubts_bound_a_set_and_cancel_when_they_are_shared() {
    let set = prefix("/a").or(&Requests::unread("a hidden rule").and(&prefix("/b")));
    assert_eq!(set.surely(), prefix("/a"));
    assert_eq!(set.as_read(), prefix("/a"));
    assert_eq!(set.possibly(), prefix("/a").or(&prefix("/b")));
    let respelt = matching("/a.*").or(&prefix("/b").and(&Requests::unread("a hidden rule")));
    assert_eq!(respelt.without(&set).is_empty(), Ok(true));
    let example = set.without(&prefix("/a")).example().unwrap().unwrap();
    assert_eq!(example.suppositions().collect::<Vec<_>>(), ["a hidden rule"]);
}

#[test]
fn a_search_that_would_explode_gives_up() {
    let set = matching("/.*a.{24}").without(&matching("/.*a.{23}."));
    assert_eq!(set.is_empty(), Err(TooComplex));
    assert_eq!(set.given(&path(), &Value::Text("/a".into())), Ok(Requests::none()));
}

#[test]
fn hundreds_of_rules_are_compared_within_the_budget() {
    let name = |number: u32| -> String {
        number.to_string().bytes().map(|digit| char::from(digit - b'0' + b'a')).collect()
    };
    let rule = |number| (prefix(&format!("/{}/", name(number))), Requests::when(number % 2 == 0));
    let mut rules: Vec<_> = (0..300).map(rule).collect();
    let forwards = Requests::taken_by_first_match(&rules);
    rules.reverse();
    assert_eq!(Requests::taken_by_first_match(&rules).without(&forwards).is_empty(), Ok(true));
}

fn random_set(random: &mut Rng, depth: u32) -> Requests {
    match random.u8(..if depth == 0 { 4 } else { 7 }) {
        0 => prefix(["/a", "/ab", "/b/", "/"][random.usize(..4)]),
        1 => matching(["/a+", "/.b", "/(a|b)/?", ".*/a"][random.usize(..4)]),
        2 => Dimension::number("port", 3).within(random.u32(..2)..=random.u32(1..4)),
        3 => Dimension::flag("token").raised(),
        4 => random_set(random, depth - 1).and(&random_set(random, depth - 1)),
        5 => random_set(random, depth - 1).or(&random_set(random, depth - 1)),
        _ => random_set(random, depth - 1).without(&random_set(random, depth - 1)),
    }
}

#[test]
fn the_search_agrees_with_trying_every_short_request() {
    let dimensions = [path(), Dimension::number("port", 3), Dimension::flag("token")];
    let holds = |set: &Requests, request: [Value; 3]| {
        let values = dimensions.iter().zip(request);
        values.fold(set.clone(), |set, (dimension, it)| set.given(dimension, &it).unwrap())
    };
    let letters = ["", "a", "b", "/"];
    let paths: BTreeSet<_> = (0..64)
        .map(|n| ["/", letters[n % 4], letters[n / 4 % 4], letters[n / 16]].concat())
        .collect();
    let (mut random, mut empty) = (Rng::with_seed(1), 0);
    for _ in 0..150 {
        let set = random_set(&mut random, 2).without(&random_set(&mut random, 2));
        if let Some(example) = set.example().unwrap() {
            let mut request = [Value::Text("/".into()), Value::Number(0), Value::Flag(false)];
            for (value, dimension) in request.iter_mut().zip(&dimensions) {
                *value = example.get(dimension).unwrap_or(value).clone();
            }
            assert_eq!(holds(&set, request), Requests::all(), "{example:?} is not in {set:?}");
            continue;
        }
        empty += 1;
        for (path, rest) in paths.iter().flat_map(|path| (0..8).map(move |it| (path, it))) {
            let request =
                [Value::Text(path.clone()), Value::Number(rest / 2), Value::Flag(rest % 2 == 1)];
            assert_eq!(holds(&set, request), Requests::none(), "{path} is in {set:?}");
        }
    }
    assert!((15..135).contains(&empty), "{empty} sets were empty");
}
