//! Reading the releases' fixtures and the checkout's files, and reporting what broke between them.

use std::fs;
use std::path::{Path, PathBuf};

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

/// One folder of fixtures.
pub struct Release {
    folder: PathBuf,
}

impl Release {
    pub fn all() -> Vec<Self> {
        let mut releases = Vec::new();
        for entry in fs::read_dir(in_checkout("tests/released")).unwrap() {
            let folder = entry.unwrap().path();
            if folder.join("commit").exists() {
                releases.push(Self { folder });
            }
        }
        assert!(!releases.is_empty(), "tests/released holds no release");
        releases
    }

    pub fn path(&self, file: &str) -> PathBuf {
        self.folder.join(file)
    }

    pub fn text(&self, file: &str) -> String {
        read(&self.path(file))
    }

    pub fn document<T: DeserializeOwned>(&self, file: &str) -> T {
        serde_saphyr::from_str(&self.text(file)).unwrap()
    }

    pub fn documents(&self, file: &str) -> Vec<Value> {
        let documents = yaml_documents(&self.text(file));
        assert!(!documents.is_empty(), "{file} is empty");
        documents
    }

    #[track_caller]
    pub fn assert_unbroken(&self, breaks: &[String]) {
        assert!(
            breaks.is_empty(),
            "this breaks what {} pins:\n{}",
            self.folder.display(),
            breaks.join("\n")
        );
    }
}

pub fn in_checkout(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(path)
}

pub fn read(path: &Path) -> String {
    fs::read_to_string(path).unwrap_or_else(|error| panic!("{}: {error}", path.display()))
}

pub fn checkout_json(path: &str) -> Value {
    serde_json::from_str(&read(&in_checkout(path))).unwrap()
}

pub fn yaml(text: &str) -> Value {
    serde_saphyr::from_str(text).unwrap()
}

pub fn yaml_documents(text: &str) -> Vec<Value> {
    serde_saphyr::from_multiple(text).unwrap()
}

/// The items of a list. An absent list has none.
pub fn items(list: &Value) -> &[Value] {
    list.as_array().map_or(&[], Vec::as_slice)
}

/// The members of an object. An absent object has none.
pub fn members(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().into_iter().flat_map(Map::iter)
}

/// Asserts that a comparison found a break with these words in it.
#[track_caller]
pub fn assert_caught(breaks: &[String], words: &str) {
    assert!(
        breaks.iter().any(|found| found.contains(words)),
        "expected a break with {words:?}, and found {breaks:?}"
    );
}

/// Replaces the first `from` in a test's sample, which must have one.
#[track_caller]
pub fn edited(sample: &str, from: &str, to: &str) -> String {
    assert!(sample.contains(from), "the sample has no {from:?}");
    sample.replacen(from, to, 1)
}
