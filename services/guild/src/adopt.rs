//! Adopting a text that was in the site's repository before the guild, so that its author can update it.

use std::time::Duration;

use guildhall_config::guild::{GuildPublish, GuildSubmissions};
use guildhall_git::Tip;
use guildhall_proto::scorer::ArticleOutline;
use guildhall_proto::workflow::{AdoptText, Manuscript, Publication, Submission, SubmissionStage as Stage};
use guildhall_store::Commit;
use tokio::time::{Instant, timeout, timeout_at};

use crate::context::Context;
use crate::dispatch::Outcome;
use crate::engine::{Engine, OnCommit};
use crate::error::GuildError;
use crate::manuscript::{self, Content, Draft, MAX_IMAGE_MIB, MAX_TEXT_BYTES};
use crate::publish::place::{self, Place};
use crate::rules::submission::outline_of;
use crate::rules::{Actor, Adoption, Input, Refusal};
use crate::wording::{Phrase, Say};
use crate::{compare, publish, records};

/// Together they stay within the 30 seconds that a caller waits.
const TEXT_TIME: Duration = Duration::from_secs(18);
const IMAGES_TIME: Duration = Duration::from_secs(6);

pub async fn adopt(
    engine: &Engine,
    context: &Context,
    actor: Actor,
    AdoptText { path, author }: AdoptText,
    on_commit: impl OnCommit,
) -> Result<Outcome, GuildError> {
    let (_, state) = records::load(&engine.store, &engine.roster, &[], None).await?;
    actor.principal(&state)?.require_admin()?;
    let path = path.trim().trim_start_matches("./").trim_start_matches('/');
    let no_repository = || Phrase::from(Say::Unavailable).with_phrase("cause", Say::NoRepository);
    let target = context.rules.publish.as_ref().ok_or_else(no_repository)?;
    let has_it = |it: &&Submission| {
        it.stage() == Stage::Published && it.publication.iter().any(|it| it.paths.iter().any(|own| own == path))
    };
    if let Some(holder) = records::all_submissions(&engine.store).await?.iter().find(has_it) {
        return Err(Say::AdoptedAlready.with("path", path).with("id", &holder.id).into());
    }
    let late = |_| unanswered(context, &format!("no answer came in {} s", TEXT_TIME.as_secs()));
    let (tip, text) = timeout(TEXT_TIME, read_text(engine, context, target, path)).await.map_err(late)??;

    let place = Place::of(target, path);
    let score = engine.score(context, &text).await?;
    let published = Some(images_on_site(&tip, path, score.outline.clone().unwrap_or_default()).await);
    let draft = Draft { text, fiction: place.as_ref().is_some_and(|it| it.is_fiction), published, ..Draft::default() };
    let (mut manuscript, _) = manuscript::examine(&draft, score, &GuildSubmissions::default(), &context.wording)?;
    manuscript.problems.clear();
    // The site knows it by its path, whatever slug its title would give.
    let names_slug = !manuscript.slug.is_empty() && outline_of(&manuscript).fields.contains_key("slug");
    if let Some(place) = place.filter(|_| !names_slug) {
        manuscript.slug = place.slug;
    }
    // An image in a folder that several texts share may be another's too.
    let images = manuscript.images.iter().filter(|_| place::has_own_folder(target, path));
    let images = images.map(|image| format!("{}{image}", place::folder(path)));
    let paths =
        [path.to_owned(), place::json_ld(path)].into_iter().chain(images).filter(|it| tip.has_file(it)).collect();
    let url = place::url(target, path, &manuscript);
    let publication = Publication { commit: tip.commit().to_owned(), paths, url, ..Publication::default() };

    let sample = compare::sample(draft.text.clone()).await?;
    let content = Content { text: draft.text, ..Content::default() };
    let on_commit = |commit: &mut Commit, outcome: &Outcome| {
        if let Some(subject) = &outcome.subject {
            records::save_content(commit, &subject.id, &content);
            records::save_sample(commit, subject, &sample);
        }
        on_commit(commit, outcome);
    };
    let adoption = Adoption { author, path: path.to_owned(), manuscript, publication };
    engine.change(context, Input::Adopt(actor, Box::new(adoption)), on_commit).await
}

async fn read_text(
    engine: &Engine,
    context: &Context,
    target: &GuildPublish,
    path: &str,
) -> Result<(Tip, String), Refusal> {
    let remote = publish::remote(&engine.home, &context.snapshot.env, target).map_err(|it| unanswered(context, &it))?;
    let tip = Tip::of(&remote).await.map_err(|error| unanswered(context, &error.to_string()))?;
    let is_text = place::is_markdown(path) && !path.split('/').any(|it| it.starts_with('.'));
    if !is_text || !tip.has_file(path) {
        return Err(Say::NoSuchFile.with("path", path).with("example", place::pattern(target, false)));
    }
    let bytes = tip.read(path, MAX_TEXT_BYTES).await.map_err(|error| unanswered(context, &error.to_string()))?;
    let too_long = || Say::TooMany.with("what", path).with("limit", format!("{} MiB", MAX_TEXT_BYTES >> 20));
    let text = String::from_utf8(bytes.ok_or_else(too_long)?).map_err(|_| Say::NotUtf8.with("name", path))?;
    Ok((tip, text))
}

/// An image that is not read in time has no hash, so a new text that brings it again gets a full review.
async fn images_on_site(tip: &Tip, article: &str, outline: ArticleOutline) -> Manuscript {
    let (mut found, deadline) = (Manuscript::default(), Instant::now() + IMAGES_TIME);
    for image in manuscript::linked_images(&outline).filter_map(|(_, path)| path).collect::<Vec<_>>() {
        let path = format!("{}{image}", place::folder(article));
        if !tip.has_file(&path) {
            continue;
        }
        if let Ok(Ok(Some(bytes))) = timeout_at(deadline, tip.read(&path, MAX_IMAGE_MIB << 20)).await {
            found.image_hashes.insert(image.clone(), manuscript::digest(&bytes));
        }
        found.images.push(image);
    }
    Manuscript { outline: Some(outline), ..found }
}

fn unanswered(context: &Context, cause: &str) -> Refusal {
    Say::RepositoryUnread.with("cause", context.snapshot.document.conceal(cause))
}
