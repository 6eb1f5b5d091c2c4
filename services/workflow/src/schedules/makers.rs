//! Keeping each job that a person made in private with that person, when their audience changes.

use guildhall_config::Config;
use guildhall_domain::Audience;
use guildhall_proto::common::{Sender, Turn};
use guildhall_proto::runtime::{GetTranscriptRequest, SessionName};
use guildhall_proto::workflow::Job;
use guildhall_store::Commit;
use tonic::Code;

use super::records::{self, Stored};
use crate::destination::{NOBODY, OWNER};
use crate::engine::{Engine, Result, until_settled};

/// How far to look for the maker of a job of version 0.1.0, which did not record one.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// Needs no other service, so it can be done before anything fires.
    Records,
    Transcripts,
}

/// Safe to repeat: a job that is where it belongs is left alone.
pub async fn follow_makers(engine: &Engine, config: &Config, search: Search) -> Result<()> {
    let mut after = String::new();
    while let Some(batch) = records::next_batch(&engine.store, &mut after).await? {
        for stored in batch {
            let Some(job) = stored.schedule.and_then(|schedule| schedule.job) else { continue };
            let Some(person) = maker(engine, config, &job, search).await? else { continue };
            if followed(config, &job, &person) != job {
                until_settled(|| store(engine, config, &job, &person)).await?;
            }
        }
    }
    Ok(())
}

async fn store(engine: &Engine, config: &Config, read: &Job, person: &str) -> Result<()> {
    let (stored, mut commit) = (Stored::read(&engine.store, &read.id).await?, Commit::new());
    let Some(mut schedule) = stored.schedule.clone() else { return Ok(()) };
    // Another job may have taken its name meanwhile.
    let Some(job) = schedule.job.as_mut().filter(|job| job.maker == read.maker) else { return Ok(()) };
    *job = followed(config, job, person);
    stored.replace(&mut commit, &schedule);
    Ok(commit.run(&engine.store).await?)
}

/// The job with its maker's present audience and session, and their name for the next time.
fn followed(config: &Config, job: &Job, person: &str) -> Job {
    let (Ok(from), Some((channel, id))) = (job.audience.parse(), person.split_once(':')) else { return job.clone() };
    let (audience, maker) = (config.audience_now(&from, person), job.maker.clone().unwrap_or_default());
    let maker = Turn {
        session_key: config.session_key_now(&maker.session_key, person),
        channel: channel.to_owned(),
        sender: Some(Sender { id: id.to_owned(), ..Sender::default() }),
        ..maker
    };
    // A notice would take a former owner's replies to the present ones.
    let has_no_reader = job.deliver == OWNER && !config.is_for_an_owner(&audience);
    let deliver = if has_no_reader { NOBODY.to_owned() } else { job.deliver.clone() };
    Job { audience: audience.to_string(), maker: Some(maker), deliver, ..job.clone() }
}

async fn maker(engine: &Engine, config: &Config, job: &Job, search: Search) -> Result<Option<String>> {
    let Some(maker) = job.maker.as_ref().filter(|_| !job.audience.starts_with("room:")) else { return Ok(None) };
    if let Some(person) = maker.person() {
        return Ok(Some(person.into()));
    }
    let recorded = engine.store.turn(&maker.id).await?.and_then(|record| record.turn.person()).map(String::from);
    match recorded.or_else(|| named_by_session(config, job, maker)) {
        None if search == Search::Transcripts => in_transcripts(engine, config, maker).await,
        person => Ok(person),
    }
}

/// The owner whose private session the job was made in, unless everybody has that key.
fn named_by_session(config: &Config, job: &Job, maker: &Turn) -> Option<String> {
    let (scope, peer) = maker.session_key.rsplit_once(":direct:")?;
    let channel = job.address.as_ref().map(|address| address.channel.as_str()).or(scope.split(':').nth(2));
    let is_theirs = |owner: &&String| {
        let is_here = |(on, _): &(&str, &str)| channel.is_none_or(|channel| channel == *on);
        let id = owner.split_once(':').filter(is_here).map(|(_, id)| id);
        id.is_some_and(|id| id.eq_ignore_ascii_case(peer) || config.private_peer(owner) == peer)
    };
    config.owners.iter().find(is_theirs).cloned()
}

/// Who spoke in the turn that made the job. Sessions move away from `owner`, so that one is read first.
async fn in_transcripts(engine: &Engine, config: &Config, maker: &Turn) -> Result<Option<String>> {
    let others = config.owners.iter().map(|owner| config.audience_of(owner)).filter(|it| *it != Audience::Owner);
    let others: Vec<Audience> = others.collect();
    for audience in (!others.is_empty()).then_some(Audience::Owner).into_iter().chain(others) {
        let session = Some(SessionName { session_key: maker.session_key.clone(), audience: audience.to_string() });
        let mut request = GetTranscriptRequest { session, include_archive: true, page_size: 200, ..Default::default() };
        loop {
            let page = match engine.clients.runtime().get_transcript(request.clone()).await {
                Err(status) if status.code() == Code::NotFound => break,
                page => page?.into_inner(),
            };
            if let Some(made) = page.exchanges.iter().find(|exchange| exchange.turn_ids.contains(&maker.id)) {
                return Ok(made.person().map(String::from));
            }
            if page.next_page_token.is_empty() {
                break;
            }
            request.page_token = page.next_page_token;
        }
    }
    Ok(None)
}
