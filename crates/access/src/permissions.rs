//! Comparing L7 permissions.

use palisade_consul::mesh::intentions::Permission;
use palisade_model::Model;

/// True only where it is certain: `new` has every deny of `old` at least as early, and each of its
/// allows lies within one of `old`'s.
pub fn allows_no_more(mut old: &[Permission], mut new: &[Permission]) -> bool {
    let allows = |permission: &Permission| permission.action == "allow";
    let mut added_denies = Vec::new();
    loop {
        (old, new) = match (old, new) {
            ([], []) => return true,
            ([a, old @ ..], [b, new @ ..])
                if a.to_api() == b.to_api() || (allows(a) && lies_within(b, a)) =>
            {
                (old, new)
            }
            (_, [added, new @ ..]) if !allows(added) => {
                added_denies.push(added.to_api());
                (old, new)
            }
            ([dropped, old @ ..], _)
                if allows(dropped) || added_denies.contains(&dropped.to_api()) =>
            {
                (old, new)
            }
            _ => return false,
        };
    }
}

/// The numbers of a permission that no request reaches, and of the earlier one that takes them all.
pub fn unreachable(permissions: &[Permission]) -> Option<(usize, usize)> {
    (1..).zip(permissions).find_map(|(number, permission)| {
        let takes = |earlier: &Permission| {
            lies_within(
                &Permission { action: earlier.action.clone(), ..permission.clone() },
                earlier,
            )
        };
        Some((number, permissions.iter().take(number - 1).position(takes)? + 1))
    })
}

/// Whether they differ only by a longer path or fewer methods.
fn lies_within(inner: &Permission, outer: &Permission) -> bool {
    let (Some(narrow), Some(wide)) = (&inner.http, &outer.http) else { return false };
    let mut widened = narrow.clone();
    if wide.methods.is_empty()
        || (!narrow.methods.is_empty() && narrow.methods.iter().all(|it| wide.methods.contains(it)))
    {
        widened.methods.clone_from(&wide.methods);
    }
    if [&narrow.path_exact, &narrow.path_prefix].iter().any(|it| it.starts_with(&wide.path_prefix))
        && wide.path_exact.is_empty()
    {
        widened.path_exact.clear();
        widened.path_prefix.clone_from(&wide.path_prefix);
    }
    Permission { http: Some(widened), ..inner.clone() }.to_api() == outer.to_api()
}

#[cfg(test)]
mod tests {
    use palisade_consul::mesh::intentions::HttpPermission;

    use super::*;

    /// Each is `action prefix [method]`.
    fn permissions(texts: &[&str]) -> Vec<Permission> {
        let parse = |text: &&str| {
            let mut words = text.split(' ').map(String::from);
            let (action, path_prefix) = (words.next().unwrap(), words.next().unwrap());
            let http =
                HttpPermission { path_prefix, methods: words.collect(), ..Default::default() };
            Permission { action, http: Some(http), jwt: None }
        };
        texts.iter().map(parse).collect()
    }

    #[test]
    fn a_permission_behind_a_wider_one_is_found() {
        assert_eq!(
            unreachable(&permissions(&["deny /b", "allow /a", "deny /a/x GET"])),
            Some((3, 2))
        );
        assert_eq!(unreachable(&permissions(&["deny /a/x", "allow /a"])), None);
    }

    #[test]
    fn narrowing_is_told_from_widening() {
        for (wide, narrow) in [
            (&["allow /a", "allow /b"][..], &["allow /b"][..]),
            (&["allow /a"], &["deny /a/x", "allow /a"]),
            (&["allow /a"], &["allow /a/x GET"]),
            (&["allow /a GET PUT"], &["allow /a GET"]),
            (&["allow /a", "deny /a/x"], &["deny /a/x", "allow /a"]),
        ] {
            let (wide_list, narrow_list) = (permissions(wide), permissions(narrow));
            assert!(allows_no_more(&wide_list, &narrow_list), "{wide:?} to {narrow:?}");
            assert!(!allows_no_more(&narrow_list, &wide_list), "{narrow:?} to {wide:?}");
        }
    }
}
