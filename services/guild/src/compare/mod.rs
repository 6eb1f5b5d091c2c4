//! A text beside others: its author's reviewed one, and every other submission. Only this file does I/O.

mod copies;
mod edits;
mod markup;
mod prose;
#[cfg(test)]
mod tests;

use std::time::{Duration, Instant};

use guildhall_proto::workflow::{NearCopy, SmallFix, Submission, WordingSample};
use guildhall_store::{Commit, Store};
use tonic::Status;

use self::copies::Runs;
use crate::error::GuildError;
use crate::records;
use crate::rules::submission::{SubmissionExt, id_of};
use crate::rules::versions;

const DIFF_TIME: Duration = Duration::from_secs(2);
const SAMPLES_AT_ONCE: usize = 200;
const SOURCES_NAMED: usize = 5;

/// How `text` differs from the last text that the reviewers of `earlier` read, if little, and that text.
///
/// It is never compared with a fix, so many small steps count as one large one.
pub async fn small_fix(
    store: &Store,
    earlier: &Submission,
    text: &str,
    limit: u32,
) -> Result<Option<(SmallFix, String)>, GuildError> {
    let (reviewed, reviewed_text) = match &earlier.small_fix {
        Some(fix) => (fix.reviewed.clone(), records::reviewed_text(store, &earlier.id).await?),
        None => (earlier.reference(), records::text(store, &earlier.id).await?),
    };
    let text = text.to_owned();
    off_thread(move || {
        let fix = edits::small_fix(&reviewed_text, &text, limit as usize, Instant::now() + DIFF_TIME)?;
        Some((SmallFix { reviewed, ..fix }, reviewed_text))
    })
    .await
}

/// The texts that `subject` repeats with `text`, and its own sample. `published` is its author's earlier version.
pub async fn near_copies(
    store: &Store,
    subject: &Submission,
    text: &str,
    published: Option<&Submission>,
) -> Result<(Vec<NearCopy>, WordingSample), GuildError> {
    let cleared = match published.filter(|earlier| earlier.near_copies.is_empty()) {
        Some(earlier) => Some(runs(records::text(store, &earlier.id).await?).await?),
        None => None,
    };
    let (own, mut samples) = (runs(text.to_owned()).await?, all_samples(store).await?);
    let is_authors = |sample: &&WordingSample| sample.author == subject.author;
    let ids: Vec<_> = samples.iter().filter(is_authors).map(|sample| sample.submission_id.clone()).collect();
    let authors = if ids.is_empty() { Vec::new() } else { records::submissions(store, &ids).await? };
    let paid = versions::paid_apart(subject, &authors);
    samples.retain(|sample| sample.author != subject.author || paid.contains(&&sample.submission_id));
    let (mut copies, own) = off_thread(move || (own.copied_from(&samples, cleared.as_ref()), own)).await?;
    let mut sources = Vec::new();
    // What it has from its author stays in its sample, since the earlier text may yet be withdrawn.
    for copy in copies.iter().filter(|copy| copy.author != subject.author) {
        sources.push(runs(records::text(store, &copy.submission_id).await?).await?);
    }
    copies.truncate(SOURCES_NAMED);
    Ok((copies, off_thread(move || own.sample(&sources)).await?))
}

/// Whether `found` is one of these texts, perhaps copy-edited.
pub async fn is_one_of(found: String, texts: Vec<String>) -> Result<bool, GuildError> {
    off_thread(move || {
        let runs = Runs::of(&found);
        texts.iter().any(|text| *text == found || runs.is_same_article(&Runs::of(text)))
    })
    .await
}

/// The sample of a text that is taken to be all its author's.
pub async fn sample(text: String) -> Result<WordingSample, GuildError> {
    off_thread(move || Runs::of(&text).sample(&[])).await
}

/// An earlier version of Guildhall stored none, so those that are missing are made here, and kept.
async fn all_samples(store: &Store) -> Result<Vec<WordingSample>, GuildError> {
    let ids: Vec<String> = (1..=records::count(store).await?).map(id_of).collect();
    let mut all = Vec::new();
    for ids in ids.chunks(SAMPLES_AT_ONCE) {
        let (revision, found) = records::samples(store, ids).await?;
        let missing: Vec<_> = ids.iter().filter(|id| found.iter().all(|sample| sample.submission_id != **id)).collect();
        let (unsampled, mut commit) = (records::submissions(store, missing).await?, Commit::new());
        all.extend(found);
        for subject in &unsampled {
            let made = sample(records::text(store, &subject.id).await?).await?;
            all.push(records::save_sample(&mut commit, subject, &made));
        }
        if !unsampled.is_empty() {
            // If a text was replaced or its author forgotten meanwhile, the next submission makes them again.
            records::advance(&mut commit, revision);
            commit.run(store).await.or_else(|error| if records::is_outdated(&error) { Ok(()) } else { Err(error) })?;
        }
    }
    Ok(all)
}

async fn runs(text: String) -> Result<Runs, GuildError> {
    off_thread(move || Runs::of(&text)).await
}

async fn off_thread<T: Send + 'static>(work: impl FnOnce() -> T + Send + 'static) -> Result<T, GuildError> {
    Ok(tokio::task::spawn_blocking(work).await.map_err(|error| Status::internal(error.to_string()))?)
}
