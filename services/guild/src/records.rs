//! Everything that the guild stores. Users keep these records, so none expires unless it says so here.

use std::collections::BTreeMap;
use std::ops::Range;

use guildhall_config::guild::NAME;
use guildhall_proto::common::{Address, Outbound};
use guildhall_proto::workflow::{
    ActResponse, GuildChore, GuildMessage, LedgerRow, Manuscript, Member, Submission, SubmissionStage as Stage,
    WordingSample,
};
use guildhall_store::application::{
    Bytes, Counter, Log, Map, Namespace, Proto, Record, Set, SortedIndex, Text, WorkQueue,
};
use guildhall_store::{Commit, RETENTION, Store, StoreError};
use jiff::Timestamp;
use parking_lot::Mutex;

use crate::manuscript::Content;
use crate::rules::submission::{SubmissionExt, outline_of};
use crate::rules::{Actor, Members, State};

const GUILD: Namespace = Namespace::new(NAME);

/// Messages from the router, in one lane.
pub const INBOX: WorkQueue<GuildMessage> = GUILD.inbox();
/// Slow work: one lane for publishing, and one for each submission's other work.
pub const CHORES: WorkQueue<GuildChore> = WorkQueue::named("guild-chores");
/// Checks that wait for other people's servers, apart so that they hold up no chore: a lane for each submission.
pub const CHECKS: WorkQueue<GuildChore> = WorkQueue::named("guild-checks");
/// Posts for a submission's thread: a lane for each submission.
pub const POSTS: WorkQueue<Outbound> = WorkQueue::named("guild-posts");

/// Counts changes. Each change requires the count at which it read the state, so two never interleave.
const REVISION: Counter = GUILD.counter("revision");
/// How many submissions there have ever been.
const COUNT: Counter = GUILD.counter("count");
const MEMBERS: Map<Proto<Member>> = GUILD.map("members");
/// Differs after each change of the members, even one that follows Redis's return to an older snapshot.
const MEMBERS_STAMP: Record<Text> = GUILD.record("members-stamp");
const SUBMISSIONS: Map<Proto<Submission>> = GUILD.map("submissions");
const OPEN: Set = GUILD.set("open");
/// Submissions by their next deadline, in milliseconds.
const DUE: SortedIndex = GUILD.sorted_index("due");
const LEDGER: Log<Proto<LedgerRow>> = GUILD.log("ledger");
/// For each slug: the closed submissions that have it.
const BY_SLUG: Set = GUILD.set("slug");
/// For each fingerprint of a text's words: the closed submissions that have it.
const BY_WORDS: Set = GUILD.set("words");
/// For each submission: its present text.
const TEXT: Record<Text> = GUILD.record("text");
/// For each submission whose present text is a small fix: the last text that reviewers read.
const REVIEWED: Record<Text> = GUILD.record("reviewed");
/// By submission: the sample of its present text.
const SAMPLES: Map<Proto<WordingSample>> = GUILD.map("samples");
/// For each submission: its images by path, until it closes.
const IMAGES: Map<Bytes> = GUILD.map("images");
/// By thread: the submission that it belongs to.
const THREADS: Map<Text> = GUILD.map("threads");
/// By submission: the id of the post that is opening its thread.
const OPENINGS: Map<Text> = GUILD.map("openings");
/// By submission: its thread's id, which is empty where the platform has no threads.
const OPENED: Map<Text> = GUILD.map("opened");
/// For each caller and request id: the first answer, for 14 days.
const ANSWERS: Record<Proto<ActResponse>> = GUILD.record("request");

const MAX_DUE_AT_ONCE: u16 = 100;

/// The members as they were last read, so that a message which changes none of them loads none.
#[derive(Default)]
pub struct Roster(Mutex<Option<(String, Members)>>);

impl Roster {
    pub async fn members(&self, store: &Store) -> Result<Members, StoreError> {
        self.at(store, MEMBERS_STAMP.get().run(store).await?).await
    }

    /// The stamp is read before the members, so old members are never kept under a new stamp.
    async fn at(&self, store: &Store, stamp: Option<String>) -> Result<Members, StoreError> {
        let known = self.0.lock().clone();
        if let Some((_, members)) = known.filter(|(known, _)| Some(known) == stamp.as_ref()) {
            return Ok(members);
        }
        let members = Members::new(MEMBERS.all().run(store).await?);
        *self.0.lock() = stamp.map(|stamp| (stamp, members.clone()));
        Ok(members)
    }
}

/// The revision, and the state at it. Besides the open submissions, the state has those that are named, and the closed
/// ones that share their slug or words with a named one or with `text`.
pub async fn load(
    store: &Store,
    roster: &Roster,
    named: &[String],
    text: Option<&Manuscript>,
) -> Result<(u64, State), StoreError> {
    // The revision is read first, so a commit that comes after it makes `save` fail.
    let read = REVISION.get().and(COUNT.get()).and(OPEN.all()).and(MEMBERS_STAMP.get());
    let (((revision, count), open), stamp) = read.run(store).await?;
    let members = roster.at(store, stamp).await?;
    let mut found = submissions(store, open.iter().chain(named)).await?;
    let texts = found.iter().filter(|found| named.contains(&found.id)).map(SubmissionExt::text).chain(text);
    let similar = Set::union(texts.flat_map(similar_to));
    found.extend(submissions(store, &similar.run(store).await?).await?);
    let submissions = found.into_iter().map(|submission| (submission.id.clone(), submission)).collect();
    Ok((revision, State { members, submissions, count }))
}

/// Makes a commit fail if anything has been written since this revision was read.
pub fn advance(commit: &mut Commit, revision: u64) {
    REVISION.advance_from(commit, revision);
}

/// Writes what differs, if nothing else has been written since `before` was read.
pub fn save(commit: &mut Commit, revision: u64, before: &State, after: &State) {
    advance(commit, revision);
    COUNT.set(commit, after.count);
    if before.members != after.members {
        changed(&before.members, &after.members).for_each(|member| MEMBERS.insert(commit, &member.id, member));
        MEMBERS_STAMP.set(commit, &format!("{revision} {}", Timestamp::now()));
    }
    for submission in changed(&before.submissions, &after.submissions) {
        let id = &submission.id;
        SUBMISSIONS.insert(commit, id, submission);
        match submission.due_time() {
            Some(due) => DUE.insert(commit, id, due.as_millisecond() + 1),
            None => DUE.remove(commit, id),
        }
        if submission.is_open() {
            OPEN.insert(commit, id);
            continue;
        }
        OPEN.remove(commit, id);
        IMAGES.of(id).clear(commit);
        if submission.stage() != Stage::Withdrawn {
            similar_to(submission.text()).iter().for_each(|set| set.insert(commit, id));
        }
    }
}

/// Every record that [`save`] writes, the closed submissions too, and the revision.
pub async fn load_all(store: &Store) -> Result<(u64, State), StoreError> {
    let read = REVISION.get().and(COUNT.get()).and(MEMBERS.all()).and(SUBMISSIONS.all());
    let (((revision, count), members), submissions) = read.run(store).await?;
    Ok((revision, State { members: members.into(), submissions, count }))
}

/// For a commit that has [`save`].
pub fn remove_member(commit: &mut Commit, id: &str) {
    MEMBERS.remove(commit, id);
}

/// For a commit that has [`save`]. It removes its texts, its sample and its images too.
pub async fn remove_submission(store: &Store, commit: &mut Commit, submission: &Submission) -> Result<(), StoreError> {
    let id = &submission.id;
    for (thread, _) in THREADS.all().run(store).await?.iter().filter(|(_, owner)| *owner == id) {
        THREADS.remove(commit, thread);
    }
    similar_to(submission.text()).iter().chain([&OPEN]).for_each(|set| set.remove(commit, id));
    [OPENINGS, OPENED].iter().for_each(|map| map.remove(commit, id));
    SUBMISSIONS.remove(commit, id);
    DUE.remove(commit, id);
    [TEXT, REVIEWED].iter().for_each(|text| text.of(id).remove(commit));
    SAMPLES.remove(commit, id);
    IMAGES.of(id).clear(commit);
    Ok(())
}

pub fn replace_row(commit: &mut Commit, position: u64, row: &LedgerRow) {
    LEDGER.replace(commit, position, row);
}

/// Whether a commit failed because another change was saved after its state was read.
pub fn is_outdated(error: &StoreError) -> bool {
    REVISION.caused(error)
}

pub fn changed<'a, T: PartialEq>(
    before: &'a BTreeMap<String, T>,
    after: &'a BTreeMap<String, T>,
) -> impl Iterator<Item = &'a T> {
    after.iter().filter(|(id, record)| before.get(*id) != Some(record)).map(|(_, record)| record)
}

fn similar_to(text: &Manuscript) -> [Set; 2] {
    [BY_SLUG.of(&text.slug), BY_WORDS.of(&outline_of(text).fingerprint)]
}

pub async fn members(store: &Store) -> Result<BTreeMap<String, Member>, StoreError> {
    MEMBERS.all().run(store).await
}

pub async fn count(store: &Store) -> Result<u64, StoreError> {
    COUNT.get().run(store).await
}

pub async fn submission(store: &Store, id: &str) -> Result<Option<Submission>, StoreError> {
    SUBMISSIONS.get(id).run(store).await
}

pub async fn submissions(store: &Store, ids: impl IntoIterator<Item = &String>) -> Result<Vec<Submission>, StoreError> {
    SUBMISSIONS.get_many(ids).run(store).await
}

pub async fn all_submissions(store: &Store) -> Result<Vec<Submission>, StoreError> {
    Ok(SUBMISSIONS.all().run(store).await?.into_values().collect())
}

pub async fn due(store: &Store, now: Timestamp) -> Result<Vec<String>, StoreError> {
    DUE.up_to(now.as_millisecond(), MAX_DUE_AT_ONCE).run(store).await
}

pub fn save_content(commit: &mut Commit, id: &str, content: &Content) {
    TEXT.of(id).set(commit, &content.text);
    let images = IMAGES.of(id);
    images.clear(commit);
    for (path, bytes) in &content.images {
        images.insert(commit, path, bytes);
    }
}

pub async fn content(store: &Store, id: &str) -> Result<Content, StoreError> {
    let (text, images) = TEXT.of(id).get().and(IMAGES.of(id).all()).run(store).await?;
    Ok(Content { text: text.unwrap_or_default(), images })
}

pub async fn text(store: &Store, id: &str) -> Result<String, StoreError> {
    Ok(TEXT.of(id).get().run(store).await?.unwrap_or_default())
}

pub async fn reviewed_text(store: &Store, id: &str) -> Result<String, StoreError> {
    Ok(REVIEWED.of(id).get().run(store).await?.unwrap_or_default())
}

pub fn save_reviewed_text(commit: &mut Commit, id: &str, text: Option<&String>) {
    match text {
        Some(text) => REVIEWED.of(id).set(commit, text),
        None => REVIEWED.of(id).remove(commit),
    }
}

/// The revision, and the samples of those of these submissions that have one.
pub async fn samples(store: &Store, ids: &[String]) -> Result<(u64, Vec<WordingSample>), StoreError> {
    REVISION.get().and(SAMPLES.get_many(ids)).run(store).await
}

/// Returns the sample as it is stored, with its submission and author.
pub fn save_sample(commit: &mut Commit, subject: &Submission, sample: &WordingSample) -> WordingSample {
    let sample = WordingSample { submission_id: subject.id.clone(), author: subject.author.clone(), ..sample.clone() };
    SAMPLES.insert(commit, &subject.id, &sample);
    sample
}

pub fn add_row(commit: &mut Commit, row: &LedgerRow) {
    LEDGER.append(commit, row);
}

pub async fn ledger_length(store: &Store) -> Result<u64, StoreError> {
    LEDGER.length().run(store).await
}

/// The rows at these positions, oldest first.
pub async fn ledger(store: &Store, positions: Range<u64>) -> Result<Vec<LedgerRow>, StoreError> {
    LEDGER.range(positions).run(store).await
}

/// How far the opening of a submission's thread has come.
pub enum ThreadState {
    NotOpened,
    /// Its first post is in the outbox.
    Opening,
    /// It has this id, which is empty where the platform has no threads.
    Open(String),
}

pub async fn thread_state(store: &Store, id: &str) -> Result<ThreadState, StoreError> {
    Ok(match OPENINGS.get(id).and(OPENED.get(id)).run(store).await? {
        (_, Some(thread_id)) => ThreadState::Open(thread_id),
        (Some(_), None) => ThreadState::Opening,
        (None, None) => ThreadState::NotOpened,
    })
}

pub fn mark_thread_opening(commit: &mut Commit, id: &str, first_post: &Outbound) {
    OPENINGS.insert(commit, id, &first_post.id);
}

pub fn mark_thread_open(commit: &mut Commit, id: &str, thread_id: &str) {
    OPENED.insert(commit, id, &thread_id.to_owned());
    OPENINGS.remove(commit, id);
}

/// Gives a thread to a submission, unless it belongs to another already.
pub fn claim_thread(commit: &mut Commit, thread: &Address, id: &str) {
    THREADS.insert_if_absent(commit, &thread_field(thread), &id.to_owned());
}

/// The submission whose thread this address is in.
pub async fn submission_at(store: &Store, address: Option<&Address>) -> Result<Option<String>, StoreError> {
    match address.filter(|address| !address.thread_id.is_empty()) {
        Some(thread) => THREADS.get(&thread_field(thread)).run(store).await,
        None => Ok(None),
    }
}

fn thread_field(address: &Address) -> String {
    format!("{}:{}:{}", address.channel, address.conversation_id, address.thread_id)
}

/// The first answer to a request that may be repeated. A request with no id stores none.
pub struct StoredAnswer(Option<Record<Proto<ActResponse>>>);

impl StoredAnswer {
    pub fn new(caller: &Actor, request_id: &str) -> Self {
        Self((!request_id.is_empty()).then(|| ANSWERS.of(&caller.label()).of(request_id)))
    }

    pub async fn read(&self, store: &Store) -> Result<Option<ActResponse>, StoreError> {
        let Some(record) = &self.0 else { return Ok(None) };
        record.get().run(store).await
    }

    pub fn write(&self, commit: &mut Commit, answer: &ActResponse) {
        if let Some(record) = &self.0 {
            record.require_absent(commit);
            record.set_for(commit, answer, RETENTION);
        }
    }
}
