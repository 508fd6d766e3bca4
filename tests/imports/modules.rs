//! Reads a crate's source into modules: what each defines, imports and mentions.

use std::collections::{BTreeMap, BTreeSet};

use proc_macro2::{TokenStream, TokenTree};
use syn::visit::{self, Visit};
use syn::{Attribute, Item, ItemUse, UseTree, Visibility};

/// The words of a path as it is written, or of a module's place. The root's place is empty.
pub type Words = Vec<String>;

#[derive(Default)]
pub struct Module {
    pub defined: BTreeSet<String>,
    /// What each `use` brings in, by the name that it gets here. Re-exports are among them.
    pub imported: BTreeMap<String, Words>,
    /// What stands before each `::*`.
    pub globs: Vec<Words>,
    /// Every path that the module uses. A re-export alone is no use.
    pub used: BTreeSet<Words>,
}

/// Reads the modules under `root_source`, leaving out tests. `source_of` gives a module's file.
pub fn read(root_source: &str, source_of: &dyn Fn(&Words) -> String) -> BTreeMap<Words, Module> {
    let mut modules = BTreeMap::new();
    let mut waiting = vec![(Words::new(), parse(root_source))];
    while let Some((place, items)) = waiting.pop() {
        let mut module = Module::default();
        for item in items {
            if is_for_tests(&item) {
                continue;
            }
            if let Item::Mod(child) = item {
                let child_place = extended(&place, &child.ident);
                let child_items = match child.content {
                    Some((_, inline)) => inline,
                    None => parse(&source_of(&child_place)),
                };
                waiting.push((child_place, child_items));
            } else {
                module.defined.extend(names_defined_by(&item));
                module.visit_item(&item);
            }
        }
        modules.insert(place, module);
    }
    modules
}

pub fn extended(words: &[String], last: &impl ToString) -> Words {
    [words, &[last.to_string()]].concat()
}

fn parse(source: &str) -> Vec<Item> {
    syn::parse_file(source).unwrap().items
}

fn is_for_tests(item: &Item) -> bool {
    let attributes = match item {
        Item::Mod(item) => &item.attrs,
        Item::Use(item) => &item.attrs,
        Item::Fn(item) => &item.attrs,
        Item::Impl(item) => &item.attrs,
        _ => return false,
    };
    arguments_of(attributes, "cfg").contains(&"test".to_owned())
}

/// The text in the brackets of each attribute with that name.
fn arguments_of(attributes: &[Attribute], name: &str) -> Vec<String> {
    attributes
        .iter()
        .filter(|attribute| attribute.path().is_ident(name))
        .map(|attribute| attribute.meta.require_list().unwrap().tokens.to_string())
        .collect()
}

fn names_defined_by(item: &Item) -> Vec<String> {
    let name = match item {
        Item::Const(item) => &item.ident,
        Item::Enum(item) => &item.ident,
        Item::Fn(item) => &item.sig.ident,
        Item::Static(item) => &item.ident,
        Item::Struct(item) => &item.ident,
        Item::Trait(item) => &item.ident,
        Item::Type(item) => &item.ident,
        Item::Macro(item) => return Vec::from_iter(item.ident.iter().map(ToString::to_string)),
        _ => return Vec::new(),
    };
    let mut names = vec![name.to_string()];
    // `#[kube(kind = "Name")]` defines a second type beside the struct.
    if let Item::Struct(item) = item {
        for arguments in arguments_of(&item.attrs, "kube") {
            if let Some((_, rest)) = arguments.split_once("kind = \"") {
                names.extend(rest.split('"').next().map(str::to_owned));
            }
        }
    }
    names
}

impl Module {
    fn add_imports(&mut self, prefix: &[String], tree: &UseTree, visibility: &Visibility) {
        match tree {
            UseTree::Path(path) => {
                self.add_imports(&extended(prefix, &path.ident), &path.tree, visibility);
            }
            UseTree::Group(group) => {
                for tree in &group.items {
                    self.add_imports(prefix, tree, visibility);
                }
            }
            UseTree::Glob(_) => self.globs.push(prefix.to_vec()),
            UseTree::Name(leaf) if leaf.ident == "self" => {
                self.add_import(prefix.last().unwrap(), prefix.to_vec(), visibility);
            }
            UseTree::Name(leaf) => {
                self.add_import(&leaf.ident, extended(prefix, &leaf.ident), visibility);
            }
            UseTree::Rename(leaf) => {
                self.add_import(&leaf.rename, extended(prefix, &leaf.ident), visibility);
            }
        }
    }

    fn add_import(&mut self, name: &impl ToString, path: Words, visibility: &Visibility) {
        if matches!(visibility, Visibility::Inherited) {
            self.used.insert(path.clone());
        }
        self.imported.insert(name.to_string(), path);
    }
}

impl<'ast> Visit<'ast> for Module {
    fn visit_item_use(&mut self, item: &'ast ItemUse) {
        self.add_imports(&[], &item.tree, &item.vis);
    }

    fn visit_path(&mut self, path: &'ast syn::Path) {
        let words = path.segments.iter().map(|word| word.ident.to_string());
        self.used.insert(words.collect());
        visit::visit_path(self, path);
    }

    /// The arguments of macros and attributes are not parsed, so paths are picked from their tokens.
    fn visit_token_stream(&mut self, tokens: &'ast TokenStream) {
        self.used.extend(paths_among(tokens.clone()));
    }
}

fn paths_among(tokens: TokenStream) -> Vec<Words> {
    let mut paths = Vec::new();
    let mut path = Words::new();
    let mut punctuation = String::new();
    for token in tokens {
        match token {
            TokenTree::Punct(mark) => {
                punctuation.push(mark.as_char());
                continue;
            }
            TokenTree::Ident(word) => {
                if punctuation != "::" {
                    paths.push(std::mem::take(&mut path));
                }
                let is_field_or_method = punctuation == "." || punctuation == "?.";
                if !is_field_or_method {
                    path.push(word.to_string());
                }
            }
            TokenTree::Group(group) => paths.extend(paths_among(group.stream())),
            TokenTree::Literal(_) => {}
        }
        punctuation.clear();
    }
    paths.push(path);
    paths
}
