//! Publishing: the approved text, its images and its JSON-LD, as one commit in the site's repository.

mod git;
mod json_ld;

use std::collections::BTreeMap;

use guildhall_config::Home;
use guildhall_config::guild::GuildPublish;
use guildhall_proto::workflow::Submission;

use self::git::{GitError, Repository};
use super::desk::Setting;
use super::manuscript::Content;
use super::rules::submission::Tracked;
use super::rules::{Pushed, State};

/// A push that loses a race with someone else's is made again at once, on top of theirs.
const TRIES: usize = 3;

struct Change<'a> {
    files: BTreeMap<String, Vec<u8>>,
    article: String,
    /// The files that the same author's earlier version of this text wrote.
    replaceable: Vec<&'a String>,
    author: &'a str,
    message: String,
    /// The line of the message by which a later try knows that an earlier one got through.
    trailer: String,
    url: String,
}

pub async fn publish(home: &Home, setting: &Setting, state: &State, subject: &Submission, content: Content) -> Pushed {
    let Some(target) = &setting.rules.publish else {
        return Pushed::Failed("guild.publish names no repository".into());
    };
    let change = Change::new(target, state, subject, content);
    let mut cause = String::new();
    for _ in 0..TRIES {
        match change.push(home, setting, target).await {
            Ok(pushed) => return pushed,
            Err(error) => cause = setting.snapshot.document.conceal(&error.to_string()).to_string(),
        }
    }
    Pushed::Failed(cause)
}

impl<'a> Change<'a> {
    fn new(target: &GuildPublish, state: &'a State, subject: &'a Submission, content: Content) -> Self {
        let (text, outline) = (subject.text(), subject.outline());
        let fill = |pattern: &str| pattern.replace("{lang}", &outline.language).replace("{slug}", &text.slug);
        let (path, url) = match text.fiction {
            true => (target.fiction_path.as_deref().unwrap_or("fiction/{lang}/{slug}/index.md"), &target.fiction_url),
            false => (target.path.as_deref().unwrap_or("content/{lang}/{slug}/index.md"), &target.url),
        };
        let (article, url) = (fill(path), url.as_deref().map(fill).unwrap_or_default());
        let folder = &article[..article.rfind('/').map_or(0, |at| at + 1)];
        let persona = outline.fields.get("persona").filter(|_| text.fiction);
        let author = persona.map_or(state.name_of(&subject.author), String::as_str);

        let mut files: BTreeMap<_, _> =
            content.images.into_iter().map(|(path, bytes)| (format!("{folder}{path}"), bytes)).collect();
        let beside = std::path::Path::new(&article).with_extension("jsonld").to_string_lossy().into_owned();
        files.insert(beside, json_ld::describe(subject, author, &url).into_bytes());
        files.insert(article.clone(), content.text.into_bytes());
        let earlier = state.submissions.values().filter(|earlier| subject.is_update_of(earlier));
        let trailer = format!("Guildhall-Submission: {} {}", subject.id, text.hash);
        Self {
            files,
            replaceable: earlier.flat_map(|earlier| &earlier.publication).flat_map(|it| &it.paths).collect(),
            author,
            message: format!("Publish {}\n\n{trailer}\n", text.slug),
            article,
            trailer,
            url,
        }
    }

    async fn push(&self, home: &Home, setting: &Setting, target: &GuildPublish) -> Result<Pushed, GitError> {
        let repository = Repository::fetch(home, &setting.snapshot.env, target).await?;
        let done = |commit, paths| Pushed::Done { commit, paths, url: self.url.clone() };
        if let Some(commit) = repository.commit_saying(&self.trailer).await? {
            let mut paths = repository.paths_changed_by(&commit).await?;
            paths.retain(|path| self.files.contains_key(path));
            return Ok(done(commit, paths));
        }
        let mut entries = Vec::new();
        for (path, bytes) in &self.files {
            let blob = repository.store(bytes).await?;
            match repository.object_at(path).await? {
                Some(_) if self.replaceable.contains(&path) => {}
                // An image that is there already, byte for byte, stays its first publisher's.
                Some(present) if present == blob && *path != self.article => continue,
                Some(_) => return Ok(Pushed::Taken(path.clone())),
                None => {}
            }
            entries.push((path.clone(), blob));
        }
        let commit = repository.commit(&entries, self.author, &self.message).await?;
        repository.push(&commit).await?;
        Ok(done(commit, entries.into_iter().map(|(path, _)| path).collect()))
    }
}
