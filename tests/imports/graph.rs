//! Which module uses which, and the circles among them. A use counts for the module that defines
//! the item, whichever re-exports lie on the way to it.

use std::collections::{BTreeMap, BTreeSet};

use crate::modules::{Module, Words, extended};

/// For each module, the modules that it uses, each with one path that shows it.
type Uses = BTreeMap<Words, BTreeMap<Words, Words>>;

/// What a path leads to. Either holds the place of a module.
enum Target {
    Module(Words),
    ItemOf(Words),
}

/// Each group of modules that all reach each other, as one line for each use within the group.
pub fn circles(modules: &BTreeMap<Words, Module>) -> BTreeSet<Vec<String>> {
    let uses = uses_among(modules);
    let mut circles = BTreeSet::new();
    for start in uses.keys() {
        let mut group = reached_from(start, &uses);
        group.retain(|other| reached_from(other, &uses).contains(start));
        let mut lines = Vec::new();
        for user in &group {
            for (used, path) in &uses[*user] {
                if group.contains(used) {
                    let path = path.join("::");
                    lines.push(format!("{} uses {} ({path})", name(user), name(used)));
                }
            }
        }
        if !lines.is_empty() {
            circles.insert(lines);
        }
    }
    circles
}

fn name(place: &Words) -> String {
    if place.is_empty() {
        return "the root".to_owned();
    }
    place.join("::")
}

fn reached_from<'a>(start: &Words, uses: &'a Uses) -> BTreeSet<&'a Words> {
    let mut reached = BTreeSet::new();
    let mut waiting = Vec::from_iter(uses[start].keys());
    while let Some(place) = waiting.pop() {
        if reached.insert(place) {
            waiting.extend(uses[place].keys());
        }
    }
    reached
}

fn uses_among(modules: &BTreeMap<Words, Module>) -> Uses {
    let mut resolver = Resolver {
        modules,
        open_lookups: BTreeSet::new(),
    };
    let mut uses = Uses::new();
    for (place, module) in modules {
        let used = uses.entry(place.clone()).or_default();
        for path in &module.used {
            if let Some(Target::ItemOf(definer)) = resolver.resolve(place, path)
                && definer != *place
            {
                used.entry(definer).or_insert_with(|| path.clone());
            }
        }
    }
    uses
}

struct Resolver<'a> {
    modules: &'a BTreeMap<Words, Module>,
    /// The names being looked up. `use anyhow::anyhow` leads back to itself, and so can globs.
    open_lookups: BTreeSet<Words>,
}

impl Resolver<'_> {
    /// Follows a path as written in module `from`. One that leaves the crate gives `None`.
    fn resolve(&mut self, from: &Words, path: &Words) -> Option<Target> {
        let mut place = from.clone();
        for word in path {
            match word.as_str() {
                "crate" => place.clear(),
                "self" => {}
                "super" => place.truncate(place.len() - 1),
                name => match self.look_up(&place, name)? {
                    Target::Module(inner) => place = inner,
                    item => return Some(item),
                },
            }
        }
        Some(Target::Module(place))
    }

    fn look_up(&mut self, place: &Words, name: &str) -> Option<Target> {
        let full_name = extended(place, &name);
        if self.modules.contains_key(&full_name) {
            return Some(Target::Module(full_name));
        }
        if self.modules[place].defined.contains(name) {
            return Some(Target::ItemOf(place.clone()));
        }
        if !self.open_lookups.insert(full_name.clone()) {
            return None;
        }
        let target = self.look_up_import(place, name);
        self.open_lookups.remove(&full_name);
        target
    }

    fn look_up_import(&mut self, place: &Words, name: &str) -> Option<Target> {
        let module = &self.modules[place];
        if let Some(path) = module.imported.get(name) {
            return self.resolve(place, path);
        }
        let mut globs = module.globs.iter();
        globs.find_map(|glob| self.resolve(place, &extended(glob, &name)))
    }
}
