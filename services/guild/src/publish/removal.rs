//! Unpublishing. The site's owner works in the repository too, so what is there is looked at before it is taken out.

use std::collections::{BTreeMap, BTreeSet};

use guildhall_config::guild::GuildPublish;
use guildhall_git::{Change, Outcome, Tip};
use guildhall_proto::workflow::Submission;

use super::{email, own_paths, place, push, remote};
use crate::context::Context;
use crate::engine::Engine;
use crate::error::GuildError;
use crate::manuscript::{MAX_TEXT_BYTES, is_image};
use crate::rules::submission::SubmissionExt;
use crate::rules::{Pushed, State, versions};
use crate::wording::Say;
use crate::{compare, records};

/// Takes out what the text's versions wrote, unless another article has taken its place.
pub async fn unpublish(
    engine: &Engine,
    context: &Context,
    state: &State,
    subject: &Submission,
) -> Result<Pushed, GuildError> {
    let Some(target) = &context.rules.publish else { return Ok(Pushed::Failed(context.say(Say::NoRepository))) };
    let written = own_paths(state, subject);
    let (tip, articles) = match look(engine, context, target, &written).await {
        Ok(found) => found,
        Err(cause) => return Ok(Pushed::Failed(context.snapshot.document.conceal(&cause))),
    };
    let mut texts = Vec::new();
    for version in versions::of(state, &subject.author, subject.text()).filter(|it| it.was_published()) {
        texts.push(records::text(&engine.store, &version.id).await?);
    }
    for (path, article) in articles {
        if !compare::is_one_of(article, texts.clone()).await? {
            return Ok(Pushed::Stopped(context.say(Say::OtherArticle.with("path", path))));
        }
    }
    let present: Vec<&str> = tip.paths().collect();
    let with_id = |path: &String| Some((path.clone(), tip.content_id(path)?.to_owned()));
    let change = Change {
        files: BTreeMap::new(),
        removals: unshared(target, &written, &present).into_iter().filter_map(with_id).collect(),
        author_name: String::new(),
        email: email(target),
        subject: format!("Unpublish {}", subject.text().slug),
        trailer: Some(format!("Guildhall-Unpublished: {} {}", subject.id, subject.text().hash)),
    };
    Ok(match push(&engine.home, context, target, &change).await {
        Ok(Outcome::Committed { commit, .. }) => Pushed::Removed(commit),
        // Someone has taken it out by hand.
        Ok(Outcome::Unchanged) => Pushed::Removed(String::new()),
        Ok(Outcome::PathTaken(path)) => Pushed::Failed(context.say(Say::ChangedMeanwhile.with("path", path))),
        Err(cause) => Pushed::Failed(cause),
    })
}

/// The tip, and each article that it has at a written path. One that is too long to be the guild's is empty.
async fn look(
    engine: &Engine,
    context: &Context,
    target: &GuildPublish,
    written: &BTreeSet<&String>,
) -> Result<(Tip, Vec<(String, String)>), String> {
    let tip = Tip::of(&remote(&engine.home, &context.snapshot.env, target)?).await.map_err(|it| it.to_string())?;
    let mut articles = Vec::new();
    for path in written {
        if !is_image(path) && **path != place::json_ld(path) && tip.has_file(path) {
            let bytes = tip.read(path, MAX_TEXT_BYTES).await.map_err(|error| error.to_string())?;
            articles.push(((*path).clone(), String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()));
        }
    }
    Ok((tip, articles))
}

/// What was written, but for the images in a folder that another text shares or may share.
fn unshared<'a>(target: &GuildPublish, written: &BTreeSet<&'a String>, present: &[&str]) -> Vec<&'a String> {
    let is_other_text = |path: &str| place::is_markdown(path) && written.iter().all(|own| *own != path);
    let own_folders: Vec<&str> = (written.iter().filter(|path| place::has_own_folder(target, path)))
        .map(|path| place::folder(path))
        .filter(|folder| !present.iter().any(|path| path.starts_with(folder) && is_other_text(path)))
        .collect();
    let is_own = |path: &&String| !is_image(path) || own_folders.iter().any(|folder| path.starts_with(folder));
    written.iter().copied().filter(is_own).collect()
}
