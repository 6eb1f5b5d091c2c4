//! Which notes share an index.
//!
//! Each audience's own notes have their own index. So no score depends on another audience's notes, and a person is
//! forgotten by removing a folder. Notes that many audiences share are indexed once for all of them.

use std::collections::BTreeMap;
use std::path::Path;

use crate::View;
use crate::notes;
use crate::notes::layout::LOGS;
use guildhall_workspace::{Entry, Kind, Stamp, sha256};

pub const MAX_NOTES: usize = 20_000;
const MAX_DEPTH: usize = 8;

/// Notes that are indexed together.
#[derive(Debug, Clone)]
pub struct Collection {
    /// The name of its index's folder.
    pub name: String,
    /// Files and folders, as the agent writes them.
    sources: Vec<String>,
}

/// The paths of the notes in the audience's own folder.
pub fn own_paths(view: &View) -> impl Iterator<Item = String> {
    let own = Collection::all(view).into_iter().find(|collection| collection.name == view.audience.folder());
    own.map(|own| own.scan(view)).unwrap_or_default().into_keys().filter(|path| is_text(path))
}

impl Collection {
    /// All that the view's audience may search.
    pub fn all(view: &View) -> Vec<Self> {
        let mut sources: BTreeMap<String, Vec<String>> = BTreeMap::new();
        for source in notes::sources(view).filter_map(|source| view.access.name_of(source)) {
            let Ok(path) = view.locate(&source) else { continue };
            let source = source.to_string_lossy().into_owned();
            let name = if path.starts_with(view.access.own_dir()) {
                view.audience.folder()
            } else {
                format!("lent.{}", &sha256(format!("{source}\n{}", path.display()))[..16])
            };
            sources.entry(name).or_default().push(source);
        }
        sources.into_iter().map(|(name, sources)| Self { name, sources }).collect()
    }

    /// The notes that are on disk now, and the files that seem to be meant as notes. At most [`MAX_NOTES`].
    pub(super) fn scan(&self, view: &View) -> BTreeMap<String, Stamp> {
        let mut found = BTreeMap::new();
        for source in &self.sources {
            if let Ok(entry) = view.entry(source) {
                walk(view, source.clone(), entry, MAX_DEPTH, &mut found);
            }
        }
        found
    }
}

fn walk(view: &View, path: String, entry: Entry, depth: usize, found: &mut BTreeMap<String, Stamp>) {
    if found.len() >= MAX_NOTES {
        return;
    }
    if entry.kind == Kind::Folder && depth > 0 {
        // What `Access` refuses, such as `audiences/` under a searched workspace root, is not even named.
        if view.locate(&path).is_err() {
            return;
        }
        if let Some(entries) = view.folder(&path).ok().and_then(|folder| folder.entries().ok()) {
            for (name, entry) in entries.into_iter().filter(|(name, _)| !name.starts_with('.')) {
                let inner = if path.is_empty() { name } else { format!("{path}/{name}") };
                walk(view, inner, entry, depth - 1, found);
            }
            return;
        }
    }
    if entry.kind != Kind::File || is_text(&path) || Path::new(&path).starts_with(LOGS) {
        found.insert(path, entry.stamp);
    }
}

pub fn is_text(path: &str) -> bool {
    let extension = path.rsplit_once('.').map_or("", |(_, extension)| extension);
    ["md", "markdown", "txt"].iter().any(|known| extension.eq_ignore_ascii_case(known))
}
