//! Telling a path in a pod from a local one.

#[derive(Debug, PartialEq)]
pub struct Remote<'a> {
    pub namespace: Option<&'a str>,
    pub pod: &'a str,
    pub path: &'a str,
}

/// Reads `[NAMESPACE/]POD:PATH`; none for a local path.
///
/// A local path with a colon in it has to start with `.` or `/`, as for scp.
pub fn remote(text: &str) -> Option<Remote<'_>> {
    let (place, path) = text.split_once(':')?;
    if place.is_empty() || place.starts_with(['.', '/']) {
        return None;
    }
    let path = if path.is_empty() { "." } else { path };
    let remote = match place.split_once('/') {
        Some((namespace, pod)) => Remote {
            namespace: Some(namespace),
            pod,
            path,
        },
        None => Remote {
            namespace: None,
            pod: place,
            path,
        },
    };
    Some(remote)
}

#[cfg(test)]
mod tests {
    use super::*;
    use proptest::prelude::*;

    #[test]
    fn a_side_is_remote_only_if_it_starts_with_a_name() {
        assert_eq!(
            remote("etl/app:/a:b"),
            Some(Remote {
                namespace: Some("etl"),
                pod: "app",
                path: "/a:b"
            })
        );
        assert_eq!(
            remote("app:"),
            Some(Remote {
                namespace: None,
                pod: "app",
                path: "."
            })
        );
        assert_eq!(
            ["file", "./a:b", "/a:b", ":a"].map(remote),
            [None, None, None, None]
        );
    }

    proptest! {
        #[test]
        fn a_remote_path_comes_through_whole(pod in "[a-z][a-z0-9.-]{0,9}", path in r"[:/.a ]{1,9}|\PC{1,20}") {
            let text = format!("{pod}:{path}");
            prop_assert_eq!(remote(&text), Some(Remote { namespace: None, pod: &pod, path: &path }));
            let local = format!("./{text}");
            prop_assert!(remote(&local).is_none());
        }
    }
}
