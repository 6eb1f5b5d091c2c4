//! Where a text lies in the repository, and on the site.

use std::path::Path;

use guildhall_config::guild::GuildPublish;
use guildhall_proto::workflow::{Manuscript, Submission};
use regex::Regex;

use crate::rules::submission::{SubmissionExt, outline_of};

/// What a path says of its text, if it has the form of `publish.path` or `publish.fictionPath`.
pub struct Place {
    pub is_fiction: bool,
    pub slug: String,
    language: Option<String>,
}

impl Place {
    pub fn of(target: &GuildPublish, path: &str) -> Option<Self> {
        [false, true].into_iter().find_map(|is_fiction| {
            let mut form = regex::escape(pattern(target, is_fiction));
            for name in ["slug", "lang"] {
                let mark = regex::escape(&format!("{{{name}}}"));
                form = form.replacen(&mark, &format!("(?<{name}>[^/]+)"), 1).replace(&mark, "[^/]+");
            }
            let found = Regex::new(&format!("^{form}$")).ok()?.captures(path)?;
            let part = |name| found.name(name).map(|it| it.as_str().to_owned());
            Some(Self { is_fiction, slug: part("slug")?, language: part("lang") })
        })
    }
}

pub fn pattern(target: &GuildPublish, is_fiction: bool) -> &str {
    match is_fiction {
        true => target.fiction_path.as_deref().unwrap_or("fiction/{lang}/{slug}/index.md"),
        false => target.path.as_deref().unwrap_or("content/{lang}/{slug}/index.md"),
    }
}

/// The text's file. One that was adopted stays where it was found.
pub fn path(target: &GuildPublish, subject: &Submission) -> String {
    let text = subject.text();
    match subject.adopted_path.as_str() {
        "" => fill(pattern(target, text.fiction), &subject.outline().language, &text.slug),
        adopted => adopted.to_owned(),
    }
}

/// The address of the text at `path`. It is empty if the config gives none.
pub fn url(target: &GuildPublish, path: &str, text: &Manuscript) -> String {
    let (slug, language) = Place::of(target, path).map_or((text.slug.clone(), None), |it| (it.slug, it.language));
    let pattern = if text.fiction { &target.fiction_url } else { &target.url };
    fill(pattern.as_deref().unwrap_or_default(), language.as_ref().unwrap_or(&outline_of(text).language), &slug)
}

/// With its last slash.
pub fn folder(path: &str) -> &str {
    &path[..path.rfind('/').map_or(0, |at| at + 1)]
}

pub fn is_markdown(path: &str) -> bool {
    [".md", ".markdown", ".mdx"].iter().any(|ending| path.to_ascii_lowercase().ends_with(ending))
}

pub fn json_ld(path: &str) -> String {
    Path::new(path).with_extension("jsonld").to_string_lossy().into_owned()
}

/// Whether the text at `path` has its folder to itself: one that is named after it, for every language apart.
pub fn has_own_folder(target: &GuildPublish, path: &str) -> bool {
    Place::of(target, path).is_some_and(|place| {
        let pattern = pattern(target, place.is_fiction);
        !pattern[folder(pattern).len()..].contains('{')
    })
}

fn fill(pattern: &str, language: &str, slug: &str) -> String {
    pattern.replace("{lang}", language).replace("{slug}", slug)
}
