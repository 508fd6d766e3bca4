//! No crate has a circle of imports among its modules, parent and child included.
//!
//! To break one, move what both sides need into a module that imports neither.
#![cfg(test)]

mod graph;
mod modules;

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::Value;

use crate::modules::Words;

#[test]
fn no_crate_has_a_circle_of_imports() {
    let roots = crate_roots();
    assert!(roots.iter().any(|root| root.ends_with("crds/src/lib.rs")));
    let mut report = String::new();
    for root in roots {
        let source_of = |place: &Words| module_source(root.parent().unwrap(), place);
        let modules = modules::read(&fs::read_to_string(&root).unwrap(), &source_of);
        for circle in graph::circles(&modules) {
            report += &format!("\n{}:\n  {}", root.display(), circle.join("\n  "));
        }
    }
    assert!(report.is_empty(), "circles of imports:{report}");
}

/// The root file of each library and binary in the workspace.
fn crate_roots() -> Vec<PathBuf> {
    let output = Command::new(env!("CARGO"))
        .args(["metadata", "--no-deps", "--offline", "--format-version=1"])
        .output()
        .unwrap();
    let metadata: Value = serde_json::from_slice(&output.stdout).unwrap();
    let mut roots = Vec::new();
    for package in metadata["packages"].as_array().unwrap() {
        for target in package["targets"].as_array().unwrap() {
            if target["kind"][0] == "lib" || target["kind"][0] == "bin" {
                roots.push(PathBuf::from(target["src_path"].as_str().unwrap()));
            }
        }
    }
    roots
}

fn module_source(folder: &Path, place: &Words) -> String {
    let file = folder.join(place.join("/")).with_extension("rs");
    fs::read_to_string(&file).unwrap_or_else(|error| panic!("{}: {error}", file.display()))
}

/// The circles in a crate whose modules are all written inline.
fn circles_in(source: &str) -> Vec<Vec<String>> {
    let modules = modules::read(source, &|place| panic!("{place:?} is not inline"));
    Vec::from_iter(graph::circles(&modules))
}

#[test]
fn a_circle_through_three_files_is_told_use_by_use() {
    let source_of = |place: &Words| match place[0].as_str() {
        "a" => "use crate::b::B; pub struct A;".to_owned(),
        "b" => "use crate::c::C; pub struct B;".to_owned(),
        "c" => "use crate::a::A; pub struct C;".to_owned(),
        _ => "use crate::a::A;".to_owned(),
    };
    let modules = modules::read("mod a; mod b; mod c; mod outside;", &source_of);
    let expected = [
        "a uses b (crate::b::B)",
        "b uses c (crate::c::C)",
        "c uses a (crate::a::A)",
    ];
    assert_eq!(Vec::from_iter(graph::circles(&modules)), [expected]);
}

/// A crate in which `a` uses `b`, and `b` holds `code`.
fn crate_with(code: &str) -> String {
    format!(
        r#"pub use a::A as Renamed;
        pub use a::*;
        mod a {{ use crate::b::B; pub struct A; #[kube(kind = "Run")] struct RunSpec; fn f() {{}} }}
        mod b {{ pub struct B; {code} }}"#
    )
}

#[test]
fn each_way_to_use_a_module_closes_a_circle() {
    for code in [
        "use crate::a::A;",
        "use super::a::{self, A as Other};",
        "use crate::Renamed;",
        "use crate::A;",
        "use crate::Run;",
        "use crate::a; fn g() { a::f() }",
        "use crate::a::*; fn g() { f() }",
        "fn g() { use crate::{a::A}; }",
        "fn g(_: Vec<crate::a::A>) {}",
        "fn g() { json!({\"key\": crate::a::f()}) }",
        "#[arg(value_parser = crate::a::f)] struct Flags;",
        "pub use crate::a::A; fn g(_: A) {}",
    ] {
        assert_eq!(circles_in(&crate_with(code)).len(), 1, "{code}");
    }
}

#[test]
fn what_is_no_use_closes_no_circle() {
    for code in [
        "pub use crate::a::A;",
        "pub(crate) use crate::a::A;",
        "#[cfg(test)] mod tests { use crate::a::A; }",
        "#[cfg(test)] use crate::a::A;",
        "use anyhow::anyhow; use other::a::A; fn g() { anyhow!(\"crate::a::A\") }",
        "/// See [`crate::a::A`].\n fn g() {}",
    ] {
        assert!(circles_in(&crate_with(code)).is_empty(), "{code}");
    }
}

#[test]
fn a_child_may_use_its_parent_only_if_the_parent_does_not_use_it() {
    let family = "pub struct Shared; pub use child::f; mod child { use super::Shared; fn f() {} }";
    assert!(circles_in(family).is_empty());
    let calling = format!("{family} fn run() {{ child::f() }}");
    assert_eq!(circles_in(&calling).len(), 1);
}
