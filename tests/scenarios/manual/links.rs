//! No link of the manual is dead, and no page is left out of its contents.

use std::fs;
use std::path::{Path, PathBuf};

use guildhall_tests::project;

use super::page::Page;

/// The Markdown files under a folder, from the project's root.
fn pages_under(folder: &str) -> Vec<String> {
    let names = fs::read_dir(project(folder)).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap());
    let paths = names.map(|name| format!("{folder}/{name}"));
    let within = |path: String| if project(&path).is_dir() { pages_under(&path) } else { vec![path] };
    paths.flat_map(within).filter(|path| path.ends_with(".md")).collect()
}

/// The file that a page's link leads to, if there is one.
fn target(page: &str, link: &str) -> Option<PathBuf> {
    let file = link.split('#').next().unwrap();
    let path = if file.is_empty() { Path::new(page).to_owned() } else { Path::new(page).with_file_name(file) };
    project(path.to_str().unwrap()).canonicalize().ok()
}

fn leads_somewhere(page: &str, link: &str) -> bool {
    let Some(file) = target(page, link) else { return false };
    link.split_once('#').is_none_or(|(_, anchor)| Page::open(file.to_str().unwrap()).anchors.contains(&anchor.into()))
}

#[test]
fn every_relative_link_and_anchor_leads_somewhere() {
    let pages = [pages_under("docs"), ["README.md", "README.ko.md", "CHANGELOG.md"].map(String::from).into()].concat();
    let links = pages.iter().flat_map(|page| Page::open(page).links.into_iter().map(move |link| (page, link)));
    let relative: Vec<_> = links.filter(|(_, link)| !link.contains(':')).collect();
    let dead: Vec<_> = relative.iter().filter(|(page, link)| !leads_somewhere(page, link)).collect();
    assert!(relative.len() > pages.len() && dead.is_empty(), "{dead:#?}");

    assert!(leads_somewhere("docs/glossary.md", "team.md#the-rooms-folder"));
    assert!(!leads_somewhere("docs/glossary.md", "team.md#no-such-heading"));
    assert!(!leads_somewhere("docs/glossary.md", "no-such-page.md"));
}

#[test]
fn every_page_is_in_the_contents() {
    const CONTENTS: &str = "docs/README.md";
    let listed: Vec<_> = Page::open(CONTENTS).links.iter().filter_map(|link| target(CONTENTS, link)).collect();
    let mut missing = pages_under("docs");
    missing.retain(|page| page != CONTENTS && !listed.contains(&project(page).canonicalize().unwrap()));
    assert_eq!(missing, [""; 0], "add these to {CONTENTS}");
}
