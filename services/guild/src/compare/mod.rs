//! A text beside others: its author's reviewed one, and every other member's. Only this file does I/O.

mod copies;
mod edits;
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

const DIFF_TIME: Duration = Duration::from_secs(2);
const SAMPLES_AT_ONCE: usize = 200;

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

/// The other members' texts that `text` repeats, and its own sample. `published` is its author's earlier version.
pub async fn near_copies(
    store: &Store,
    author: &str,
    text: &str,
    published: Option<&Submission>,
) -> Result<(Vec<NearCopy>, WordingSample), GuildError> {
    let cleared = match published.filter(|earlier| earlier.near_copies.is_empty()) {
        Some(earlier) => Some(runs(records::text(store, &earlier.id).await?).await?),
        None => None,
    };
    let (own, samples, author) = (runs(text.to_owned()).await?, all_samples(store).await?, author.to_owned());
    let (copies, own) = off_thread(move || (own.copied_from(&author, &samples, cleared.as_ref()), own)).await?;
    let mut sources = Vec::new();
    for copy in &copies {
        sources.push(runs(records::text(store, &copy.submission_id).await?).await?);
    }
    Ok((copies, off_thread(move || own.sample(&sources)).await?))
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
