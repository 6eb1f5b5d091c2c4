//! A job that a person made in private stays theirs when the config gives them another audience.

use guildhall_config::Config;
use guildhall_domain::{Audience, PersonId};
use guildhall_proto::common::{Sender, Turn};
use guildhall_proto::runtime::{GetTranscriptRequest, SessionName};
use guildhall_proto::workflow::Job;
use guildhall_store::workflow::schedules::{Scan, StoredSchedule};
use guildhall_store::{Commit, retry_on_conflict};
use tonic::Code;

use crate::destination::{NOBODY, OWNER};
use crate::engine::{Engine, Result};

/// How far to look for the maker of a job of version 0.1.0, which did not record one.
#[derive(Clone, Copy, PartialEq)]
pub enum Search {
    /// Needs no other service, so it can be done before anything fires.
    Records,
    Transcripts,
}

/// Gives each such job its maker's present audience. It is safe to repeat.
pub async fn sync_audiences(engine: &Engine, config: &Config, search: Search) -> Result<()> {
    let mut scan = Scan::default();
    while let Some(batch) = scan.next_batch(&engine.store).await? {
        for stored in batch {
            let Some(job) = stored.schedule.and_then(|schedule| schedule.job) else { continue };
            let Some(person) = maker(engine, config, &job, search).await? else { continue };
            if updated(config, &job, &person) != job {
                retry_on_conflict(|| store(engine, config, &job, &person)).await?;
            }
        }
    }
    Ok(())
}

async fn store(engine: &Engine, config: &Config, read: &Job, person: &PersonId) -> Result<()> {
    let (stored, mut commit) = (StoredSchedule::read(&engine.store, &read.id.as_str().into()).await?, Commit::new());
    let Some(mut schedule) = stored.schedule.clone() else { return Ok(()) };
    // Another job may have taken its name meanwhile.
    let Some(job) = schedule.job.as_mut().filter(|job| job.maker == read.maker) else { return Ok(()) };
    *job = updated(config, job, person);
    stored.replace(&mut commit, &schedule);
    Ok(commit.run(&engine.store).await?)
}

/// The job with its maker's present audience and session, and with the maker recorded.
fn updated(config: &Config, job: &Job, person: &PersonId) -> Job {
    let Ok(from) = job.audience.parse() else { return job.clone() };
    let (audience, maker) = (config.audience_now(&from, person), job.maker.clone().unwrap_or_default());
    let language = maker.sender.as_ref().map(|sender| sender.language.clone()).unwrap_or_default();
    let maker = Turn {
        session_key: config.session_key_now(&maker.session_key, person),
        channel: person.platform().to_owned(),
        sender: Some(Sender { id: person.local_id().to_owned(), language, ..Sender::default() }),
        ..maker
    };
    // The replies of a former owner's job must not go to the present owners.
    let has_no_reader = job.deliver == OWNER && !config.is_for_an_owner(&audience);
    let deliver = if has_no_reader { NOBODY.to_owned() } else { job.deliver.clone() };
    Job { audience: audience.to_string(), maker: Some(maker), deliver, ..job.clone() }
}

async fn maker(engine: &Engine, config: &Config, job: &Job, search: Search) -> Result<Option<PersonId>> {
    let is_in_room = job.audience.parse().is_ok_and(|audience: Audience| audience.is_room());
    let Some(maker) = job.maker.as_ref().filter(|_| !is_in_room) else { return Ok(None) };
    if let Some(person) = maker.person() {
        return Ok(Some(person));
    }
    let recorded = engine.store.turn(&maker.turn_id()).await?.and_then(|record| record.turn.person());
    match recorded.or_else(|| named_by_session(config, job, maker)) {
        None if search == Search::Transcripts => in_transcripts(engine, config, maker).await,
        person => Ok(person),
    }
}

/// The owner whose private session the job was made in, if the session's key names one.
fn named_by_session(config: &Config, job: &Job, maker: &Turn) -> Option<PersonId> {
    let (scope, peer) = maker.session_key.rsplit_once(":direct:")?;
    let channel = job.address.as_ref().map(|address| address.channel.as_str()).or(scope.split(':').nth(2));
    let is_theirs = |owner: &PersonId| {
        channel.is_none_or(|channel| channel == owner.platform())
            && (owner.local_id().eq_ignore_ascii_case(peer) || config.private_peer(owner) == peer)
    };
    config.owners.iter().filter_map(|owner| owner.parse().ok()).find(is_theirs)
}

/// Who spoke in the turn that made the job. A session may be moving out of the audience `owner`, so that is read first.
async fn in_transcripts(engine: &Engine, config: &Config, maker: &Turn) -> Result<Option<PersonId>> {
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
                return Ok(made.person());
            }
            if page.next_page_token.is_empty() {
                break;
            }
            request.page_token = page.next_page_token;
        }
    }
    Ok(None)
}
