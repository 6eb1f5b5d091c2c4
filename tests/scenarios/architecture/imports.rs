//! Files do not import each other in a circle. A module and the modules inside it are one unit, and may.

use std::collections::{BTreeMap, BTreeSet};

use syn::{Item, UseTree};

use super::{Source, product};

/// A crate's folder, and then a module's or an item's path inside it.
type Name = Vec<String>;

/// What each file imports, by the name that it gets there.
struct Modules(BTreeMap<Name, Vec<(String, Name)>>);

impl Modules {
    fn read(files: &[Source]) -> Self {
        let read = |file: &Source| {
            let (folder, path) = file.path.strip_suffix(".rs")?.split_once("/src/")?;
            let parts = path.split('/').filter(|part| !matches!(*part, "mod" | "lib" | "main"));
            let module: Name = [folder].into_iter().chain(parts).map(str::to_owned).collect();
            let mut imports = Vec::new();
            for item in syn::parse_file(&file.text).unwrap().items {
                if let Item::Use(item) = item {
                    collect(&item.tree, module.clone(), &mut imports);
                }
            }
            Some((module, imports))
        };
        Self(files.iter().filter_map(read).collect())
    }

    /// The file that defines an item, past any re-exports.
    fn home_of(&self, item: &[String]) -> Name {
        let length = (1..=item.len()).rev().find(|&length| self.0.contains_key(&item[..length])).unwrap();
        let (module, name) = (&item[..length], item.get(length));
        let source = self.0[module].iter().find(|(imported, from)| Some(imported) == name && from != item);
        source.map_or(module.to_vec(), |(_, from)| self.home_of(from))
    }

    fn circles(&self) -> Vec<String> {
        let imported_by = |module: &Name| -> BTreeSet<Name> {
            let homes = self.0[module].iter().map(|(_, item)| self.home_of(item));
            homes.filter(|home| !home.starts_with(module) && !module.starts_with(home)).collect()
        };
        let graph: BTreeMap<&Name, _> = self.0.keys().map(|module| (module, imported_by(module))).collect();
        let circle_from = |start: &Name| {
            let (mut ways, mut seen) = (std::collections::VecDeque::from([vec![start]]), BTreeSet::new());
            while let Some(way) = ways.pop_front() {
                // Each circle is found once, from its first file.
                for next in graph[way[way.len() - 1]].iter().filter(|next| *next >= start && seen.insert(*next)) {
                    if next == start {
                        return Some(way.iter().map(|module| module.join("::")).collect::<Vec<_>>().join(" -> "));
                    }
                    ways.push_back([&way[..], &[next]].concat());
                }
            }
            None
        };
        self.0.keys().filter_map(circle_from).collect()
    }
}

/// A path into another crate comes out as one inside the importing module, which makes no circle.
fn collect(tree: &UseTree, mut path: Name, imports: &mut Vec<(String, Name)>) {
    let mut enter = |segment: &syn::Ident| match segment.to_string().as_str() {
        "crate" => path.truncate(1),
        "super" => drop(path.pop()),
        "self" => {}
        name => path.push(name.to_owned()),
    };
    match tree {
        UseTree::Path(step) => {
            enter(&step.ident);
            collect(&step.tree, path, imports);
        }
        UseTree::Name(item) => {
            enter(&item.ident);
            imports.push((path[path.len() - 1].clone(), path));
        }
        UseTree::Rename(item) => {
            enter(&item.ident);
            imports.push((item.rename.to_string(), path));
        }
        UseTree::Glob(_) => imports.push((String::new(), path)),
        UseTree::Group(group) => group.items.iter().for_each(|item| collect(item, path.clone(), imports)),
    }
}

#[test]
fn no_files_import_each_other_in_a_circle() {
    let circles = Modules::read(&product()).circles();
    assert!(circles.is_empty(), "move what they share into a file of its own: {circles:#?}");
}

#[test]
fn a_circle_is_found_through_a_re_export() {
    let files = [("lib", "pub use b::B; use a::A;"), ("a", "use crate::B;"), ("b", "use super::a::{self, A};")];
    let files = files.map(|(name, text)| Source { path: format!("x/src/{name}.rs"), text: text.to_owned() });
    assert_eq!(Modules::read(&files).circles(), ["x::a -> x::b"]);
}
